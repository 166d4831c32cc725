"""Makes the training pairs look like other cameras and harder conditions."""

import cv2
import numpy as np

from common.training import patches


def _cloud(side: int, rng: np.random.Generator) -> np.ndarray:
    knots = rng.random((rng.integers(2, 6), rng.integers(2, 6)), np.float32)
    return np.clip(cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC), 0, 1)


def _other_camera(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.5))
    if rng.random() < 0.5:
        gain = 2 ** rng.uniform(-0.8, 0.5)
        image = image ** (2 ** rng.uniform(-0.6, 0.6)) * gain + rng.random() * max(1 - gain, 0) / 2
    return image


def _smoke_and_glare(visible: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = len(visible)
    if rng.random() < 0.1:
        veil = np.clip(2 * _cloud(side, rng) - 0.5, 0, 1)
        visible = visible + veil * (rng.uniform(0.4, 0.95) - visible)
    if rng.random() < 0.15:
        rows, columns = (np.arange(side, dtype=np.float32) - rng.uniform(0, side) for _ in "yx")
        distance = np.add.outer(rows**2, columns**2) / rng.uniform(12, 50) ** 2
        visible = visible + rng.uniform(0.8, 2.5) / (1 + distance) ** 1.5
    return visible


def augmented(pair: np.ndarray, side: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Infrared and visible as the loss sees them, then as the model does, with any added noise."""
    reach = min(round(side * 2 ** rng.uniform(-0.1, 0.9)), *pair.shape[:2])
    crop = cv2.resize(patches.window(pair, reach, rng), (side, side), interpolation=cv2.INTER_CUBIC)
    ir, visible = np.moveaxis(crop[:, :: rng.choice([-1, 1])], -1, 0).astype(np.float32, "C") / 255
    clean = [_other_camera(ir, rng), _smoke_and_glare(_other_camera(visible, rng), rng)]
    clean = [np.clip(image, 0, 1) for image in clean]
    seen = [
        np.clip(image + rng.uniform(0, 0.025) * rng.standard_normal(image.shape, np.float32), 0, 1)
        if rng.random() < 0.15
        else image
        for image in clean
    ]
    return clean + seen
