"""Gives each frame one warp and one gain, so that it is resampled once, and only if need be."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.frame import Frame
from common.geometry import Size, at_zoom, corner_movement, covered, warp
from msgan.alignment import joint, linking
from msgan.alignment.exposure import apply_gain
from msgan.survey import Sketch, working_size

MOTIONS = {  # The kinds of motion that each choice allows.
    "auto": [joint.ROLL, joint.GROWTH, joint.SHIFT],
    "shift": [joint.SHIFT],
    "none": [],
}
STILL = 0.5  # Pixels. A stack in which no corner moves further is not resampled.
# A structure that slants through optical sections passes for motion, but much else changes too.
CLEAR_IMPROVEMENT = 0.5


class Placement(NamedTuple):
    matrix: np.ndarray | None = None  # 2 x 3, from the reference's pixels to the frame's.
    gain: np.ndarray | None = None  # For each channel.


def warps(
    sketches: Sequence[Sketch], reference: int, motion: str, is_sections: bool, one_scene: bool
) -> list[np.ndarray | None]:
    """Each frame's `Placement.matrix`. Unless `one_scene` vouches for it, a stranger is refused."""
    size, count = sketches[0].size, len(sketches)
    small, zoom = working_size(size)
    still: list[np.ndarray | None] = [None] * count
    is_doubtful = is_sections and motion == "auto"
    if min(small) < 48 or count < 2 or (one_scene and (is_doubtful or motion == "none")):
        return still
    links = linking.find_links(sketches, is_wide=not is_sections)
    if not one_scene:
        linking.check_one_scene(sketches, links)
    if not links:
        return still
    graph = joint.Graph(links, count, small)
    if is_doubtful:
        next_door = [links.get((index, index + 1)) for index in range(count - 1)]
        if np.median([x.improvement if x else 0 for x in next_door]) < CLEAR_IMPROVEMENT:
            return still
    if not (usual := graph.usual_steps(MOTIONS[motion])).any():
        return still
    matrices = [at_zoom(matrix, zoom) for matrix in graph.solve(reference, usual)]
    moves = [corner_movement(matrix, size) for matrix in matrices]
    if max(moves) < STILL:
        return still
    return [m[:2] if move > 0.1 else None for m, move in zip(matrices, moves, strict=True)]


def shared_area(placements: Sequence[Placement], size: Size) -> tuple[slice, slice]:
    """Rows and columns of the reference that every frame reaches. It may be empty."""
    corners = np.array([[0, 1, 0, 1], [0, 0, 1, 1]]) * (np.array(size)[:, None] - 1)
    first, last = np.zeros(2), np.array(size) - 1.0
    for matrix in (x.matrix for x in placements if x.matrix is not None):
        x, y = np.linalg.solve(matrix[:, :2], corners - matrix[:, 2:])
        first = np.maximum(first, [x[[0, 2]].max(), y[[0, 1]].max()])
        last = np.minimum(last, [x[[1, 3]].min(), y[[2, 3]].min()])
    (left, top), (right, bottom) = np.ceil(first - 0.1), np.floor(last + 1.1).clip(0)
    return np.s_[int(top) : int(bottom), int(left) : int(right)]


def placed(frame: Frame, placement: Placement, behind: Frame | None) -> Frame:
    """A frame on the reference's pixels, with `behind` showing where it does not reach."""
    image, valid = apply_gain(frame.pixels, placement.gain), frame.valid
    if placement.matrix is not None and behind is not None:
        size = pixels.size(image)
        reached = covered(size, placement.matrix)
        if valid is not None:
            reached &= warp(valid.view(np.uint8), placement.matrix, size, cv2.INTER_NEAREST)
        moved = warp(image, placement.matrix, size, cv2.INTER_CUBIC)
        image = cv2.copyTo(moved, reached, pixels.convert_like(behind.pixels, image).copy())
        valid = None if behind.valid is None else behind.valid | (reached > 0)
    return dataclasses.replace(frame, pixels=image, valid=valid, stated_white=frame.white)
