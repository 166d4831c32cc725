"""Scenes as a camera's lens shows them: every frame has the same light, blurred differently."""

import cv2
import numpy as np

from msgan import defocus
from msgan.defocus import Layer
from msgan.plus.scenes import parts
from msgan.plus.scenes.parts import Photographs, Scene

WIDEST = 64  # The largest blur radius, in pixels.


def _by_blur(frames: np.ndarray, truth: np.ndarray, radii: np.ndarray) -> Scene:
    """The least blurred frame is the best, unless it is far from the truth.

    Beside a near object, the frame focused on the background holds that object's halo.
    """
    errors, best = parts.errors(frames, truth), radii.argmin(0)
    has_halo = parts.chosen(errors, best) > 3 * errors.min(0) + (5 / 255) ** 2
    best = np.where(has_halo, errors.argmin(0), best)
    least = parts.chosen(radii, best)
    return Scene(frames, truth, best, np.minimum(2 * abs(radii - least) / (radii + least + 0.5), 1))


def _shots(layers: list[Layer], focuses: np.ndarray, aperture: float) -> Scene:
    focuses = np.clip(focuses, -WIDEST / aperture, 1 + WIDEST / aperture).tolist()
    frames = np.array([defocus.render(layers, focus, aperture)[..., 0] for focus in focuses])
    depth = defocus.visible_depth(layers)[..., 0]
    radii = np.array([aperture * np.abs(depth - focus) for focus in focuses], np.float32)
    return _by_blur(frames, defocus.render(layers, 0, 0)[..., 0], radii)


def _focuses(count: int, near: float, far: float, rng: np.random.Generator) -> np.ndarray:
    """A sweep from `near` to `far`, or any frames of a long stack."""
    if rng.random() < 0.25:
        return near + (far - near) * rng.uniform(-0.4, 1.4, count)
    steps = count if count < 3 or rng.random() < 0.6 else int(rng.integers(2, count))
    # The rest lead in. The far end of a long stack must not pass for a flat surface.
    beyond = rng.choice([-1, 1], count - steps) * 2 ** rng.uniform(0, 2.5, count - steps)
    sweep = np.linspace(0, 1, steps) + rng.normal(0, 0.05, steps)
    return near + (far - near) * np.concatenate([sweep, 0.5 + beyond])


def layered(photographs: Photographs, side: int, count: int, rng: np.random.Generator) -> Scene:
    """A leaning surface, with up to two objects before it."""
    back = parts.surface(parts.view(photographs, side, rng)[..., 0], rng)
    objects = rng.choice([0, 1, 2], p=[0.22, 0.6, 0.18])
    slant = float(rng.choice([0, 0.3, 0.8])) if objects else rng.uniform(0.3, 2)
    layers = [Layer(back, np.ones_like(back), defocus.ramp(back.shape, 1, slant, rng))]
    for depth in [rng.uniform(0.1, 0.9), 0.0][2 - objects :]:
        grey, mask = cv2.split(parts.view(photographs, side, rng))
        lean = defocus.ramp(back.shape, depth, float(rng.choice([0, 0, 0.3])), rng)
        layers.append(Layer(parts.surface(grey, rng), parts.outline(mask, rng), lean))
    aperture = 2 ** (rng.uniform(0.3, 3.8) if rng.random() < 0.72 else rng.uniform(3.8, 6))
    if objects:
        return _shots(layers, _focuses(count, 0, 1, rng), aperture)
    if rng.random() < 0.5:  # A frame on the subject, and others from far down the stack.
        focuses = 1 + np.append(0, 2 ** rng.uniform(0.5, 4.3, count - 1))
        return _shots(layers, focuses, min(aperture, 3))
    reach = slant * rng.uniform(0.1, 0.5)
    return _shots(layers, _focuses(count, 1 - reach, 1 + reach, rng), aperture)


def never_sharp(photographs: Photographs, side: int, count: int, rng: np.random.Generator) -> Scene:
    """Points of light that every frame blurs. The crisp rim of a wider disc is not focus."""
    light = defocus.linear(parts.view(photographs, side, rng)[..., 0]) * 2 ** rng.uniform(-12, -1)
    light += rng.choice([0, 1]) * 2 ** rng.uniform(-10, -5)
    for point in rng.integers(side, size=(rng.integers(1, 6), 2)).tolist():
        cv2.circle(light, point, int(rng.integers(1, 4)), (2 ** rng.uniform(-0.5, 5),), -1)
    layers = [Layer(light, np.ones_like(light), np.zeros_like(light))]
    steps = 2 ** rng.uniform(1, 4 if count < 3 else 3, count - 1)
    radii = np.cumsum([rng.uniform(1, 16), *steps]).tolist()
    frames = np.array([defocus.render(layers, radius, 1)[..., 0] for radius in radii])
    regret = np.ones_like(frames)
    regret[0] = 0
    return Scene(frames, frames[0], np.zeros((side, side), int), regret)


