"""MST-SR: Liu, Liu and Wang, Information Fusion 24, 2015.

A Laplacian pyramid's details are chosen by their local maxima, and its base by sparse coding. An
overcomplete cosine dictionary stands in for the authors' learned one.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import orthogonal_mp_gram

from common import pixels

LEVELS, PATCH, STRIDE, ERROR = 4, 8, 2, 0.1


def _dictionary() -> np.ndarray:
    """64 x 256, with atoms of unit length."""
    waves = np.cos(np.outer(np.arange(PATCH), np.arange(2 * PATCH)) * np.pi / (2 * PATCH))
    waves[:, 1:] -= waves[:, 1:].mean(0)
    waves /= np.linalg.norm(waves, axis=0)
    return np.kron(waves, waves)


def _activity(patches: np.ndarray) -> np.ndarray:
    """The L1 norm of each patch's sparse code."""
    atoms, signals = _dictionary(), (patches - patches.mean(1, keepdims=True)).T
    energies, activity = np.square(signals).sum(0), np.zeros(len(patches))
    if (busy := energies > ERROR**2).any():
        products = atoms.T @ atoms, atoms.T @ signals[:, busy]
        codes = orthogonal_mp_gram(*products, tol=ERROR**2, norms_squared=energies[busy])
        activity[busy] = np.abs(codes).sum(0)
    return activity


def _base(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The busier patch wins, and overlaps are averaged."""
    rest = [(0, max(PATCH - side, side % STRIDE)) for side in a.shape]
    places: np.ndarray = np.pad(np.arange(a.size).reshape(a.shape), rest, "symmetric")
    places = sliding_window_view(places, (PATCH, PATCH))[::STRIDE, ::STRIDE].reshape(-1, PATCH**2)
    first, second = a.ravel()[places], b.ravel()[places]
    chosen = np.where((_activity(first) > _activity(second))[:, None], first, second)
    total, count = np.bincount(places.ravel(), chosen.ravel()), np.bincount(places.ravel())
    return (total / count).reshape(a.shape)


def _plane(a: np.ndarray, b: np.ndarray, levels: int) -> np.ndarray:
    if not levels:
        return _base(a, b)
    size, coarse = pixels.size(a), [cv2.pyrDown(a), cv2.pyrDown(b)]
    details = [x - cv2.pyrUp(below, None, size) for x, below in zip((a, b), coarse, strict=True)]
    peak_a, peak_b = (cv2.dilate(np.abs(detail), None) for detail in details)
    from_a = cv2.medianBlur((peak_a > peak_b).astype(np.uint8), 3)  # The majority of nine.
    return cv2.pyrUp(_plane(coarse[0], coarse[1], levels - 1), None, size) + np.where(
        from_a, *details
    )


def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    channels = zip(cv2.split(a.astype(float)), cv2.split(b.astype(float)), strict=True)
    return np.dstack([_plane(first, second, LEVELS) for first, second in channels])
