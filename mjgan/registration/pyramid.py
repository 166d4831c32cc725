"""A frame in grey, at the few resolutions that a search asks for."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.geometry import Size, projected, scaling
from mjgan.registration import edges, lens

_MOST_PIXELS = 2_500_000  # Enough where the thermal camera sees a quarter of the width.
_BORDER_STEP = 0.04


def _halved(image: np.ndarray) -> np.ndarray:
    return pixels.resized(image, (max(image.shape[1] // 2, 1), max(image.shape[0] // 2, 1)))


def _steepness(image: np.ndarray) -> float:
    """The mean squared step between neighbours in a row."""
    return cv2.norm(image[:, 1:], image[:, :-1], cv2.NORM_L2SQR) / image.size


def _is_noise(level: np.ndarray, below: np.ndarray) -> bool:
    """Halving makes a scene's edges steeper, and divides the power of noise by four."""
    return _steepness(below) < 0.45 * _steepness(level)


def _border(rows: np.ndarray) -> int:
    """How many of the first rows lie outside a step that runs all along them."""
    near = rows[: len(rows) // 12 + 2]
    if len(near) < 3:
        return 0
    low, high = np.percentile(near[2:] - near[:-2], (20, 80), axis=1)
    steps = np.flatnonzero((low > _BORDER_STEP) | (high < -_BORDER_STEP))
    return int(steps[-1]) + 3 if steps.size else 0


def _without_border(image: np.ndarray) -> np.ndarray:
    """Two frames' blank borders would match each other, wherever their scenes lie."""
    small = cv2.resize(image, (128, 128)) if min(image.shape) > 128 else image
    top, bottom, left, right = (
        _border(rows) * side // len(rows)
        for turned, side in zip((small, small.T), image.shape, strict=True)
        for rows in (turned, turned[::-1])
    )
    if not top + bottom + left + right:
        return image
    valid = np.zeros(image.shape, bool)
    valid[top : len(image) - bottom, left : image.shape[1] - right] = True
    return pixels.filled(image, valid)


class Pyramid:
    """Shadows are lifted, so that their edges count. Coordinates are always the whole frame's."""

    def __init__(self, grey: np.ndarray, white: float) -> None:
        self.size = pixels.size(grey)
        while grey.size > _MOST_PIXELS:
            grey = _halved(grey)
        self.edginess = edges.share(grey, white)
        lifted = _without_border(cv2.sqrt(pixels.stretch(grey) + np.float32(0.01)))
        self.levels = [pixels.rescale(lifted, 65000, np.uint16)]  # A rig has dozens of these.
        while min(self.levels[-1].shape) > 64:
            self.levels.append(_halved(self.levels[-1]))
        while len(self.levels) > 1 and _is_noise(*self.levels[:2]):
            del self.levels[0]

    def _level(self, width: float) -> np.ndarray:
        """The smallest that is so wide, or else the largest."""
        return next((x for x in self.levels[::-1] if x.shape[1] >= width), self.levels[0])

    @property
    def detail(self) -> float:
        """Pixels that are kept, to each of the frame's own."""
        return self.levels[0].shape[1] / self.size[0]

    def resized(self, size: Size) -> np.ndarray:
        return pixels.resized(self._level(size[0]), size).astype(np.float32)

    def sampled(
        self, source_of: Callable[[np.ndarray], np.ndarray], size: Size, step: float
    ) -> np.ndarray:
        """`source_of` leads from the result's pixels to points about `step` apart in the frame."""
        level = self._level(0.8 * self.size[0] / step)
        to_level = scaling(self.size, pixels.size(level))
        return lens.resampled(
            level,
            lambda points: projected(source_of(points), to_level),
            size,
            cv2.INTER_CUBIC,
            cv2.BORDER_REPLICATE,
        ).astype(np.float32)


class Pair(NamedTuple):
    ir: Pyramid
    visible: Pyramid

    @property
    def edginess(self) -> float:
        return min(self.ir.edginess, self.visible.edginess)
