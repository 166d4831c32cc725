"""Q_P: phase congruency (Zhao, Laganiere and Liu 2007, on Kovesi's measure)."""

import functools
from collections.abc import Callable

import cv2
import numpy as np

from common import parallel, tiles
from common.metrics.filters import filter_same, gauss
from common.metrics.planes import Plane, cached_on_plane

SCALES = 4
ANGLES = np.arange(6) * np.pi / 6
TINY = 1e-4
WINDOW = gauss(11, 1.5)
# All but the Fourier transforms is local, and is far faster in pieces that stay in the cache.
_PIXELWISE, _WINDOWED = tiles.Tiling(256, 0), tiles.Tiling(256, len(WINDOW) // 2)


@functools.lru_cache(maxsize=1)
def _filter_bank(height: int, width: int) -> tuple[np.ndarray, list[tuple[np.ndarray, float]]]:
    """The radial parts, and each orientation's angular part with its gain on noise."""
    y, x = np.ogrid[-(height // 2) : height - height // 2, -(width // 2) : width - width // 2]
    # fftshift, not its inverse: along an odd side the field's code leaves this one sample off.
    low_pass = np.fft.fftshift(1 / (1 + (np.hypot(x / width, y / height) / 0.45) ** 30))
    across, down = x / (width - width % 2), y / (height - height % 2)
    radius = np.fft.ifftshift(np.hypot(across, down))
    theta = np.fft.ifftshift(np.arctan2(-down, across))
    log_frequency = np.log(3 * radius) + np.log(2.1) * np.arange(SCALES)[:, None, None]
    radial = np.exp(-(log_frequency**2) / (2 * np.log(0.55) ** 2)) * low_pass
    orientations, summed = [], radial.sum(0)
    for angle in ANGLES:
        delta = np.abs(theta - angle)
        angular = np.exp(
            -(np.minimum(delta, 2 * np.pi - delta) ** 2) / (2 * (np.pi / 6 / 1.2) ** 2)
        )
        # The energy of the real part of the impulse response is that of the filter's even part.
        whole = summed * angular
        even = (whole + np.roll(whole[::-1, ::-1], 1, (0, 1))) / 2
        orientations.append((angular, np.sum(even**2) / np.sum((radial[0] * angular) ** 2)))
    return radial, orientations


def _locally(
    operation: Callable[..., np.ndarray], planes: list[np.ndarray], tiling: tiles.Tiling
) -> np.ndarray:
    quiet = np.errstate(all="ignore")(operation)  # A thread does not inherit its parent's state.
    return tiles.apply(quiet, planes, tiling, threads=None)


def _energy(threshold: float, *scales: np.ndarray) -> np.ndarray:
    """One orientation's energy above the noise, and its summed amplitude, as two channels."""
    parts = [cv2.split(scale) for scale in scales]
    amplitudes = [np.abs(scale.view(complex)[..., 0]) for scale in scales]
    amplitude, x, y = (functools.reduce(np.add, z) for z in (amplitudes, *zip(*parts, strict=True)))
    # Each scale's part along the total, less its part across it.
    power = x * x + y * y
    energy = power - sum(cv2.absdiff(im * x, re * y) for re, im in parts)
    energy /= np.sqrt(power) + TINY
    spread = amplitude / (functools.reduce(np.maximum, amplitudes) + TINY)
    kept = np.maximum(energy - threshold, 0) / (1 + np.exp(5 - 10 / SCALES * spread))
    return cv2.merge([kept, amplitude])


def _moments(*orientations: np.ndarray) -> np.ndarray:
    """Phase congruency, and its greatest and least moments, as three channels."""
    energies, amplitudes = map(np.array, zip(*map(cv2.split, orientations), strict=True))
    cos, sin = np.cos(ANGLES), np.sin(ANGLES)
    weights = [
        cos * cos / 3,
        sin * sin / 3,
        cos * sin / 6,
    ]  # The last is a quarter of the true one.
    xx, yy, xy = np.einsum("mo,ohw->mhw", weights, (energies / amplitudes) ** 2)
    gap = np.sqrt(xy * xy + (xx - yy) ** 2) + TINY
    congruency = energies.sum(0) / (amplitudes.sum(0) + TINY)
    return cv2.merge([congruency, (xx + yy + gap) / 2, (xx + yy - gap) / 2])


@cached_on_plane
def _maps(x: Plane) -> np.ndarray:
    radial, orientations = _filter_bank(*x.levels.shape)
    spectrum = np.fft.fft2(x.values)
    responses, power, found = (
        np.empty((SCALES, *spectrum.shape), complex),
        np.empty(spectrum.shape),
        [],
    )

    def respond(angular: np.ndarray, scale: int) -> np.ndarray:
        response = np.multiply(spectrum, angular, out=responses[scale])
        response *= radial[scale]
        channels = response[..., None].view(float)
        return cv2.idft(channels, channels, cv2.DFT_SCALE)

    for angular, noise_gain in orientations:
        scales = list(parallel.ordered_map(functools.partial(respond, angular), range(SCALES)))
        np.einsum("hwc,hwc->hw", scales[0], scales[0], out=power)
        noise = np.sqrt(noise_gain * np.median(power, overwrite_input=True) / np.log(2))
        threshold = noise * (np.sqrt(np.pi / 2) + 2 * np.sqrt(2 - np.pi / 2)) / 1.7
        found.append(_locally(functools.partial(_energy, threshold), scales, _PIXELWISE))
    return _locally(_moments, found, _PIXELWISE)


def _best_correlations(a: np.ndarray, b: np.ndarray, fused: np.ndarray) -> np.ndarray:
    """Each map's best local correlation with A's, B's or the stronger's; then where that counts."""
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
