"""The focus `plus` model: our own, not the paper's.

It scores one frame's focus at each place, without seeing any other frame. A stack is the softmax
of those scores across its frames, so their number and order do not matter.
"""

import functools

import keras
import numpy as np
from keras import layers, ops
from tqdm import tqdm

from common import datasets, metrics, parallel, patches, pixels
from common.errors import FusionError
from common.training import blocks
from common.training.task import Batch, Phase, Task, Tensor, Validation
from msgan import examples, focus, synthetic
from msgan.settings import Settings

SCENES_PER_PHOTOGRAPH = 30
KEPT_SCENES = 12_000
VALIDATION_SCENES = 96


def generator(s: Settings) -> keras.Model:
    """A small U-Net from `focus.features` to scores of the same size, both channels-first."""
    features = keras.Input((focus.FEATURES, None, None), name="features")
    x = layers.Permute((2, 3, 1))(features)
    x = blocks.conv(x, s.width, 4, 2)
    skips = [x + blocks.conv(x, s.width)]
    for _ in range(3):
        x = blocks.conv(skips[-1], 2 * s.width, 2, 2)
        skips.append(x + blocks.conv(x, 2 * s.width))
    x = skips.pop()
    x = x + blocks.conv(x, 2 * s.width)
    for skip in reversed(skips):
        width = skip.shape[-1]
        x = skip + blocks.enlarge(layers.Conv2D(width, 1)(x), 2)
        x = x + blocks.conv(x, width)
    quarters = layers.Conv2D(4, 1, kernel_initializer="zeros", dtype="float32")(x)
    # The 2 x 2 mean cancels the chequer that unpacking four channels would leave.
    scores = layers.AveragePooling2D(2, 1, padding="same", dtype="float32")(
        ops.depth_to_space(4 * quarters, 2)
    )
    return keras.Model(
        features, layers.Permute((3, 1, 2), dtype="float32")(scores), name="generator"
    )


def _inputs(pairs: list[list[np.ndarray]], rng: np.random.Generator) -> dict[str, np.ndarray]:
    features = []
    for a, b, _, _ in pairs:
        # A patch is brighter or darker than the whole frame, whose mean sets the gain.
        gain = focus.gain(a) * 2 ** rng.uniform(-1.5, 1.5)
        features.append([focus.features(x, gain * rng.uniform(0.92, 1.08)) for x in (a, b)])
    planes = np.moveaxis(np.array(pairs, np.float32) / 255, 1, 0)
    named = dict(zip(("a", "b", "truth", "lead"), planes, strict=True))
    return named | {"features": np.array(features)}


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
    if s.patch_size % focus.MULTIPLE:
        raise FusionError(f"--patch_size={s.patch_size}: must be a multiple of {focus.MULTIPLE}")
    splits = datasets.train_and_validation(s.data, synthetic.ROLES, s.validation_scenes)
    train, held = (
        [np.dstack([focus.brightness(x) for x in synthetic.photograph(sample)]) for sample in split]
        for split in splits
    )
    count = SCENES_PER_PHOTOGRAPH * len(train)
    network = generator(s)

    @functools.lru_cache(maxsize=KEPT_SCENES)
    def scene(index: int) -> np.ndarray:
        return examples.scene(train, s.patch_size, np.random.default_rng([s.seed, index, 1]))

    def batch(step: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([s.seed, step])
        chosen = patches.draw(s.seed, step, s.batch_size, count)
        return _inputs([examples.exposed(scene(index), rng) for index in chosen], rng)

    def forward(batch: Batch) -> Tensor:
        both = ops.concatenate(ops.unstack(batch["features"], axis=1))
        first, second = ops.split(network(both)[:, 0], 2)
        return blocks.resize(first - second, batch["a"])

    rng = np.random.default_rng(0)
    pairs = [
        examples.exposed(examples.scene(held, 192, rng), rng) for _ in range(VALIDATION_SCENES)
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
        shares = patches.unsigned(np.tanh(np.asarray(preference) / 2))
        picture = np.hstack(
            [np.vstack([*row, x]) for row, x in zip(rows[:8], shares, strict=False)]
        )
        return Validation(-sum(terms.values()), terms | scores, picture)

    steps_per_epoch = -(-count // s.batch_size)
    steps = s.total_steps(steps_per_epoch)
    if count <= KEPT_SCENES and steps >= steps_per_epoch:
        # Rendering a batch takes longer than a step, so it is done once, on every core.
        list(tqdm(parallel.ahead(scene, range(count)), "Rendering", count, unit="scene", delay=2))
    return Task(
        generator=network,
        phases=[Phase("training", steps, forward, loss)],
        batch=batch,
        validate=validate,
        steps_per_epoch=steps_per_epoch,
        data={"sets": s.data, "training_photographs": len(train), "scenes": count},
    )
