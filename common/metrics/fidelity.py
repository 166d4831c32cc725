"""VIF for fusion (Han, Cai, Cao and Xu 2013), and that of one source (Sheikh and Bovik 2006)."""

import functools
import math

import numpy as np

from common.metrics.filters import filter_valid, gauss
from common.metrics.moments import Window
from common.metrics.planes import Plane, cached_on_plane, local_mean

NOISE, PIXEL_NOISE = 0.005 * 255**2, 2
TINY = 1e-10
WINDOWS = [Window(gauss(size, size / 5)) for size in (17, 9, 5, 3)]
WEIGHTS = (1, 0, 0.15, 1)


@cached_on_plane
def _coarser(x: Plane) -> list[Plane]:
    scales = [x]
    for window in WINDOWS[1:]:
        scales.append(Plane(filter_valid(scales[-1].levels, window.taps)[::2, ::2]))
    return scales[1:]


def _scales(*planes: Plane) -> zip:
    """Each scale's window, and then the planes at that scale."""
    return zip(WINDOWS, *([x, *_coarser(x)] for x in planes), strict=True)


@cached_on_plane
def _variance(window: Window, x: Plane) -> np.ndarray:
    variance = window.moments(x).variance
    return np.where(variance < TINY, 0, variance)


def _channel(window: Window, x: Plane, f: Plane) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gain from a source to the result, their covariance, and the source's variance."""
    variance, covariance = _variance(window, x), window.covariance(x, f)
    gain = np.maximum(covariance, 0) / (variance + TINY)
    return gain * ((variance > 0) & (_variance(window, f) > 0)), covariance, variance


def _kept_and_offered(
    noise: float, of_f: np.ndarray, gain: np.ndarray, covariance: np.ndarray, variance: np.ndarray
) -> list[np.ndarray]:
    residual = np.maximum(of_f - gain * covariance, TINY)
    return [
        np.log10(1 + gain * gain * variance / (residual + noise)),
        np.log10(1 + variance / noise),
    ]


def _of_weaker_source(window: Window, a: Plane, b: Plane, f: Plane) -> list[np.ndarray]:
    from_a, from_b = _channel(window, a, f), _channel(window, b, f)
    takes_a = from_a[0] < from_b[0]  # The smaller gain is scored, and ties go to B.
    chosen = (np.where(takes_a, *both) for both in zip(from_a, from_b, strict=True))
    return _kept_and_offered(NOISE, _variance(window, f), *chosen)


def vif(a: Plane, b: Plane, fused: Plane) -> float:
    total = 0.0
    for weight, (window, *planes) in zip(WEIGHTS, _scales(a, b, fused), strict=True):
        if weight:
            local = functools.partial(_of_weaker_source, window)
            kept, offered = local_mean(local, window.size, *planes)
            total += weight * (kept + 1e-7) / (offered + 1e-7)
    return total / sum(WEIGHTS)


def _of_source(window: Window, x: Plane, f: Plane) -> list[np.ndarray]:
    return _kept_and_offered(PIXEL_NOISE, _variance(window, f), *_channel(window, x, f))


def pixel_fidelity(source: Plane, fused: Plane) -> float:
    """Every position of every scale counts alike."""
    totals = np.zeros(2)
    for window, x, f in _scales(source, fused):
        positions = math.prod(side - window.size + 1 for side in x.levels.shape)
        totals += positions * local_mean(functools.partial(_of_source, window), window.size, x, f)
    return totals[0] / totals[1]
