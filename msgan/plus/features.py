"""What the focus `plus` network sees of one frame: its wavelet energies, at half the size."""

import cv2
import numpy as np

from common import pixels

FEATURES = 6
MULTIPLE = 32  # A frame's sides are multiples of this.
_MEAN = 400.0  # Every frame is brought to this mean, whatever its depth or exposure.


def brightness(frame: np.ndarray) -> np.ndarray:
    """Grey with equal weights, so that a blue subject shows as much detail as a green one."""
    return frame if frame.ndim == 2 else cv2.transform(frame, np.full((1, 3), 1 / 3))


def gain(grey: np.ndarray) -> float:
    return _MEAN / max(cv2.mean(grey)[0], 1e-12)


def _smooth(plane: np.ndarray, size: int, out: np.ndarray | None = None) -> np.ndarray:
    return cv2.GaussianBlur(plane, (size, size), 0, out)


def _slope(plane: np.ndarray, out: np.ndarray, work: np.ndarray) -> np.ndarray:
    """`work` may be the plane itself, which is then lost."""
    across = cv2.Sobel(plane, -1, 1, 0, out, ksize=1, scale=0.5)
    down = cv2.Sobel(plane, -1, 0, 1, work, ksize=1, scale=0.5)
    across *= across
    across += np.square(down, out=down)
    return np.sqrt(across, out=across)


def of_frame(grey: np.ndarray, gain: float) -> np.ndarray:
    """FEATURES x H/2 x W/2: three B-spline detail bands, slope at two scales, and brightness."""
    planes = np.empty((FEATURES, *grey[::2, ::2].shape), np.float32)
    fine, middle, coarse, fine_slope, coarse_slope, half = planes
    size = pixels.size(half)
    full = pixels.rescale(grey, gain, np.float32)
    work = _smooth(full, 3)
    cv2.resize(work, size, half)
    cv2.resize(cv2.absdiff(full, work, work), size, fine)
    cv2.resize(_slope(full, work, full), size, fine_slope)
    smoother = _smooth(half, 3)
    cv2.absdiff(half, smoother, middle)
    cv2.absdiff(smoother, _smooth(smoother, 7, coarse), coarse)
    _slope(smoother, coarse_slope, smoother)
    np.maximum(half / 16, 0, out=half)
    for plane in planes:
        plane += 1
        pixels.rescale(np.log(plane, out=plane), 0.5, np.float32, -1, plane)
    return planes
