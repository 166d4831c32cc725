"""VIF: visual information fidelity for fusion (Han, Cai, Cao and Xu 2013)."""

import functools

import numpy as np

from common.metrics.filters import filter_valid, gauss
from common.metrics.planes import Plane, cached_on_plane, local_mean

NOISE = 0.005 * 255**2
TINY = 1e-10
WINDOWS = [gauss(size, size / 5) for size in (17, 9, 5, 3)]
WEIGHTS = (1, 0, 0.15, 1)


@cached_on_plane
def _scales(x: Plane) -> list[Plane]:
    """The coarser scales, after the plane itself."""
    scales = [x]
    for window in WINDOWS[1:]:
        scales.append(Plane(filter_valid(scales[-1].levels, window)[::2, ::2]))
    return scales[1:]


@cached_on_plane
def _moments(scale: int, x: Plane) -> tuple[np.ndarray, np.ndarray]:
    mean = filter_valid(x.values, WINDOWS[scale])
    variance = filter_valid(x.values * x.values, WINDOWS[scale]) - mean * mean
    return mean, np.where(variance < TINY, 0, variance)


def _gain(scale: int, x: Plane, f: Plane) -> tuple[np.ndarray, np.ndarray]:
    (mean_x, variance_x), (mean_f, variance_f) = _moments(scale, x), _moments(scale, f)
    covariance = filter_valid(x.values * f.values, WINDOWS[scale]) - mean_x * mean_f
    gain = np.maximum(covariance, 0) / (variance_x + TINY)
    return gain * ((variance_x > 0) & (variance_f > 0)), covariance


def _kept_and_offered(scale: int, a: Plane, b: Plane, f: Plane) -> list[np.ndarray]:
    (gain_a, covariance_a), (gain_b, covariance_b) = _gain(scale, a, f), _gain(scale, b, f)
    variance_a, variance_b, variance_f = (_moments(scale, x)[1] for x in (a, b, f))
    from_a = gain_a < gain_b  # The smaller gain is scored, and ties go to B.
    gain, variance = np.minimum(gain_a, gain_b), np.where(from_a, variance_a, variance_b)
    residual = np.maximum(variance_f - gain * np.where(from_a, covariance_a, covariance_b), TINY)
    return [
        np.log10(1 + gain * gain * variance / (residual + NOISE)),
        np.log10(1 + variance / NOISE),
    ]


def vif(a: Plane, b: Plane, fused: Plane) -> float:
    total, pyramids = 0.0, ([x, *_scales(x)] for x in (a, b, fused))
    for scale, planes in enumerate(zip(*pyramids, strict=True)):
        if WEIGHTS[scale]:
            local = functools.partial(_kept_and_offered, scale)
            kept, offered = local_mean(local, len(WINDOWS[scale]), *planes)
            total += WEIGHTS[scale] * (kept + 1e-7) / (offered + 1e-7)
    return total / sum(WEIGHTS)
