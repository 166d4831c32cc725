"""Q_CV: the error that the eye sees, weighted by edges (Chen and Varshney 2007)."""

import numpy as np

from common.metrics.edges import sobel
from common.metrics.planes import Plane, cached_on_plane

BLOCK = 16


def _block_sums(values: np.ndarray) -> np.ndarray:
    rows, columns = (np.arange(0, side, BLOCK) for side in values.shape)
    return np.add.reduceat(np.add.reduceat(values, columns, 1), rows, 0)


@cached_on_plane
def _saliency(x: Plane) -> np.ndarray:
    squared = np.add(*map(np.square, sobel(np.pad(x.stretched.levels, 1))))
    return _block_sums(squared * squared * np.sqrt(squared))


@cached_on_plane
def _seen(x: Plane) -> np.ndarray:
    """Filtered by the contrast sensitivity of Mannos and Sakrison."""
    height, width = x.levels.shape
    rows, columns = np.fft.fftfreq(height, 1 / height), np.fft.rfftfreq(width, 1 / width)
    z = 0.036 * np.sqrt(np.add.outer(rows**2, columns**2))
    sensitivity = 2.6 * (0.0192 + z) * np.exp(-(z**1.1))
    return np.fft.irfft2(np.fft.rfft2(x.stretched.levels) * sensitivity, (height, width))


def visible_error(a: Plane, b: Plane, fused: Plane) -> float:
    errors = (_saliency(x) * _block_sums((_seen(x) - _seen(fused)) ** 2) for x in (a, b))
    return np.sum(sum(errors)) / BLOCK**2 / np.sum(_saliency(a) + _saliency(b))
