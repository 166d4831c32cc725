"""Draws a scene of any kind, and adds what a real camera and its owner would."""

import cv2
import numpy as np

from msgan import defocus
from msgan.plus.scenes import lens, microscope, parts
from msgan.plus.scenes.parts import Photographs, Scene

# Each kind's share of the pairs, and of the longer stacks.
KINDS = {
    lens.layered: (0.62, 0.52),
    lens.cut_out: (0.24, 0.02),
    lens.never_sharp: (0.06, 0.06),
    lens.changing: (0.04, 0.1),
    microscope.fluorescent: (0.03, 0.26),
    microscope.bright_field: (0.01, 0.04),
}


def _unsteady(scene: Scene, rng: np.random.Generator) -> Scene:
    """The light flickers and the frames are a little out of line. The truth follows its frame."""
    flicker = rng.choice([0, 0.02, 0.1], p=[0.45, 0.35, 0.2])
    shake = 0 if scene.calm is not None else rng.choice([0, 1, 3], p=[0.72, 0.2, 0.08])
    frames, truth = [], np.zeros_like(scene.truth)
    for frame, is_best in zip(
        scene.frames, parts.masks(scene.best, len(scene.frames)), strict=True
    ):
        gain = np.float32(1 + rng.uniform(-flicker, flicker))
        matrix = np.column_stack([np.eye(2), rng.integers(-shake, shake + 1, 2)])
        frame, own = (
            gain * cv2.warpAffine(x, matrix, x.shape, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
            for x in (frame, scene.truth)
        )
        frames.append(np.minimum(frame, 1))
        truth += np.minimum(own, 1) * parts.blurred(is_best, 1)
    return scene._replace(
        frames=np.array(frames), truth=truth if scene.calm is None else scene.truth
    )


def _spoiled(scene: Scene, rng: np.random.Generator) -> Scene:
    """Adds a frame that must not show: a misfire, or one that is black, white, flat or blurred."""
    usual = scene.frames[rng.integers(len(scene.frames))]
    odd = [
        usual * 2 ** rng.uniform(-6, -2),
        usual * 0,
        usual * 0 + rng.choice([1, 1.2, rng.random()]),
        parts.blurred(usual, 2 ** rng.uniform(3, 5.5)),
    ][rng.choice(3 if scene.calm is not None else 4)]
    return scene._replace(
        frames=np.concatenate([scene.frames, np.float32(odd[None])]),
        regret=np.concatenate([scene.regret, np.ones_like(scene.regret[:1])]),
    )


def _by_what_shows(scene: Scene, always: float) -> Scene:
    """A wrong choice costs more where it shows. Where it does not, a mean has the least noise."""
    shows = 255 * np.abs(scene.frames - parts.chosen(scene.frames, scene.best))
    around = np.array([parts.blurred(x, 6) for x in shows])
    weight = np.clip(0.4 * around - 0.2, always, 0.7) + np.minimum(shows / 21, 2)
    return scene._replace(regret=scene.regret * weight / 2.7)


def _photographed(scene: Scene, rng: np.random.Generator) -> Scene:
    noise = rng.choice([0, 1, 1]) * 2 ** rng.uniform(-2.5, 2)
    quality = int(rng.choice([100, int(rng.integers(70, 100))]))
    # A camera's tone curve squeezes the noise out of highlights, so grain is no sign of focus.
    squeeze = int(rng.choice([0, 1]))
    frames = [
        defocus.photographed(255 * x, noise * (1 - squeeze * np.minimum(x, 1) ** 3), quality, rng)
        for x in scene.frames
    ]
    return scene._replace(frames=np.array(frames), truth=255 * scene.truth)


def _counted(scene: Scene, rng: np.random.Generator) -> Scene:
    """Photon noise and a detector's offset. Some detectors saturate."""
    photons, peak = 2 ** rng.uniform(2.5, 13), 2 ** rng.uniform(6, 8.3)
    offset = rng.choice([0, rng.uniform(0, 12), rng.uniform(0, 110)])
    light = rng.poisson(photons * (np.maximum(scene.frames, 0) + 2 ** rng.uniform(-10, -4)))
    noise = rng.choice([0, 1]) * peak * 2 ** rng.uniform(-8, -3.3)
    counts = (light * (peak / photons) + offset).astype(np.float32)
    frames = defocus.photographed(counts, noise, 100, rng)
    floor = float(light.mean() / photons - scene.frames.mean())
    return scene._replace(frames=frames, truth=peak * (scene.truth + floor) + offset)


def shoot(photographs: Photographs, side: int, count: int, rng: np.random.Generator) -> Scene:
    """A scene of `count` frames in 8 bits, with its truth on the same scale."""
    kind = list(KINDS)[rng.choice(len(KINDS), p=[x[count > 2] for x in KINDS.values()])]
    if kind is microscope.fluorescent:
        return _counted(_by_what_shows(kind(photographs, side, count, rng), 0.7), rng)
    is_spoiled = rng.random() < (0.2 if count > 2 else 0.03)
    scene = kind(photographs, side, max(count - is_spoiled, 2), rng)
    if rng.random() < 0.35:  # A lens that is soft even where it is focused.
        softness = 2 ** rng.uniform(-1.3, 1.3)
        *frames, truth = (parts.blurred(x, softness) for x in (*scene.frames, scene.truth))
        scene = scene._replace(frames=np.array(frames), truth=truth)
    if is_spoiled and count == 2:
        first = scene.frames[:1]
        scene = Scene(first, first[0], 0 * scene.best, 0 * first)
    scene = _unsteady(scene, rng)
    scene = _spoiled(scene, rng) if is_spoiled else scene
    # Of two frames, one is nearly always far better, so flat areas are kept in one piece.
    return _photographed(_by_what_shows(scene, 0.7 if count == 2 else 0.03), rng)