def cut_out(photographs: Photographs, side: int, count: int, rng: np.random.Generator) -> Scene:
    """One photograph, sharp on either side of an outline in turn, with no spread across it."""
    grey, mask = cv2.split(parts.view(photographs, side, rng))
    inside = parts.outline(mask, rng)[..., 0] > 0.5
    truth, sigma = grey.astype(np.float32) / 255, 2 ** rng.uniform(-0.3, 2.2)
    ends = rng.permutation(count)[:2]
    away = [abs(np.arange(count) - end) for end in ends]
    copies = [parts.blurred(truth, sigma * n) if n else truth for n in range(np.max(away) + 1)]
    frames = np.array([np.where(inside, copies[a], copies[b]) for a, b in zip(*away, strict=True)])
    best = np.where(inside, ends[0], ends[1])
    return Scene(frames, truth, best, 1 - parts.masks(best, count))


def _grounds(
    photographs: Photographs, side: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Smooth backgrounds, drawn afresh for each frame or drifting across it."""
    if rng.random() < 0.5:
        sigma, contrast = 2 ** rng.uniform(3.3, 6), 2 ** rng.uniform(-5, -2)
        tones = [contrast * parts.blotches(side, sigma, rng) for _ in range(count)]
        return np.clip(np.array(tones) + np.float32(rng.uniform(0.15, 0.75)), 0, 1)
    wide = parts.view(photographs, 2 * side, rng)[..., 0] / np.float32(255)
    wide = np.clip(0.4 + rng.uniform(1, 3) * (wide - wide.mean()), 0.02, 0.95)
    wide = np.clip(parts.blurred(wide, 2 ** rng.uniform(3, 4.7)), 0, 1)
    corners = rng.integers(int(side * 2 ** rng.uniform(-2.5, 0)), size=(count, 2))
    return np.array([wide[top : top + side, left : left + side] for top, left in corners])


def changing(photographs: Photographs, side: int, count: int, rng: np.random.Generator) -> Scene:
    """A subject before a smooth background that differs between frames, as leaves in wind do.

    The right background is their mean, which the subject's own frame fades into.
    """
    grey, mask = cv2.split(parts.view(photographs, side, rng))
    light, alpha = parts.surface(grey, rng), parts.outline(mask, rng)
    alpha *= defocus.ramp(alpha.shape, rng.uniform(-0.45, 0.6), 1, rng) < 0
    subject = Layer(light, alpha, defocus.ramp(alpha.shape, 0.5, rng.uniform(0, 1), rng))
    aperture, focuses = 2 ** rng.uniform(1, 3.5), _focuses(count, 0.2, 0.8, rng).tolist()
    radii = np.array([aperture * abs(subject.depth[..., 0] - x) for x in focuses], np.float32)

    def shot(ground: np.ndarray, focus: float, aperture: float) -> np.ndarray:
        seen = defocus.spread(subject, focus, aperture)
        picture = ground**defocus.GAMMA * (1 - seen[..., 1]) + seen[..., 0]
        return np.clip(picture, 0, 1) ** (1 / defocus.GAMMA)

    grounds = _grounds(photographs, side, count, rng)
    frames = np.array([shot(x, at, aperture) for x, at in zip(grounds, focuses, strict=True)])
    distance = cv2.distanceTransform(np.uint8(alpha[..., 0] < 0.5), cv2.DIST_L2, 5)
    near = parts.blurred(np.clip(1.15 - distance / 40, 0, 1), 4)
    shares = np.array([parts.blurred(x, 8) for x in parts.masks(radii.argmin(0), count)])
    ground = np.clip((grounds * (near * shares + (1 - near) / count)).sum(0), 0, 1)
    scene = _by_blur(frames, shot(ground, 0, 0), radii)
    return scene._replace(
        regret=scene.regret * (distance < 3), calm=(distance > 40).astype(np.float32)
    )
