"""Chains the alignments of neighbours, so that each frame has one warp and is resampled once."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common import parallel, pixels
from common.errors import FusionError
from common.frame import Frame
from common.geometry import corner_movement, covered, warp
from msgan.alignment.exposure import apply_gain, gains_to_median
from msgan.alignment.pairwise import PairAlignment, align_pair
from msgan.alignment.pyramids import WORKING_SIDE, Pyramid

# A change of focus alone can pass for a small move. A stack is already aligned if no corner
# moves STILL pixels, or if none moves SLIGHT pixels and no warp clearly helps.
STILL, SLIGHT = 0.5, 2.0


class Placement(NamedTuple):
    matrix: np.ndarray | None = None  # 2 x 3, from the reference's pixels to the frame's.
    gain: np.ndarray | None = None  # For each channel.


def _mismatch_error(names: Sequence[str], broken: Sequence[bool]) -> FusionError:
    """Names the frame to blame for the first broken link."""
    first = broken.index(True)
    alone_at_start = first == 0 and len(broken) > 1 and not broken[1]
    odd, other = (0, 1) if alone_at_start else (first + 1, first)
    return FusionError(f"{names[odd]}: does not show the same scene as {names[other]}")


def _matrices(
    links: Sequence[PairAlignment], reference: int, size: tuple[int, int]
) -> list[np.ndarray | None]:
    chain = list(
        itertools.accumulate((x.matrix for x in links), lambda a, b: b @ a, initial=np.eye(3))
    )
    matrices = [matrix @ np.linalg.inv(chain[reference]) for matrix in chain]
    moves = [corner_movement(matrix, size) for matrix in matrices]
    slight = SLIGHT * max(max(size) / WORKING_SIDE, 1)
    if max(moves) < (STILL if any(x.helps for x in links) else slight):
        return [None] * len(matrices)
    return [m[:2] if move > 0.1 else None for m, move in zip(matrices, moves, strict=True)]


def plan(pyramids: Iterable[Pyramid], reference: int) -> list[Placement]:
    """Each frame's placement on the reference frame, at the stack's usual exposure."""
    names: list[str] = []
    size = 0, 0

    def neighbours() -> Iterable[tuple[Pyramid, Pyramid]]:
        nonlocal size
        for first, second in itertools.pairwise(pyramids):
            names[-1:], size = [first.name, second.name], first.size
            yield first, second

    found = list(parallel.ordered_map(lambda pair: align_pair(*pair), neighbours()))
    links = [x for x in found if x is not None]
    if len(links) < len(found):
        raise _mismatch_error(names, [x is None for x in found])
    return list(
        map(
            Placement,
            _matrices(links, reference, size),
            gains_to_median([x.gain for x in links], reference),
        )
    )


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
