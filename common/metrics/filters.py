"""The metrics' windows, and filtering with them as MATLAB does it."""

import cv2
import numpy as np


def gauss(size: int, sigma: float) -> np.ndarray:
    taps = np.exp(-((np.arange(size) - size // 2) ** 2) / (2 * sigma**2))
    return taps / taps.sum()


def filter_same(values: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Separable filtering, with zeros outside the image."""
    return cv2.sepFilter2D(values, cv2.CV_64F, taps, taps, borderType=cv2.BORDER_CONSTANT)


def valid(filtered: np.ndarray, size: int) -> np.ndarray:
    """What OpenCV gives at the positions where the whole of a window of that size fits."""
    inside = slice(size // 2, -((size - 1) // 2))
    return filtered[inside, inside]


def filter_valid(values: np.ndarray, taps: np.ndarray) -> np.ndarray:
    return valid(filter_same(values, taps), len(taps))
