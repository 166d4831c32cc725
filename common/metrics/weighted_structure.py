"""Q_Y, Q_W and Q_E: each source's SSIM with the result, weighted by its local variance."""

import cv2
import numpy as np

from common.metrics.filters import gauss
from common.metrics.moments import Window
from common.metrics.planes import Plane, cached_on_plane, local_mean

YANG, YANG_C = Window(gauss(7, 1.5), exact=True), 2e-16
PIELLA, PIELLA_C = Window(np.ones(8), exact=True), 255e-6**2
ALIKE = 0.75  # The sources' SSIM above which both are wanted, and not just one.


@cached_on_plane
def _saliency(window: Window, a: Plane, b: Plane) -> tuple[np.ndarray, np.ndarray]:
    """A's share of the two variances, and the greater one. Both are a half where both are flat."""
    of_a, of_b = window.moments(a).variance, window.moments(b).variance
    flat = 0.5 * (of_a + of_b == 0)
    return (of_a + flat) / (of_a + of_b + 2 * flat), np.maximum(of_a, of_b) + flat


def _blended_or_best(a: Plane, b: Plane, fused: Plane) -> np.ndarray:
    both, to_a, to_b = (
        YANG.similarity(x, y, YANG_C, YANG_C) for x, y in ((a, b), (a, fused), (b, fused))
    )
    share = _saliency(YANG, a, b)[0]
    return np.where(both >= ALIKE, share * to_a + (1 - share) * to_b, np.maximum(to_a, to_b))


def yang(a: Plane, b: Plane, fused: Plane) -> float:
    """Q_Y: Yang, Zhang, Wang and Liu 2008."""
    return float(local_mean(_blended_or_best, YANG.size, a, b, fused))


def _blended_and_weight(a: Plane, b: Plane, fused: Plane) -> list[np.ndarray]:
    share, weight = _saliency(PIELLA, a, b)
    to_a, to_b = (PIELLA.similarity(x, fused, PIELLA_C, PIELLA_C) for x in (a, b))
    return [weight * (share * to_a + (1 - share) * to_b), weight]


@cached_on_plane
def piella(a: Plane, b: Plane, fused: Plane) -> float:
    """Q_W: Piella and Heijmans 2003."""
    blended, weight = local_mean(_blended_and_weight, PIELLA.size, a, b, fused)
    return blended / weight


@cached_on_plane
def _prewitt(x: Plane) -> Plane:
    taps = np.array([-1.0, 0, 1]), np.ones(3)
    across, down = (
        cv2.sepFilter2D(x.levels, cv2.CV_64F, *order, borderType=cv2.BORDER_CONSTANT)
        for order in (taps, taps[::-1])
    )
    return Plane(np.sqrt(across * across + down * down))


def piella_with_edges(a: Plane, b: Plane, fused: Plane) -> float:
    """Q_E: Q_W of the images, times Q_W of their edges."""
    return piella(a, b, fused) * piella(*map(_prewitt, (a, b, fused)))
