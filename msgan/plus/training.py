"""How the focus `plus` network trains: on generated pairs, to choose the sharper frame."""

import functools
import math

import numpy as np
from keras import ops
from tqdm import tqdm

from common import metrics, parallel, pixels
from common.data import datasets
from common.errors import FusionError
from common.training import blocks, patches
from common.training.task import Batch, Phase, Task, Tensor, Validation
from msgan import photographs
from msgan.plus import features, training_scenes
from msgan.plus.network import generator
from msgan.settings import Settings

SCENES_PER_PHOTOGRAPH = 30
KEPT_SCENES = 12_000
VALIDATION_SCENES = 96


def _inputs(pairs: list[list[np.ndarray]], rng: np.random.Generator) -> dict[str, np.ndarray]:
    planes_by_pair = []
    for a, b, _, _ in pairs:
        # A patch is brighter or darker than the whole frame, whose mean sets the gain.
        gain = features.gain(a) * 2 ** rng.uniform(-1.5, 1.5)
        planes_by_pair.append(
            [features.of_frame(x, gain * rng.uniform(0.92, 1.08)) for x in (a, b)]
        )
    planes = np.moveaxis(np.array(pairs, np.float32) / 255, 1, 0)
    named = dict(zip(("a", "b", "truth", "lead"), planes, strict=True))
    return named | {"features": np.array(planes_by_pair)}


def _fused(batch: Batch, preference: Tensor) -> Tensor:
    return batch["b"] + ops.sigmoid(preference) * (batch["a"] - batch["b"])


def loss(batch: Batch, preference: Tensor) -> dict[str, Tensor]:
    """Error in the picture, which settles edges, and choice of frame, which settles flat areas."""
    error = ops.mean(ops.square(_fused(batch, preference) - batch["truth"]), (1, 2))
    lead = 2 * batch["lead"] - 1
    wrong = ops.minimum(2 * ops.abs(lead), 1) * ops.softplus(-ops.sign(lead) * preference)
    wrong *= 0.7 + ops.minimum(12 * ops.abs(batch["a"] - batch["b"]), 2)  # By how much it shows.
    return {"picture": 0.5 * ops.mean(ops.log(error * 255**2 + 1)), "choice": ops.mean(wrong)}


def task(s: Settings) -> Task:
    if s.patch_size % features.MULTIPLE:
        raise FusionError(f"--patch_size={s.patch_size}: must be a multiple of {features.MULTIPLE}")
    splits = datasets.train_and_validation(s.data, photographs.ROLES, s.validation_scenes)
    train, held = (
        [
            np.dstack([features.brightness(x) for x in photographs.photograph(sample)])
            for sample in split
        ]
        for split in splits
    )
    count = SCENES_PER_PHOTOGRAPH * len(train)
    network = generator(s)

    @functools.lru_cache(maxsize=KEPT_SCENES)
    def scene(index: int) -> np.ndarray:
        return training_scenes.scene(train, s.patch_size, np.random.default_rng([s.seed, index, 1]))

    def batch(step: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([s.seed, step])
        chosen = patches.draw(s.seed, step, s.batch_size, count)
        return _inputs(
            [training_scenes.add_camera_noise(scene(index), rng) for index in chosen], rng
        )

    def forward(batch: Batch) -> Tensor:
        both = ops.concatenate(ops.unstack(batch["features"], axis=1))
        first, second = ops.split(network(both)[:, 0], 2)
        return blocks.resize(first - second, batch["a"])

    rng = np.random.default_rng(0)
    pairs = [
        training_scenes.add_camera_noise(training_scenes.scene(held, 192, rng), rng)
        for _ in range(VALIDATION_SCENES)
    ]
    held_batch = _inputs(pairs, rng)

    def validate() -> Validation:
        preference = forward(held_batch)
        terms = {name: float(value) for name, value in loss(held_batch, preference).items()}
        fused = [
            pixels.rescale(x, 255, np.uint8) for x in np.asarray(_fused(held_batch, preference))
        ]
        rows = [
            [a, b, result, truth] for (a, b, truth, _), result in zip(pairs, fused, strict=True)
        ]
        scores = metrics.mean([metrics.score(a, b, f, "Q_MI,Q_G,Qabf") for a, b, f, _ in rows])
        shares = pixels.unsigned(np.tanh(np.asarray(preference) / 2))
        picture = np.hstack(
            [np.vstack([*row, x]) for row, x in zip(rows[:8], shares, strict=False)]
        )
        return Validation(-sum(terms.values()), terms | scores, picture)

    steps_per_epoch = math.ceil(count / s.batch_size)
    steps = s.total_steps(steps_per_epoch)
    if count <= KEPT_SCENES and steps >= steps_per_epoch:
        # Rendering a batch takes longer than a step, so it is done once, on every core.
        list(
            tqdm(
                parallel.ordered_map(scene, range(count)), "Rendering", count, unit="scene", delay=2
            )
        )
    return Task(
        generator=network,
        phases=[Phase("training", steps, forward, loss)],
        batch=batch,
        validate=validate,
        steps_per_epoch=steps_per_epoch,
        data={"sets": s.data, "training_photographs": len(train), "scenes": count},
    )
