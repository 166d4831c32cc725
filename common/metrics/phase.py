"""Q_P: phase congruency (Zhao, Laganiere and Liu 2007, on Kovesi's measure)."""

import functools
import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from common import hardware, parallel, tiles
from common.metrics.filters import filter_same, gauss
from common.metrics.planes import Plane, cached_on_plane

SCALES = 4
ANGLES = [turn * math.pi / 6 for turn in range(6)]
TINY = 1e-4
WINDOW = gauss(11, 1.5)
# All but the Fourier transforms is local, and is far faster in pieces that stay in the cache.
_PIXELWISE, _WINDOWED = tiles.Tiling(256, 0), tiles.Tiling(256, len(WINDOW) // 2)
_STRIP, MAX_DOUBLE = 32_000, 12_500_000  # Pixels.


@functools.lru_cache(maxsize=1)
def _filter_bank(height: int, width: int) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """The radial parts, each frequency's direction, and each orientation's gain on noise.

    A large image takes single precision, to halve the memory. Its errors largely cancel.
    """
    real: Any = np.float32 if height * width > MAX_DOUBLE else np.float64
    y, x = (np.arange(side, dtype=real) - side // 2 for side in (height, width))
    # fftshift, not its inverse: along an odd side the field's code leaves this one sample off.
    squared = np.add.outer(np.fft.fftshift(y / height) ** 2, np.fft.fftshift(x / width) ** 2)
    low_pass = 1 / (1 + (squared / 0.45**2) ** 15)
    down, across = (np.fft.ifftshift(z / (len(z) - len(z) % 2)) for z in (y, x))
    theta = np.arctan2(-down[:, None], across)
    log_frequency = np.log(9 * np.add.outer(down**2, across**2)) / 2
    radial = np.empty((SCALES, height, width), real)
    for scale, part in enumerate(radial):
        part[:] = low_pass * _bell(log_frequency + math.log(2.1) * scale, math.log(0.55))
    del squared, low_pass, log_frequency
    summed = radial.sum(0)

    def noise_gain(angle: float) -> float:
        # The energy of the real part of the impulse response is that of the filter's even part.
        angular = _locally(functools.partial(_angular, angle), [theta], _PIXELWISE)
        whole = summed * angular
        even = whole + np.roll(whole[::-1, ::-1], 1, (0, 1))
        return cv2.norm(even, cv2.NORM_L2SQR) / 4 / cv2.norm(radial[0] * angular, cv2.NORM_L2SQR)

    return radial, theta, [noise_gain(angle) for angle in ANGLES]


def _bell(x: np.ndarray, sigma: float) -> np.ndarray:
    return np.exp(x * x * (-0.5 / sigma**2))


def _angular(angle: float, theta: np.ndarray) -> np.ndarray:
    delta = np.abs(theta - angle)
    return _bell(np.minimum(delta, 2 * math.pi - delta), math.pi / 6 / 1.2)


def _locally(
    operation: Callable[..., np.ndarray], maps: list[np.ndarray], tiling: tiles.Tiling
) -> np.ndarray:
    quiet = np.errstate(all="ignore")(operation)  # A thread does not inherit its parent's state.
    return tiles.apply(quiet, maps, tiling, threads=None)


def _in_strips(operation: Callable[..., None], *arrays: np.ndarray) -> None:
    """For a pixelwise operation that works in place. The arrays' last two axes are the image's."""
    height, width = arrays[0].shape[-2:]
    rows = max(_STRIP // width, 1)

    def work(tops: range) -> None:
        with np.errstate(all="ignore"):
            for top in tops:
                operation(*(x[..., top : top + rows, :] for x in arrays))

    tops, cores = range(0, height, rows), hardware.cores()
    list(parallel.ordered_map(work, (tops[core::cores] for core in range(cores))))


def _filter(
    angle: float, spectrum: np.ndarray, theta: np.ndarray, radial: np.ndarray, out: np.ndarray
) -> None:
    np.multiply(spectrum * _angular(angle, theta), radial, out=out)


def _transform(function: Callable[..., np.ndarray], flags: int, values: np.ndarray) -> None:
    channels = values[..., None].view(values.real.dtype)
    function(channels, channels, flags)


def _add_orientation(angle: float, noise: float, responses: np.ndarray, sums: np.ndarray) -> None:
    """Adds its energy above the noise, its amplitude, and its congruency's three moments."""
    amplitudes, total = np.abs(responses), responses.sum(0)
    amplitude, length = amplitudes.sum(0), np.abs(total)
    # Each scale's part along the total, less its part across it.
    energy = length * length - np.abs((responses * total.conj()).imag).sum(0)
    energy /= length + TINY
    spread = amplitude / (amplitudes.max(0) + TINY)
    kept = np.maximum(energy - noise, 0) / (1 + np.exp(5 - 10 / SCALES * spread))
    sums[0] += kept
    sums[1] += amplitude
    squared, cos, sin = np.square(kept / amplitude), math.cos(angle), math.sin(angle)
    # The last is a quarter of the true one.
    for moment, weight in zip(sums[2:], (cos * cos / 3, sin * sin / 3, cos * sin / 6), strict=True):
        moment += weight * squared


def _congruency_and_moments(
    energy: np.ndarray, amplitude: np.ndarray, xx: np.ndarray, yy: np.ndarray, xy: np.ndarray
) -> np.ndarray:
    """Phase congruency, and its greatest and least moments, as three channels."""
    gap = np.sqrt(xy * xy + (xx - yy) ** 2) + TINY
    return cv2.merge([energy / (amplitude + TINY), (xx + yy + gap) / 2, (xx + yy - gap) / 2])


def _sums(x: Plane) -> np.ndarray:
    radial, theta, noise_gains = _filter_bank(*x.levels.shape)
    # No filter passes the mean. Without it, rounding errors follow the contrast alone.
    spectrum = np.subtract(x.levels, x.levels.flat[0], dtype=theta.dtype) * (1 + 0j)
    _transform(cv2.dft, 0, spectrum)
    responses = np.empty(radial.shape, spectrum.dtype)
    sums = np.zeros((5, *theta.shape), theta.dtype)
    for angle, noise_gain in zip(ANGLES, noise_gains, strict=True):
        _in_strips(functools.partial(_filter, angle), spectrum, theta, radial, responses)
        list(
            parallel.ordered_map(functools.partial(_transform, cv2.idft, cv2.DFT_SCALE), responses)
        )
        noise = math.sqrt(noise_gain * _median_square(np.abs(responses[0]).ravel()) / math.log(2))
        noise *= (math.sqrt(math.pi / 2) + 2 * math.sqrt(2 - math.pi / 2)) / 1.7
        _in_strips(functools.partial(_add_orientation, angle, noise), responses, sums)
    return sums


def _median_square(values: np.ndarray) -> float:
    """Of values that are not negative, and may be reordered. One partition is twice as quick."""
    middle = len(values) // 2
    values.partition(middle)
    below = values[middle] if len(values) % 2 else values[:middle].max()
    return (float(below) ** 2 + float(values[middle]) ** 2) / 2


@cached_on_plane
def _maps(x: Plane) -> np.ndarray:
    return _locally(_congruency_and_moments, list(_sums(x)), _PIXELWISE)


def _best_correlations(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> np.ndarray:
    """Each map's best local correlation with A's, B's or the stronger's; then where that counts."""
    a, b, fused = (x.astype(np.float64, copy=False) for x in (a, b, fused))
    mean_f = filter_same(fused, WINDOW)
    variance_f, correlations = filter_same(fused * fused, WINDOW) - mean_f * mean_f, []
    for maps in (a, b, np.where(a[..., :1] > b[..., :1], a, b)):
        mask = maps[..., :1] > 0.1
        x = maps * mask
        mean_x = filter_same(x, WINDOW)
        covariance = filter_same(x * fused, WINDOW) - mean_x * mean_f
        spread = np.sqrt(np.abs((filter_same(x * x, WINDOW) - mean_x * mean_x) * variance_f))
        correlations.append(mask * (covariance + TINY) / (spread + TINY))
    return np.dstack([np.max(correlations, 0), mask])


def phase_congruency(a: Plane, b: Plane, fused: Plane) -> float:
    found = _locally(_best_correlations, [_maps(a), _maps(b), _maps(fused)], _WINDOWED)
    *totals, count = cv2.sumElems(found)
    return float(np.prod(np.divide(totals, count)))
