"""MSSIM, the three-scale MEF-SSIM (Ma, Zeng and Wang 2015), and SSIM and PSNR against a truth."""

import functools

import cv2
import numpy as np

from common.metrics.filters import filter_valid
from common.metrics.moments import SSIM_WINDOW
from common.metrics.planes import EPS, Plane, cached_on_plane, local_mean

BOX = np.ones(SSIM_WINDOW.size)
C1, C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
EXPONENTS = np.array([0.0448, 0.2856, 0.3001]) / 0.6305
_moments, _covariance = SSIM_WINDOW.moments, SSIM_WINDOW.covariance


@cached_on_plane
def _halved(x: Plane) -> Plane:
    even = np.pad(x.levels, [(0, side % 2) for side in x.levels.shape], mode="edge")
    rows = np.add(even[::2], even[1::2], dtype=np.float64)
    return Plane((rows[:, ::2] + rows[:, 1::2]) / 4)


@cached_on_plane
def _ideal(a: Plane, b: Plane) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ideal patch is c_a a + c_b b. Returns c_a, c_b and its variance, at every position."""
    sum_a, sum_b = filter_valid(a.values, BOX), filter_valid(b.values, BOX)
    # Inner products of the mean-free patches. These sums are exact, so a flat patch gives 0.
    aa = (121 * filter_valid(a.values * a.values, BOX) - sum_a * sum_a) / 121
    bb = (121 * filter_valid(b.values * b.values, BOX) - sum_b * sum_b) / 121
    ab = (121 * filter_valid(a.values * b.values, BOX) - sum_a * sum_b) / 121
    norm_a, norm_b = np.sqrt(aa), np.sqrt(bb)
    agreement = (np.sqrt(np.maximum(aa + bb + 2 * ab, 0)) + EPS) / (norm_a + norm_b + EPS)
    power = np.minimum(np.tan(np.pi / 2 * np.minimum(agreement, 1 - EPS)), 10)
    strength_a, strength_b = norm_a + 0.001, norm_b + 0.001
    weight_a, weight_b = (strength_a / 11) ** power + EPS, (strength_b / 11) ** power + EPS
    c_a = weight_a / (weight_a + weight_b) / strength_a * (aa > 0)
    c_b = weight_b / (weight_a + weight_b) / strength_b * (bb > 0)
    norm = np.sqrt(np.maximum(c_a * c_a * aa + c_b * c_b * bb + 2 * c_a * c_b * ab, 0))
    gain = np.where(norm > 0, np.maximum(strength_a, strength_b) / norm, 1)
    c_a, c_b = c_a * gain, c_b * gain
    variance = c_a * c_a * _moments(a).variance + c_b * c_b * _moments(b).variance
    return c_a, c_b, variance + 2 * c_a * c_b * _covariance(a, b)


def _likeness(a: Plane, b: Plane, fused: Plane) -> np.ndarray:
    c_a, c_b, variance = _ideal(a, b)
    covariance = c_a * _covariance(a, fused) + c_b * _covariance(b, fused)
    return (2 * covariance + C2) / (variance + _moments(fused).variance + C2)


def multiscale_similarity(a: Plane, b: Plane, fused: Plane) -> float:
    scores = []
    for scale in range(len(EXPONENTS)):
        if scale:
            a, b, fused = _halved(a), _halved(b), _halved(fused)
        scores.append(local_mean(_likeness, SSIM_WINDOW.size, a, b, fused))
    return float(np.prod(np.array(scores) ** EXPONENTS))


def ssim(truth: Plane, fused: Plane) -> float:
    """SSIM: Wang, Bovik, Sheikh and Simoncelli 2004."""
    similarity = functools.partial(SSIM_WINDOW.similarity, c1=C1, c2=C2)
    return float(local_mean(similarity, SSIM_WINDOW.size, truth, fused))


def squared_error(x: Plane, y: Plane) -> float:
    return np.float64(cv2.norm(x.levels, y.levels, cv2.NORM_L2SQR)) / x.levels.size


def peak_signal_to_noise(truth: Plane, fused: Plane) -> float:
    """PSNR in decibels; infinite for equal images."""
    return 10 * np.log10(255**2 / squared_error(truth, fused))
