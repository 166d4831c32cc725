"""Radial distortion, by the division model, and resampling along curved lines."""

from collections.abc import Callable

import cv2
import numpy as np

from common.geometry import Size

MOST = 0.5  # Beyond this the model would fold the frame's corners over.
_STEP, _BAND = 8, 256  # A curved warp is worked out at every so many pixels, so many rows at once.


def _from_middle(points: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Offsets from the middle of the frame, and their squared lengths, which are 1 at a corner."""
    offsets = points - (np.array(size) - 1) / 2
    return offsets, (offsets**2).sum(-1, keepdims=True) * 4 / (size[0] ** 2 + size[1] ** 2)


def straightened(points: np.ndarray, size: Size, distortion: float) -> np.ndarray:
    """Where a lens with no distortion would have put a frame's points. Barrel is negative.

    The circle that stays put is midway out, so the frame moves as little as it can, and a
    transform's matrix is near the truth even by itself.
    """
    offsets, squared = _from_middle(points, size)
    growth = (1 + distortion / 2) / np.maximum(1 + distortion * squared, 0.1)
    return points + offsets * (growth - 1)


def distorted(points: np.ndarray, size: Size, distortion: float) -> np.ndarray:
    """The inverse of `straightened`. What lies outside the frame stays outside, however far."""
    offsets, squared = _from_middle(points, size)
    middle = 1 + distortion / 2
    growth = 2 / (middle + np.sqrt(np.maximum(middle**2 - 4 * distortion * squared, 0)))
    return points + offsets * (growth - 1)


def resampled(
    image: np.ndarray,
    source_of: Callable[[np.ndarray], np.ndarray],
    size: Size,
    method: int,
    border: int,
) -> np.ndarray:
    """`source_of` leads smoothly from the result's points to the image's."""
    result = np.empty((size[1], size[0], *image.shape[2:]), image.dtype)
    across = np.arange(-_STEP, size[0] + 2 * _STEP, _STEP) + (_STEP - 1) / 2
    for top in range(0, size[1], _BAND):
        band = result[top : top + _BAND]
        down = np.arange(-_STEP, len(band) + 2 * _STEP, _STEP) + (_STEP - 1) / 2 + top
        nodes = source_of(np.stack(np.meshgrid(across, down), -1)).astype(np.float32)
        at = cv2.resize(nodes, None, fx=_STEP, fy=_STEP)[_STEP:, _STEP:]
        cv2.remap(image, at[: len(band), : size[0]], None, method, band, border)
    return result
