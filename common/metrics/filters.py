"""The metrics' windows, and filtering with them as MATLAB does it."""

import cv2
import numpy as np


def gauss(size: int, sigma: float) -> np.ndarray:
    taps = np.exp(-((np.arange(size) - size // 2) ** 2) / (2 * sigma**2))
    return taps / taps.sum()


def filter_same(values: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Separable filtering, with zeros outside the image."""
    return cv2.sepFilter2D(values, cv2.CV_64F, taps, taps, borderType=cv2.BORDER_CONSTANT)


def filter_valid(values: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Separable filtering, at the positions where the whole window fits."""
    rim = len(taps) // 2
    return filter_same(values, taps)[rim:-rim, rim:-rim]
