"""NSCT-PCNN: Qu, Yan, Xiao and Zhu, Acta Automatica Sinica 34(12), 2008.

Each band's local spatial frequency drives a pulse-coupled network, and a coefficient comes from the
source whose neuron fires more often. Rings and wedges in the Fourier plane stand in for the
non-subsampled contourlet filter bank, and the networks see the luminance alone.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import fft

from common import pixels

DIRECTIONS = (16, 16, 8, 2, 1)  # Finest level first.
ITERATIONS, MARGIN = 200, 16
LINK_DECAY, LINK_GAIN = float(np.exp(-1)), 3.0
THRESHOLD_DECAY, THRESHOLD_JUMP = float(np.exp(-0.2)), 20.0
_DISTANCES = np.hypot(*np.mgrid[-1:2, -1:2])
LINKS = np.divide(1, _DISTANCES, np.zeros((3, 3)), where=_DISTANCES > 0).astype(np.float32)


def _filters(height: int, width: int) -> Iterator[np.ndarray]:
    """Their squares add up to one, so the same filters take an image apart and put it together."""
    down, across = np.meshgrid(fft.fftfreq(height), fft.rfftfreq(width), indexing="ij")
    radius, turn = np.hypot(down, across), np.arctan2(down, across) / np.pi
    above = np.ones_like(radius)
    for level, count in enumerate(DIRECTIONS):
        below = np.cos(np.pi / 2 * np.clip(radius * 6 * 2**level - 1, 0, 1)) ** 2
        for wedge in range(count):
            away = np.abs((turn - wedge / count + 0.5) % 1 - 0.5) * count * (count > 1)
            yield (np.sqrt(above - below) * np.cos(np.pi / 2 * np.minimum(away, 1))).astype("f")
        above = below
    yield np.sqrt(above).astype("f")


def _frequency(band: np.ndarray) -> np.ndarray:
    across, down = np.diff(band, 1, 1, band[:, :1]), np.diff(band, 1, 0, band[:1])
    return np.sqrt(np.abs(cv2.blur(across * across + down * down, (3, 3))))


def _firings(stimulus: np.ndarray) -> np.ndarray:
    """L = aL + W * Y; T = bT + 20Y; Y = [F (1 + 3L) > T]. `gain` holds 1 + 3L."""
    threshold, fired, count, work = np.zeros((4, *stimulus.shape), np.float32)
    gain, links = np.ones_like(stimulus), LINK_GAIN * LINKS
    for _ in range(ITERATIONS):
        cv2.filter2D(fired, -1, links, work, delta=1 - LINK_DECAY)
        cv2.scaleAdd(gain, LINK_DECAY, work, gain)
        cv2.addWeighted(threshold, THRESHOLD_DECAY, fired, THRESHOLD_JUMP, 0, threshold)
        cv2.subtract(cv2.multiply(stimulus, gain, work), threshold, work)
        count += cv2.threshold(work, 0, 1, cv2.THRESH_BINARY, fired)[1]
    return count


def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    extra = [fft.next_fast_len(side + 2 * MARGIN, True) - side - MARGIN for side in a.shape[:2]]
    margins = [(0, 0), (MARGIN, extra[0]), (MARGIN, extra[1]), (0, 0)]
    sources = np.pad(np.array([a, b], np.float32), margins, "symmetric")
    spectra, size = fft.rfft2(sources, axes=(1, 2)), sources.shape[1:3]
    fused = np.zeros_like(spectra[0])
    for response in _filters(*size):
        bands = fft.irfft2(spectra * response[..., None], size, (1, 2))
        stimuli = pixels.stretch(np.hstack([_frequency(pixels.grey(band)) for band in bands]))
        first, second = (_firings(np.ascontiguousarray(x)) for x in np.hsplit(stimuli, 2))
        share = (np.sign(first - second)[..., None] + 1) / 2  # A tie takes the mean.
        band = bands[1] + share * (bands[0] - bands[1])
        fused += fft.rfft2(band, axes=(0, 1)) * response[..., None]
    return fft.irfft2(fused, size, (0, 1))[MARGIN:, MARGIN:]
