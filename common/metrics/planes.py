"""What the metrics have in common: one 8-bit plane, and work remembered on it."""

import functools
from collections.abc import Callable
from typing import Any, cast

import cv2
import numpy as np

from common import parallel

EPS = 2.0**-52
MAX_WHOLE, STRIP = 1_000_000, 250_000  # Pixels.


class Plane:
    """One channel of an image. Results of `cached_on_plane` functions live as long as it does."""

    def __init__(self, levels: np.ndarray) -> None:
        self.levels = np.ascontiguousarray(levels)
        self.memory: dict[tuple[Any, ...], Any] = {}

    @functools.cached_property
    def values(self) -> np.ndarray:
        return self.levels.astype(np.float64)

    @functools.cached_property
    def stretched(self) -> Plane:
        """From 0 at the darkest level to 255 at the brightest. A flat plane turns black."""
        low, high = int(self.levels.min()), int(self.levels.max())
        table = rounded((np.arange(256) - low) / max(high - low, 1) * 255)
        return Plane(cv2.LUT(self.levels, table))


def cached_on_plane[Function: Callable[..., Any]](function: Function) -> Function:
    """Computes a function of planes once, and keeps the result on the last of them.

    The fused plane goes last, so the sources' own work outlives each fused image.
    """

    @functools.wraps(function)
    def remembering(*planes: Any) -> Any:
        memory, key = planes[-1].memory, (function, *planes[:-1])
        if key not in memory:
            memory[key] = function(*planes)
        return memory[key]

    return cast(Function, remembering)


@cached_on_plane
def padded(margin: int, mode: Any, x: Plane) -> Plane:
    return Plane(np.pad(x.levels, margin, mode))


def local_mean(function: Callable[..., Any], window: int, *planes: Plane) -> Any:
    """The mean of a function that gives a map, or several, wherever a window fits.

    Large planes go in strips, on every core. That shares nothing between fused images, but their
    dozens of whole-image maps would take far longer to allocate than to fill.
    """
    height, width = planes[0].levels.shape
    rows = height if height * width <= MAX_WHOLE else max(STRIP // width, 4 * window)

    def total(top: int) -> np.ndarray:
        strips = (Plane(x.levels[top : top + rows + window - 1]) for x in planes)
        with np.errstate(all="ignore"):
            return np.sum(function(*(planes if rows == height else strips)), (-2, -1))

    tops = range(0, height - window + 1, rows)
    totals = parallel.ordered_map(total, tops) if len(tops) > 1 else map(total, tops)
    return sum(totals) / ((height - window + 1) * (width - window + 1))


def rounded(values: np.ndarray) -> np.ndarray:
    """To uint8 as MATLAB does it: halves go up, and the rest saturates."""
    return np.clip(np.floor(values + 0.5), 0, 255).astype(np.uint8)
