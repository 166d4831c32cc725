"""Metrics on Sobel edges: Q_G (Xydeas and Petrovic 2000), its revised form Qabf, and Nabf."""

import functools
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from common.metrics.planes import Plane, cached_on_plane, local_mean, padded

Edges = tuple[np.ndarray, np.ndarray]  # Strength and direction.


def sobel(levels: np.ndarray) -> Iterator[np.ndarray]:
    """Across and down, where the window fits."""
    return (cv2.Sobel(levels, cv2.CV_64F, n, 1 - n)[1:-1, 1:-1] for n in (1, 0))


def _nonzero(values: np.ndarray) -> np.ndarray:
    values[values == 0] = 1e-5
    return values


_framed = functools.partial(padded, 1, "constant")  # Zero padding makes the frame an edge.


@cached_on_plane
def _edges(x: Plane) -> Edges:
    across, down = sobel(x.levels)
    return _nonzero(np.sqrt(across * across + down * down)), np.arctan(down / _nonzero(across))


@cached_on_plane
def _change(x: Plane, fused: Plane) -> tuple[np.ndarray, np.ndarray]:
    """The ratio of the strengths, and the turn in quarter circles."""
    (strength_x, direction_x), (strength_f, direction_f) = _edges(x), _edges(fused)
    ratio = np.minimum(strength_x, strength_f) / np.maximum(strength_x, strength_f)
    return ratio, np.abs(direction_x - direction_f) * (2 / np.pi)


def _kept_per_pixel(a: Plane, b: Plane, fused: Plane) -> np.ndarray:
    def kept(x: Plane) -> np.ndarray:
        ratio, turn = _change(x, fused)
        strength = 1 + np.exp(-10 * (ratio - 0.5))
        return _edges(x)[0] / (strength * (1 + np.exp(-20 * (np.abs(turn - 1) - 0.75))))

    return (kept(a) + kept(b)) / (_edges(a)[0] + _edges(b)[0])


def gradient_preservation(a: Plane, b: Plane, fused: Plane) -> float:
    """Q_G. Weights are normalised per pixel, so smooth areas count as much as edges."""
    return float(local_mean(_kept_per_pixel, 3, *map(_framed, (a, b, fused))))


def _kept(ratio: np.ndarray, turn: np.ndarray) -> np.ndarray:
    return 0.9994 * 0.9879 / ((1 + np.exp(-15 * (ratio - 0.5))) * (1 + np.exp(-22 * (0.2 - turn))))


def _over_image(of_source: Callable[..., list[np.ndarray]], *planes: Plane) -> float:
    """The ratio of the sums of two maps, each of which both sources add to."""

    def both(a: Plane, b: Plane, fused: Plane) -> np.ndarray:
        return np.add(of_source(a, fused), of_source(b, fused))

    weighted, weight = local_mean(both, 3, *planes)
    return weighted / weight


def revised_gradient_preservation(a: Plane, b: Plane, fused: Plane) -> float:
    """Qabf (Liu et al. 2020). Weights are normalised over the image."""

    def kept_and_offered(x: Plane, f: Plane) -> list[np.ndarray]:
        return [_edges(x)[0] * _kept(*_change(x, f)), _edges(x)[0]]

    return _over_image(kept_and_offered, *map(_framed, (a, b, fused)))


@cached_on_plane
def _cddfuse_edges(x: Plane) -> Edges:
    across, down = sobel(x.levels)
    direction = np.where(across, np.arctan(-down / across), np.pi / 2)
    return np.sqrt(across * across + down * down), direction


def cddfuse_gradient_preservation(a: Plane, b: Plane, fused: Plane) -> float:
    """That evaluator's Qabf. Of two equal strengths, it takes the strength for the ratio."""

    def kept_and_offered(x: Plane, f: Plane) -> list[np.ndarray]:
        (of_x, direction_x), (of_f, direction_f) = _cddfuse_edges(x), _cddfuse_edges(f)
        ratio = np.where(of_x == of_f, of_f, np.minimum(of_x, of_f) / np.maximum(of_x, of_f))
        return [of_x * _kept(ratio, np.abs(direction_x - direction_f) * (2 / np.pi)), of_x]

    return _over_image(kept_and_offered, *map(_framed, (a, b, fused)))


@cached_on_plane
def _kumar_edges(x: Plane) -> Edges:
    across, down = sobel(x.levels)
    direction = np.where(down, np.arctan(across / down), np.pi / 2 * (across != 0))
    return np.sqrt(across * across + down * down) / 8, direction


def _added_and_offered(a: Plane, b: Plane, fused: Plane) -> list[np.ndarray]:
    of_f, direction_f = _kumar_edges(fused)
    sources = _kumar_edges(a), _kumar_edges(b)
    is_added = of_f > np.maximum(sources[0][0], sources[1][0])
    lost, offered = np.zeros_like(of_f), np.zeros_like(of_f)
    for strength, direction in sources:
        ratio = strength[is_added] / of_f[is_added]
        alike = np.abs(np.abs(direction - direction_f)[is_added] * (2 / np.pi) - 1)
        squared = 0.9999 * 0.9995 / (1 + np.exp(-19 * (ratio - 0.5)))
        squared /= 1 + np.exp(-22 * (alike - 0.5))
        weight = np.where(strength >= 2, strength * np.sqrt(strength), 0.001)
        lost[is_added] += (1 - np.sqrt(squared)) * weight[is_added]
        offered += weight
    return [lost, offered]


def artefacts(a: Plane, b: Plane, fused: Plane) -> float:
    """Nabf (Shreyamsha Kumar 2013): edges that are stronger in the result than in either source."""
    mirrored = (padded(1, "reflect", x) for x in (a, b, fused))
    added, offered = local_mean(_added_and_offered, 3, *mirrored)
    return added / offered
