"""A frame in grey at several sizes, which is all that links between frames are found from."""

import functools

import cv2
import numpy as np

from common import pixels
from msgan.alignment.patches import Patches
from msgan.survey import Sketch, can_halve, halve, shrunk_mask

POINTS = 144, 48  # In each patch: at the finest level, and at those that only lead to it.


class Pyramid:
    def __init__(self, levels: list[np.ndarray], valid: np.ndarray | None) -> None:
        self.levels = levels  # Smoothed, with a mean size of 1; finest first.
        self.valid = valid  # As in `Frame`, at the finest level.
        self.patches = functools.cache(lambda level: Patches(levels[level], POINTS[level > 0]))


def build_pyramid(sketch: Sketch) -> Pyramid:
    assert sketch.grey, "the frame was not surveyed for alignment"
    grey = sketch.grey()
    sizes = [pixels.rescale(grey, grey.size / max(cv2.norm(grey, cv2.NORM_L1), 1e-12), np.float32)]
    while can_halve(sizes[-1]):
        sizes.append(halve(sizes[-1]))
    levels = [cv2.GaussianBlur(level, (5, 5), 1.0) for level in sizes]
    return Pyramid(levels, sketch.valid() if sketch.valid else None)


def where_both_are_valid(fixed: Pyramid, moving: Pyramid) -> tuple[Pyramid, Pyramid]:
    """Each without what the other lacks, so that a transparent border is no difference."""
    masks = [x.valid for x in (fixed, moving) if x.valid is not None]
    if not masks:
        return fixed, moving
    valid = np.logical_and.reduce(masks)

    def cut(own: Pyramid) -> Pyramid:
        levels = [pixels.filled(x, shrunk_mask(valid, x)) for x in own.levels]
        return Pyramid([x / max(np.abs(x).mean(), 1e-12) for x in levels], valid)

    return cut(fixed), cut(moving)
