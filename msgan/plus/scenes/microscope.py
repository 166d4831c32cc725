"""Scenes as a microscope shows them: a clear specimen, with parts at many depths."""

import cv2
import numpy as np

from msgan.plus.scenes import parts
from msgan.plus.scenes.parts import Photographs, Scene


def _part(photographs: Photographs, side: int, kind: int, rng: np.random.Generator) -> np.ndarray:
    """What lies at one depth: beads, nuclei, filaments, or a piece of tissue."""
    grey, mask = cv2.split(parts.view(photographs, side, rng))
    texture, drawn = grey / np.float32(255), np.zeros((side, side), np.float32)
    if kind == 3:
        return texture ** rng.uniform(1, 3) * parts.outline(mask, rng)[..., 0]
    centres = rng.integers(side, size=(int(2 ** rng.uniform(0, 5.5 if kind == 0 else 4.2)), 2))
    for centre in centres.tolist():
        strength = (2 ** rng.uniform(-2.5, 0),)
        if kind == 2:
            path = centre + np.cumsum(np.cumsum(rng.normal(0, 2, (10, 2)), 0), 0)
            cv2.polylines(drawn, [path.astype(np.int32)], False, strength, int(rng.integers(1, 8)))
        else:
            axes = (
                2 ** rng.uniform(2, 4.6) * rng.uniform(0.7, 1, 2)
                if kind
                else [rng.integers(1, 5)] * 2
            )
            cv2.ellipse(
                drawn, centre, np.array(axes, np.int32), rng.uniform(0, 180), 0, 360, strength, -1
            )
    return drawn * (1 - rng.uniform(0, 0.9) * texture)


def _specimen(
    photographs: Photographs, side: int, count: int, thickness: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The planes, and every part in focus. A part fades over `thickness` planes either way."""
    kind, softness = int(rng.integers(4)), 2 ** rng.uniform(-0.8, 2)
    spread = 2 ** rng.uniform(-2, 2) if thickness < 3 else 2 ** rng.uniform(0.3, 3)
    planes, sharp = np.zeros((count, side, side), np.float32), np.zeros((side, side), np.float32)
    first, last = (
        np.sort(rng.uniform(-0.4, count - 0.6, 2)) if rng.random() < 0.4 else (0, count - 1)
    )
    for _ in range(rng.integers(1, 4 if kind == 3 else 8)):
        part = _part(photographs, side, kind if rng.random() < 0.8 else int(rng.integers(3)), rng)
        depth = rng.uniform(first, last)
        slant = np.float32(rng.choice([0, 1]) * rng.uniform(0, 0.4) * count)
        lean = slant * parts.blotches(side, side / 3, rng) if thickness < 3 else 0
        part *= 2 ** rng.uniform(-1.5, 0)
        sharp += parts.blurred(part, softness)
        for index, plane in enumerate(planes):
            away = abs(index - depth)
            seen = parts.blurred(part, softness + spread * max(away - 0.3, 0))
            plane += seen * np.exp(-(((index - depth - lean) / thickness) ** 2) / 2)
    top = max(float(planes.max()), 1e-6)
    return planes / top, sharp / top


def _by_error(frames: np.ndarray, truth: np.ndarray) -> Scene:
    errors = np.sqrt(parts.errors(frames, truth))
    least = errors.min(0)
    floor = 0.01 * np.ptp(truth) + 1e-4
    return Scene(frames, truth, errors.argmin(0), (errors - least) / (errors + least + floor))


def fluorescent(photographs: Photographs, side: int, count: int, rng: np.random.Generator) -> Scene:
    """Optical sections, dark away from the specimen; or widefield planes, which blur it instead."""
    is_confocal = rng.random() < 0.75
    thickness = 2 ** (rng.uniform(-1.3, 1) if is_confocal else rng.uniform(1.6, 4))
    planes, sharp = _specimen(photographs, side, count, thickness, rng)
    # The medium glows too, and more in some planes than in others.
    glow = rng.choice([0, 1]) * 2 ** rng.uniform(-6, -2) * rng.uniform(0.2, 1, (count, 1, 1))
    haze = np.float32(glow) * np.maximum(1 + 0.4 * parts.blotches(side, side / 6, rng), 0)
    frames = planes + haze
    brightest = frames.max(0)
    # Blur around a part is left out, but nothing of the part itself.
    sharp = np.clip(1.5 * sharp + haze.max(0), frames.min(0), brightest)
    truth = brightest + np.float32(0.1 if is_confocal else 0.8) * (sharp - brightest)
    top = brightest.max() + 1e-6
    return _by_error(frames / top, truth / top)


def bright_field(
    photographs: Photographs, side: int, count: int, rng: np.random.Generator
) -> Scene:
    """A specimen that darkens the light behind it, so that the brightest plane is the worst."""
    planes, sharp = _specimen(photographs, side, count, np.inf, rng)
    lamp, density = np.float32(rng.uniform(0.5, 1)), np.float32(2 ** rng.uniform(-1.5, 2))
    return _by_error(lamp * np.exp(-density * planes), lamp * np.exp(-density * sharp))
