"""What every kind of scene is made of."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common.training import patches
from msgan import defocus

Photographs = Sequence[np.ndarray]  # Each is H x W x 2: grey, and the mask of its objects.


class Scene(NamedTuple):
    """A stack before any noise. Pictures run from 0 to 1."""

    frames: np.ndarray  # N x H x W.
    truth: np.ndarray  # H x W.
    best: np.ndarray  # H x W: the frame to choose.
    regret: np.ndarray  # N x H x W, from 0 to 1: how wrong it is to choose each frame.
    calm: np.ndarray | None = None  # H x W: 1 where all the frames should count alike.


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur. A wide one is done at a smaller size."""
    if sigma < 6:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    small = cv2.resize(image, None, None, 0.25, 0.25, cv2.INTER_AREA)
    return cv2.resize(blurred(small, sigma / 4), image.shape[::-1], interpolation=cv2.INTER_CUBIC)


def blotches(side: int, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise with a deviation of about 1, as if blurred by `sigma`."""
    zoom = sigma / 2
    cells = int(side / zoom) + 10
    noise = 7 * cv2.GaussianBlur(rng.standard_normal((cells, cells), np.float32), (0, 0), 2)
    matrix = np.array([[zoom, 0, -4 * zoom], [0, zoom, -4 * zoom]])
    return blurred(cv2.warpAffine(noise, matrix, (side, side)), min(zoom / 2, 5))


def chosen(planes: np.ndarray, index: np.ndarray) -> np.ndarray:
    """At each pixel, the plane that `index` names."""
    return np.take_along_axis(planes, index[None], 0)[0]


def masks(index: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` planes, 1 where `index` names it."""
    return (index == np.arange(count)[:, None, None]).astype(np.float32)


def errors(frames: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each frame's mean squared error around each pixel."""
    return np.array([blurred(np.square(x - truth), 1.5) for x in frames])


def view(photographs: Photographs, side: int, rng: np.random.Generator) -> np.ndarray:
    """Part of a photograph and its mask, from a little reduced to much enlarged."""
    photograph = photographs[rng.choice(len(photographs))]
    reach = round(side * 2 ** rng.triangular(-1.8, 0, 0.6))
    crop = patches.window(photograph, min(reach, *photograph.shape[:2]), rng)
    return cv2.resize(patches.flip_and_turn(crop, rng), (side, side), interpolation=cv2.INTER_CUBIC)


def surface(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Linear light. Surfaces may be printed, nearly flat or dark, or have points of light."""
    if rng.random() < 0.25:
        shapes = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), rng.uniform(2, 12))
        pale = shapes > np.median(shapes) if rng.random() < 0.4 else outline(0 * grey, rng)[..., 0]
        ink = np.where(pale > 0.5, rng.uniform(100, 255), rng.uniform(5, 90))
        texture = (grey - shapes) * 2 ** rng.uniform(-6, -2)
        grey = np.clip(cv2.GaussianBlur(ink + texture, (0, 0), 2 ** rng.uniform(-0.7, 2)), 0, 255)
    if rng.random() < 0.2:
        contrast = 2 ** rng.uniform(-5, -1)
        grey = grey * contrast + (1 - contrast) * rng.uniform(5, 250)
    light = defocus.linear(grey, float(rng.choice([0, 0, 1, 4])))
    if rng.random() < 0.1:
        light *= rng.uniform(0.01, 0.2)
    if rng.random() < 0.1:
        for point in rng.integers(len(light), size=(rng.integers(1, 6), 2)).tolist():
            cv2.circle(light, point, int(rng.integers(1, 4)), (rng.uniform(1, 8),), -1)
    return light


def outline(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An object's own outline, or one of bars and wires, or one with holes."""
    kind, side = rng.random(), len(mask)
    if kind < 0.12 or not 12 < mask.mean() < 243:
        mask = np.zeros_like(mask)
        for start, end in rng.integers(
            -side // 2, 3 * side // 2, (rng.integers(2, 7), 2, 2)
        ).tolist():
            cv2.line(mask, start, end, (255,), int(2 ** rng.uniform(0.5, 6.5)), cv2.LINE_AA)
    if kind > 0.8:
        mask = 255 - mask
    return mask[..., None].astype(np.float32) / 255
