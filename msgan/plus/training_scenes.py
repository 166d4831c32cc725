"""Training pairs for the focus `plus` model: small grey scenes of many kinds."""

from collections.abc import Sequence

import cv2
import numpy as np

from common import pixels
from common.training import patches
from msgan import defocus
from msgan.defocus import Layer

Photographs = Sequence[np.ndarray]  # Each is H x W x 2: grey, and the mask of its objects.


def _view(photographs: Photographs, side: int, rng: np.random.Generator) -> np.ndarray:
    """Part of a photograph and its mask, from a little reduced to much enlarged."""
    photograph = photographs[rng.choice(len(photographs))]
    reach = round(side * 2 ** rng.triangular(-1.8, 0, 0.6))
    crop = patches.window(photograph, min(reach, *photograph.shape[:2]), rng)
    return cv2.resize(patches.flip_and_turn(crop, rng), (side, side), interpolation=cv2.INTER_CUBIC)


def _surface(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Linear light. Surfaces may be printed, nearly flat or dark, or have points of light."""
    if rng.random() < 0.25:
        shapes = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), rng.uniform(2, 12))
        pale = shapes > np.median(shapes) if rng.random() < 0.4 else _outline(0 * grey, rng)[..., 0]
        ink = np.where(pale > 0.5, rng.uniform(100, 255), rng.uniform(5, 90))
        texture = (grey - shapes) * 2 ** rng.uniform(-6, -2)
        grey = np.clip(cv2.GaussianBlur(ink + texture, (0, 0), 2 ** rng.uniform(-0.7, 2)), 0, 255)
    if rng.random() < 0.2:
        contrast = 2 ** rng.uniform(-5, -1)
        grey = grey * contrast + (1 - contrast) * rng.uniform(5, 250)
    light = defocus.linear(grey, rng.choice([0, 0, 1, 4]))
    if rng.random() < 0.1:
        light *= rng.uniform(0.01, 0.2)
    if rng.random() < 0.1:
        for point in rng.integers(len(light), size=(rng.integers(1, 6), 2)).tolist():
            cv2.circle(light, point, int(rng.integers(1, 4)), (rng.uniform(1, 8),), -1)
    return light


def _outline(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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


def _layered(photographs: Photographs, side: int, rng: np.random.Generator) -> list[np.ndarray]:
    back = _view(photographs, side, rng)
    whole = np.ones((side, side, 1), np.float32)
    count = rng.choice([0, 1, 2], p=[0.25, 0.63, 0.12])
    slant = rng.choice([0, 0.3, 0.8]) if count else rng.uniform(0.3, 2)
    layers = [Layer(_surface(back[..., 0], rng), whole, defocus.ramp(whole.shape, 1, slant, rng))]
    for depth in [rng.uniform(0.1, 0.9), 0.0][2 - count :]:
        grey, mask = cv2.split(_view(photographs, side, rng))
        lean = defocus.ramp(whole.shape, depth, rng.choice([0, 0, 0.3]), rng)
        layers.append(Layer(_surface(grey, rng), _outline(mask, rng), lean))
    # The far end of a long stack is blurred to nothing, and must not pass for a flat surface.
    aperture = 2 ** (rng.uniform(0.3, 3.8) if rng.random() < 0.65 else rng.uniform(3.8, 6))
    focuses = np.array([0.0, 1.0]) + rng.normal(0, 0.05, 2)
    if not count and rng.random() < 0.6:  # A frame on the subject, and one from far down the stack.
        aperture, focuses = min(aperture, 3), np.array([1.0, 1 + 2 ** rng.uniform(2, 4.3)])
    elif not count:
        focuses = 1 + slant * rng.uniform(0.1, 0.5) * np.array([-1, 1])
    elif rng.random() < 0.25:  # Any two frames of a long stack.
        focuses = rng.uniform(-0.4, 1.4, 2)
    a, b = (aperture * np.abs(defocus.visible_depth(layers) - focus) for focus in focuses)
    frames = [defocus.render(layers, focus, aperture) for focus in focuses]
    truth, lead = defocus.render(layers, 0, 0), ((b - a) / (a + b + 0.5))[..., 0]
    # Beside a near object, the frame focused on the background holds that object's halo.
    first, second = (cv2.GaussianBlur(np.square(x - truth), (0, 0), 1.5) for x in frames)
    sharper, other = np.where(lead > 0, [first, second], [second, first])
    return [*frames, truth, np.where(sharper > 3 * other + (5 / 255) ** 2, -lead, lead)]


def _never_sharp(photographs: Photographs, side: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Points of light that both frames blur. The crisp rim of the wider disc is not focus."""
    light = defocus.linear(_view(photographs, side, rng)[..., 0]) * 2 ** rng.uniform(-12, -2)
    light += rng.choice([0, 1]) * 2 ** rng.uniform(-10, -5)
    for point in rng.integers(side, size=(rng.integers(1, 6), 2)).tolist():
        cv2.circle(light, point, int(rng.integers(1, 4)), (2 ** rng.uniform(-0.5, 5),), -1)
    layers = [Layer(light, np.ones_like(light), np.zeros_like(light))]
    radius = rng.uniform(1, 16)
    near, far = (defocus.render(layers, x, 1) for x in (radius, radius + 2 ** rng.uniform(1, 4)))
    return [near, far, near, np.full_like(near, 0.6)]


def _cut_out(photographs: Photographs, side: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One photograph, blurred on either side of an outline, with no spread across it."""
    grey, mask = cv2.split(_view(photographs, side, rng))
    inside = _outline(mask, rng)[..., 0] > 0.5
    truth = grey.astype(np.float32) / 255
    blurred = cv2.GaussianBlur(truth, (0, 0), 2 ** rng.uniform(-0.3, 2))
    return [
        np.where(inside, truth, blurred),
        np.where(inside, blurred, truth),
        truth,
        inside * 2 - 1,
    ]


def scene(photographs: Photographs, side: int, rng: np.random.Generator) -> np.ndarray:
    """H x W x 4, 8-bit: two frames, the truth, and by how much the first frame is the sharper."""
    kind = (_layered, _cut_out, _never_sharp)[rng.choice(3, p=[0.64, 0.25, 0.11])]
    *pictures, lead = kind(photographs, side, rng)
    if rng.random() < 0.4:  # A lens that is soft even where it is focused.
        softness = 2 ** rng.uniform(-1.3, 1)
        pictures = [cv2.GaussianBlur(picture, (0, 0), softness) for picture in pictures]
    return pixels.rescale(np.dstack([*pictures, (lead + 1) / 2]).astype(np.float32), 255, np.uint8)


def add_camera_noise(scene: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """A scene's four planes, turned at random, with noise and JPEG in the frames."""
    a, b, truth, lead = cv2.split(np.ascontiguousarray(patches.flip_and_turn(scene, rng)))
    noise = rng.choice([0, 1, 1]) * 2 ** rng.uniform(-2.5, 2)
    quality = int(rng.choice([100, int(rng.integers(70, 100))]))
    # A camera's tone curve squeezes the noise out of highlights, so grain is no sign of focus.
    squeeze = np.float32(rng.choice([0, 1]) / 255**3)
    frames = [
        defocus.photographed(x, noise * (1 - squeeze * np.float32(x) ** 3), quality, rng)
        for x in (a, b)
    ]
    return [*frames, truth, lead]
