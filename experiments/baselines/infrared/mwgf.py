"""MWGF: Zhou, Li and Wang, Information Fusion 20, 2014.

Coarse saliency gives each source its regions, and fine saliency settles the band between them. The
picture is rebuilt from the weighted gradients.
"""

import cv2
import numpy as np
from scipy import ndimage

COARSE, FINE, LEAD = 4.0, 0.5, 0.8
STEPS, RATE = 500, 0.1


def _gradient(image: np.ndarray) -> np.ndarray:
    """Backward differences, as across + i down."""
    across, down = np.diff(image, 1, 1, image[:, :1]), np.diff(image, 1, 0, image[:1])
    return across + 1j * down


def _divergence(field: np.ndarray) -> np.ndarray:
    return np.diff(field.real, 1, 1, append=0) + np.diff(field.imag, 1, 0, append=0)


def _saliency(image: np.ndarray, sigma: float) -> np.ndarray:
    """From the structure tensor, whose eigenvalues are (trace +- spread) / 2."""
    gradient = _gradient(image)
    trace = ndimage.gaussian_filter(np.abs(gradient) ** 2, sigma)
    spread = np.abs(ndimage.gaussian_filter(gradient**2, sigma))
    s1, s2 = np.sqrt((trace + spread) / 2), np.sqrt(np.maximum(trace - spread, 0) / 2)
    return np.sqrt((s1 + s2) ** 2 + 0.5 * (s1 - s2) ** 2)


def _largest(mask: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    return labels == 1 + np.bincount(labels.ravel())[1:].argmax() if count else mask


def _share(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The weight of `a`, which is the source that wins the smaller area."""
    wins = (_saliency(a, COARSE) > _saliency(b, COARSE) + LEAD).astype(np.uint8)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (19, 19))
    region = ~_largest(~_largest(cv2.morphologyEx(wins, cv2.MORPH_CLOSE, disc) > 0))
    surely_a, surely_b = ndimage.minimum_filter(region, 6), ~ndimage.maximum_filter(region, 9)
    fine_a, fine_b = _saliency(a, FINE) + 1e-6, _saliency(b, FINE) + 1e-6

    def weight(q: np.ndarray, p: np.ndarray, others_region: np.ndarray) -> np.ndarray:
        false_wins = q[others_region & (q > p)]
        typical = np.median(false_wins if false_wins.size else q)
        e = np.exp(np.minimum(5 * (q - typical) / typical, 50))
        return (1 + e) / (1 + e + np.exp((p - q) / (p + q)))

    if_a, if_b = weight(fine_a, fine_b, surely_b), 1 - weight(fine_b, fine_a, surely_a)
    share = np.select([surely_a, surely_b, fine_a > fine_b], [1, 0, if_a], if_b)
    return cv2.medianBlur(share.astype(np.float32), 3)


def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a.astype(np.float32), b.astype(np.float32)
    small_a, small_b = (_saliency(cv2.pyrDown(cv2.pyrDown(x)), COARSE) for x in (a, b))
    if np.mean(small_a > small_b) > 0.5:
        a, b = b, a
    share = _share(a, b)
    first, second = share * _gradient(a), (1 - share) * _gradient(b)
    # The leading eigenvector of the two gradients' tensor, at the root of its eigenvalue.
    squares = first**2 + second**2
    length = np.sqrt((np.abs(first) ** 2 + np.abs(second) ** 2 + np.abs(squares)) / 2)
    target = length * np.exp(0.5j * np.angle(squares))
    target *= np.where((target * np.conj(first + second)).real < 0, -1, 1)
    fused, wanted = share * a + (1 - share) * b, _divergence(target).astype(np.float32)
    for _ in range(STEPS):
        found = cv2.Laplacian(fused, -1, borderType=cv2.BORDER_REPLICATE)
        cv2.scaleAdd(cv2.subtract(found, wanted, found), RATE, fused, fused)
        np.clip(fused, 0, 255, out=fused)
    return fused
