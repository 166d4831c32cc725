"""DCHWT: Shreyamsha Kumar, Signal, Image and Video Processing 7(6), 2013.

Rectangles of one cosine transform are wavelet sub-bands. Each coefficient is weighted by its
significance, which counts its descendants at the finer levels.
"""

import numpy as np
from scipy import fft, ndimage

from common import pixels

LEVELS = 3


def _rectangles(height: int, width: int) -> list[tuple[slice, slice]]:
    """Three for each level, finest first, and then the approximation."""
    found = []
    for _ in range(LEVELS):
        height, width = height // 2, width // 2
        top, bottom = slice(height), slice(height, 2 * height)
        left, right = slice(width), slice(width, 2 * width)
        found += [(top, right), (bottom, left), (bottom, right)]
    return [*found, (top, left)]


def _significance(bands: list[np.ndarray]) -> list[np.ndarray]:
    families = [np.abs(band) for band in bands[:3]]
    for band in bands[3:-1]:
        children = families[-3].reshape(band.shape[0], 2, band.shape[1], 2)
        families.append(np.abs(band) + children.sum((1, 3)))
    finest = [np.abs(ndimage.uniform_filter(np.square(band), 3)) for band in bands[:3]]
    return [*finest, *families[3:], np.sum(families[-3:], 0)]


def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    spectra = [fft.dctn(pixels.padded(x, 2**LEVELS).astype(float), norm="ortho") for x in (a, b)]
    rectangles, fused = _rectangles(*spectra[0].shape), np.empty_like(spectra[0])
    bands = [[fft.idctn(x[part], norm="ortho") for part in rectangles] for x in spectra]
    each = zip(rectangles, *bands, *map(_significance, bands), strict=True)
    for part, band_a, band_b, weight_a, weight_b in each:
        share = (weight_a + 1e-9) / (weight_a + weight_b + 2e-9)
        fused[part] = fft.dctn(share * band_a + (1 - share) * band_b, norm="ortho")
    return fft.idctn(fused, norm="ortho")
