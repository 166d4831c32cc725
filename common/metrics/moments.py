"""Local moments and SSIM, under any window, at the positions where the whole window fits."""

from typing import NamedTuple

import cv2
import numpy as np

from common.metrics.filters import filter_valid, gauss, valid
from common.metrics.planes import Plane, cached_on_plane


class Moments(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray


class Window:
    """Separable weights that sum to 1.

    An `exact` one gives a constant patch no variance at all, in place of rounding noise.
    """

    def __init__(self, taps: np.ndarray, exact: bool = False) -> None:
        self.taps, self.size, self.exact = taps / taps.sum(), len(taps), exact

    @cached_on_plane
    def _varies(self, x: Plane) -> np.ndarray:
        square = np.ones((self.size, self.size), np.uint8)
        return valid(cv2.morphologyEx(x.levels, cv2.MORPH_GRADIENT, square), self.size) > 0

    @cached_on_plane
    def moments(self, x: Plane) -> Moments:
        mean = filter_valid(x.values, self.taps)
        variance = filter_valid(x.values * x.values, self.taps) - mean * mean
        return Moments(mean, variance * self._varies(x) if self.exact else variance)

    def covariance(self, x: Plane, y: Plane) -> np.ndarray:
        means = self.moments(x).mean * self.moments(y).mean
        found = filter_valid(x.values * y.values, self.taps) - means
        return found * (self._varies(x) & self._varies(y)) if self.exact else found

    def similarity(self, x: Plane, y: Plane, c1: float, c2: float) -> np.ndarray:
        """The SSIM map of Wang, Bovik, Sheikh and Simoncelli 2004."""
        p, q = self.moments(x), self.moments(y)
        luminance = (2 * p.mean * q.mean + c1) / (p.mean * p.mean + q.mean * q.mean + c1)
        return luminance * (2 * self.covariance(x, y) + c2) / (p.variance + q.variance + c2)


SSIM_WINDOW = Window(gauss(11, 1.5))
