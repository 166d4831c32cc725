"""DWT with a guided filter. The method's text and code were not to be had, so this is a stand-in.

The source with the stronger wavelet details is chosen at each place, and a guided filter fits that
choice to the picture's edges.
"""

import functools

import cv2
import numpy as np
import pywt

from common import pixels

WAVELET, LEVELS = "db2", 2
RADIUS, EPSILON = 8, 0.01


def _activity(grey: np.ndarray) -> np.ndarray:
    levels = pywt.swt2(grey, WAVELET, LEVELS, trim_approx=True, norm=True)[1:]
    return cv2.blur(np.abs(levels).sum((0, 1)), (2 * RADIUS + 1,) * 2)


def _guided(plane: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """He, Sun and Tang's filter: in each window, the best linear function of the guide."""
    mean = functools.partial(cv2.blur, ksize=(2 * RADIUS + 1,) * 2)
    covariance = mean(guide * plane) - mean(guide) * mean(plane)
    slope = covariance / (mean(guide * guide) - mean(guide) ** 2 + EPSILON)
    return mean(slope) * guide + mean(mean(plane) - slope * mean(guide))


def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = (pixels.padded(x, 2**LEVELS).astype(np.float32) for x in (a, b))
    grey_a, grey_b = pixels.grey(a) / 255, pixels.grey(b) / 255
    choice = (_activity(grey_a) >= _activity(grey_b)).astype(np.float32)
    share = np.clip(_guided(choice, choice * grey_a + (1 - choice) * grey_b), 0, 1)
    return b + share[..., None] * (a - b)
