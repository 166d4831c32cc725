"""The synthetic pairs that MsGAN trains and validates on (section 4.1)."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from common import metrics, pixels
from common.data import datasets
from common.training import patches
from common.training.settings import Settings
from common.training.task import Validation
from msgan import photographs
from msgan.paper import synthetic

VALIDATION_SIDE, VALIDATION_PAIRS = 192, 24


class Pairs:
    def __init__(
        self, s: Settings, soften: float, grain: float, resize: bool = False, multiple: int = 1
    ) -> None:
        train, held = datasets.train_and_validation(s.data, photographs.ROLES, s.validation_scenes)
        self.settings, self.pairs = s, synthetic.pairs(train, soften, grain)
        if resize:
            self.pairs = [cv2.resize(pair, (s.patch_size, s.patch_size)) for pair in self.pairs]
        held_pairs = synthetic.pairs(held[: VALIDATION_PAIRS * 2 // 3], soften, grain)
        side = math.ceil(VALIDATION_SIDE / multiple) * multiple
        self.crops = np.stack([patches.window(pair, side) for pair in held_pairs])
        self.steps_per_epoch = math.ceil(len(self.pairs) / s.batch_size)
        self.record = {
            "sets": s.data,
            "training_pairs": len(self.pairs),
            "validation_pairs": len(self.crops),
        }

    def batch(self, step: int) -> dict[str, np.ndarray]:
        """Two sources in either order, and their truth, flipped and turned, in [-1, 1]."""
        s, rng = self.settings, np.random.default_rng([self.settings.seed, step])
        chosen = patches.draw(s.seed, step, s.batch_size, len(self.pairs))
        cut = (patches.window(self.pairs[index], s.patch_size, rng) for index in chosen)
        a, b, truth = np.split(np.stack([patches.flip_and_turn(x, rng) for x in cut]), 3, -1)
        swap = rng.random((s.batch_size, 1, 1, 1)) < 0.5
        images = {"a": np.where(swap, b, a), "b": np.where(swap, a, b), "truth": truth}
        return {name: pixels.signed(image) for name, image in images.items()}

    def validate(self, network: Callable[..., Any]) -> Validation:
        a, b, truth = np.split(self.crops, 3, -1)
        fused = pixels.unsigned(np.asarray(network([pixels.signed(a), pixels.signed(b)])))
        names = ["Q_MI", "Q_G", "Q_CB", "PSNR"]
        rows = list(zip(a, b, fused, truth, strict=True))
        scores = metrics.mean([metrics.score(*row[:3], names, truth=row[3]) for row in rows])
        error = float(np.abs(fused.astype(float) - truth).mean())
        picture = np.hstack([np.vstack(row) for row in rows[:6]])
        return Validation(-error, scores | {"L1": error}, picture)
