"""Reduces a frame to the little that alignment needs, so that the frame itself can be let go."""

from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.frame import Frame

WORKING_SIDE = 1600  # Frames are halved until they are no larger.
MIN_SIDE = 24  # The smallest level of the pyramid. A smaller frame is taken as it is.


class Pyramid(NamedTuple):
    """What alignment needs of a frame."""

    name: str
    size: tuple[int, int]
    levels: list[np.ndarray]  # Grey with mean 1, finest first.
    zoom: int  # Frame pixels for each pixel of the finest level.
    colour: np.ndarray  # RGB in shares of white, smaller still.
    valid: np.ndarray | None  # As in `Frame`, at the finest level.


def _halve(image: np.ndarray) -> np.ndarray:
    height, width = (side // 2 for side in image.shape[:2])
    return cv2.resize(
        image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
    )


def shrunk_mask(valid: np.ndarray, image: np.ndarray) -> np.ndarray:
    return pixels.resized(valid * np.uint8(255), pixels.size(image)) == 255


def build_pyramid(frame: Frame, white: float) -> Pyramid:
    small, zoom = frame.pixels, 1
    while max(small.shape[:2]) > WORKING_SIDE and min(small.shape[:2]) >= 2 * MIN_SIDE:
        small, zoom = _halve(small), 2 * zoom
    grey = pixels.grey(small)
    sizes = [pixels.rescale(grey, 1 / max(cv2.mean(grey)[0], 1e-12), np.float32)]
    while min(sizes[-1].shape) >= 2 * MIN_SIDE:
        sizes.append(_halve(sizes[-1]))
        if len(sizes) <= 3:
            small = _halve(small)
    levels = [cv2.GaussianBlur(level, (0, 0), 1.0) for level in sizes]
    colour = cv2.blur(pixels.rgb(pixels.to_depth(small, np.float32, white)), (5, 5))
    valid = None if frame.valid is None else shrunk_mask(frame.valid, levels[0])
    return Pyramid(frame.name, pixels.size(frame.pixels), levels, zoom, colour, valid)


def where_both_are_valid(fixed: Pyramid, moving: Pyramid) -> tuple[Pyramid, Pyramid]:
    """Each without what the other lacks, so that a transparent border is no difference."""
    masks = [x.valid for x in (fixed, moving) if x.valid is not None]
    if not masks or fixed.size != moving.size:
        return fixed, moving
    valid = np.logical_and.reduce(masks)

    def cut(own: Pyramid) -> Pyramid:
        levels = [pixels.filled(x, shrunk_mask(valid, x)) for x in own.levels]
        colour = np.where(shrunk_mask(valid, own.colour)[..., None], own.colour, np.nan)
        return own._replace(levels=[x / max(x.mean(), 1e-12) for x in levels], colour=colour)

    return cut(fixed), cut(moving)
