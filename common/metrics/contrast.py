"""Q_CB: perceptual contrast preservation (Chen and Blum 2009)."""

import numpy as np

from common.metrics.filters import filter_same
from common.metrics.planes import Plane, cached_on_plane


def _window(sigma: float) -> np.ndarray:
    """Cut at 31 taps and, unlike the other metrics' windows, not rescaled to sum 1."""
    return np.exp(-(np.arange(-15, 16) ** 2) / (2 * sigma**2)) / (np.sqrt(2 * np.pi) * sigma)


@cached_on_plane
def _masked_contrast(x: Plane) -> np.ndarray:
    height, width = x.levels.shape
    rows, columns = np.fft.fftfreq(height, 1 / height), np.fft.rfftfreq(width, 1 / width)
    squared = np.add.outer(rows**2, columns**2) / 15**2
    sensitivity = np.exp(-squared / 15.3870**2) - 0.7622 * np.exp(-squared / 1.3456**2)
    seen = np.fft.irfft2(np.fft.rfft2(x.stretched.levels) * sensitivity, (height, width))
    contrast = np.abs(filter_same(seen, _window(2)) / filter_same(seen, _window(4)) - 1)
    energy = contrast * contrast
    return contrast * energy / (energy + 1e-4)


def contrast_preservation(a: Plane, b: Plane, fused: Plane) -> float:
    f = _masked_contrast(fused)
    sources = _masked_contrast(a), _masked_contrast(b)
    kept = sum(x * x * (np.minimum(x, f) / np.maximum(x, f)) for x in sources)
    return float(np.mean(kept / sum(x * x for x in sources)))
