"""Q_G, gradient preservation (Xydeas and Petrovic 2000), and its revised form Qabf."""

import cv2
import numpy as np

from common.metrics.planes import Plane, cached_on_plane, local_mean


def _nonzero(values: np.ndarray) -> np.ndarray:
    values[values == 0] = 1e-5
    return values


@cached_on_plane
def _framed(x: Plane) -> Plane:
    """Zero padding makes the frame an edge."""
    return Plane(np.pad(x.levels, 1))


@cached_on_plane
def _edges(x: Plane) -> tuple[np.ndarray, np.ndarray]:
    """Sobel strength and direction, inside the frame."""
    across, down = (cv2.Sobel(x.levels, cv2.CV_64F, n, 1 - n)[1:-1, 1:-1] for n in (1, 0))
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


def _kept_and_offered(a: Plane, b: Plane, fused: Plane) -> list[np.ndarray]:
    def kept(x: Plane) -> np.ndarray:
        ratio, turn = _change(x, fused)
        strength = 1 + np.exp(-15 * (ratio - 0.5))
        return _edges(x)[0] / (strength * (1 + np.exp(-22 * (0.2 - turn))))

    return [kept(a) + kept(b), _edges(a)[0] + _edges(b)[0]]


def revised_gradient_preservation(a: Plane, b: Plane, fused: Plane) -> float:
    """Qabf (Liu et al. 2020). Weights are normalised over the image."""
    kept, offered = local_mean(_kept_and_offered, 3, *map(_framed, (a, b, fused)))
    return 0.9994 * 0.9879 * kept / offered
