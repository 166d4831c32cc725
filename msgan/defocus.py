"""Focus stacks with a known truth: layered photographs, blurred as a lens would blur them.

Blur is a disc in linear light, and spreads a near layer over what lies behind it.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

GAMMA = 2.2
_STEPS = 4  # Blur radii computed across a slanted layer; the rest are interpolated.


class Layer(NamedTuple):
    light: np.ndarray  # H x W x C, linear; highlights may exceed 1.
    alpha: np.ndarray  # H x W x 1.
    depth: np.ndarray  # H x W x 1, from 0 (near) to 1.


@functools.lru_cache(maxsize=512)
def _disc(radius: float) -> np.ndarray:
    offsets = np.arange(-int(radius + 1), int(radius + 1) + 1, dtype=np.float32)
    disc = np.clip(radius + 1 - np.hypot(offsets, offsets[:, None]) - min(radius, 0.5), 0, 1)
    return disc / disc.sum()


def _defocus(image: np.ndarray, radii: np.ndarray) -> np.ndarray:
    least, most = float(radii.min()), float(radii.max())
    count = min(2 + int((most - least) / 1.5), _STEPS) if most - least > 0.1 else 1
    # Closer together at the sharp end, where a small error shows most.
    levels = least + (most - least) * np.linspace(0, 1, count) ** 2
    position = np.interp(radii, levels, np.arange(count)).astype(np.float32)
    result = np.zeros_like(image)
    for index, radius in enumerate(levels):
        blurred = cv2.filter2D(image, -1, _disc(round(float(radius), 1))).reshape(image.shape)
        result += blurred * np.maximum(1 - np.abs(position - index), 0)
    return result


def spread(layer: Layer, focus: float, aperture: float) -> np.ndarray:
    """A layer's light as the lens spreads it, and in a last channel, how much it hides."""
    light, alpha, depth = layer
    return _defocus(np.dstack([light * alpha, alpha]), aperture * np.abs(depth - focus))


def render(layers: Sequence[Layer], focus: float, aperture: float) -> np.ndarray:
    """The picture in [0, 1], focused at one depth. `aperture` is the blur radius per unit depth."""
    picture = np.zeros_like(layers[0].light)
    for layer in layers:
        seen = spread(layer, focus, aperture)
        picture = picture * (1 - seen[..., -1:]) + seen[..., :-1]
    return np.clip(picture, 0, 1) ** (1 / GAMMA)


def visible_depth(layers: Sequence[Layer]) -> np.ndarray:
    return functools.reduce(
        lambda depth, layer: np.where(layer.alpha > 0.5, layer.depth, depth),
        layers,
        layers[0].depth,
    )


def ramp(
    shape: tuple[int, ...], middle: float, slant: float, rng: np.random.Generator
) -> np.ndarray:
    """The depth of a plane that leans in a random direction."""
    angle = rng.uniform(0, 2 * np.pi)
    down, across = (np.linspace(-0.5, 0.5, side) for side in shape[:2])
    lean = np.add.outer(np.sin(angle) * down, np.cos(angle) * across)
    return (middle + slant * lean).astype(np.float32)[..., None]


def linear(photograph: np.ndarray, highlights: float = 0.0) -> np.ndarray:
    """Linear light from 8 bits. What is nearly white is taken to be `highlights` brighter."""
    shown = np.atleast_3d(photograph).astype(np.float32) / 255
    return shown**GAMMA * (1 + highlights * np.clip(shown * 12 - 11, 0, 1))


def photographed(
    picture: np.ndarray, noise: float | np.ndarray, quality: int, rng: np.random.Generator
) -> np.ndarray:
    """An 8-bit picture with so many levels of noise, saved as JPEG unless `quality` is 100."""
    noisy = picture + noise * rng.standard_normal(picture.shape, np.float32)
    frame = np.clip(noisy + 0.5, 0, 255).astype(np.uint8)
    if quality == 100:
        return frame
    saved = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(saved, cv2.IMREAD_UNCHANGED))
