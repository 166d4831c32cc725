"""How the focus `plus` network trains: on generated pairs and stacks, to choose the right frame."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from keras import ops

from common import metrics, pixels
from common.data import datasets
from common.errors import FusionError
from common.training import blocks, patches
from common.training.task import Batch, Phase, Task, Tensor, Validation
from msgan import photographs
from msgan.plus import examples, features
from msgan.plus.examples import GROUPS, Example
from msgan.plus.network import generator
from msgan.settings import Settings

EXAMPLES_PER_PHOTOGRAPH = 15
VALIDATION_EXAMPLES = 48
CHOICE = 3.5, 2.5  # The weight of choosing the right frame, in a pair and in a stack.
COLOUR_NOISE = 1.5  # In squared 8-bit levels: noise that grey hides, and that a stack can average.
_WORTH_PROCESSES = 500  # Fewer examples are rendered as they are wanted.


def _stacked(chosen: Sequence[Example], turns: np.ndarray) -> Batch:
    return {name: np.stack([x[name] for x in chosen]) for name in chosen[0]} | {"turns": turns}


def _turned(batch: Batch, name: str) -> Tensor:
    """Floats, with each example in one of its eight flips and turns."""
    planes = ops.cast(batch[name], "float32")
    last = len(planes.shape) - 1
    for index, axis in enumerate((last, last - 1, None)):
        other = ops.swapaxes(planes, last, last - 1) if axis is None else ops.flip(planes, axis)
        is_turned = ops.reshape(batch["turns"][:, index], (-1, *[1] * last)) > 0.5
        planes = ops.where(is_turned, other, planes)
    return planes


def _resized(planes: Tensor, like: Tensor) -> Tensor:
    """`blocks.resize`, for examples x frames x H x W."""
    flat = blocks.resize(ops.reshape(planes, (-1, *planes.shape[2:])), like[:, 0])
    return ops.reshape(flat, (-1, planes.shape[1], *like.shape[2:]))


def _for_each_frame(planes: Tensor) -> Tensor:
    """From a plane for each scene."""
    counts = [x.stop - x.start for x in GROUPS]
    return ops.take(planes, np.repeat(np.arange(len(GROUPS)), counts), axis=1)


def _scores(batch: Batch, outputs: Tensor, frames: Tensor) -> Tensor:
    """Each pixel's score, as `inference.Scores` computes it."""
    score = _resized(outputs[:, :, 0], frames)
    if "mean" not in batch:
        return score
    away = frames - _for_each_frame(_resized(_turned(batch, "mean"), frames))
    reach = _for_each_frame(_turned(batch, "reach"))
    far, bright = (_resized(outputs[:, :, index] / reach, frames) for index in (1, 2))
    return score + far * ops.abs(away) + bright * away


def _fused(batch: Batch, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Each scene's result, and the mean share of a frame's noise power that is left in it."""
    frames = _turned(batch, "frames")
    scores = _scores(batch, outputs, frames) + ops.log(batch["repeats"])[..., None, None]
    weights = [ops.softmax(scores[:, x], 1) for x in GROUPS]
    fused = [ops.sum(own * frames[:, x], 1) for own, x in zip(weights, GROUPS, strict=True)]
    left = [ops.mean(ops.sum(own * own, 1), (1, 2)) for own in weights]
    return ops.stack(fused, 1), ops.stack(left, 1)


def loss(batch: Batch, outputs: Tensor) -> dict[str, Tensor]:
    """Error in the picture settles edges, and choice of frame settles flat areas.

    `calm` evens the scores out in a background that changes. `level` keeps the best near zero.
    """
    fused, noise = _fused(batch, outputs)
    error = ops.mean(ops.square(fused - _turned(batch, "truth")), (2, 3))
    error += noise * np.array([0, COLOUR_NOISE], np.float32)
    best, cost, calm = (_turned(batch, name) / 255 for name in ("best", "cost", "calm"))
    score = _resized(outputs[:, :, 0], best)
    right = ops.stack([ops.sum((best * score)[:, x], 1) for x in GROUPS], 1)
    wrong = cost * ops.softplus(score - _for_each_frame(right))
    top = ops.stack([ops.max(score[:, x], 1) for x in GROUPS], 1)
    return {
        "picture": 0.5 * ops.mean(ops.log(error + 1)),
        "choice": sum(w * ops.mean(wrong[:, x]) for w, x in zip(CHOICE, GROUPS, strict=True)),
        "calm": ops.mean(calm * _resized(ops.sum(ops.abs(outputs), 2), calm)),
        "level": 0.01 * ops.mean(ops.sqrt(1 + ops.square(top)) - 1),
    }


def _validation(held: Batch, outputs: Tensor) -> Validation:
    terms = {name: float(value) for name, value in loss(held, outputs).items()}
    fused = np.array([pixels.rescale(x, 1, np.uint8) for x in np.asarray(_fused(held, outputs)[0])])
    pairs = zip(held["frames"], fused, strict=True)
    scores = metrics.mean([metrics.score(x[0], x[1], f[0], "Q_MI,Q_G,Qabf") for x, f in pairs])
    rows = [
        x[:8, index]
        for scene, group in enumerate(GROUPS)
        for x, index in ((held["frames"], group.start), (fused, scene), (held["truth"], scene))
    ]
    picture = np.vstack([np.hstack(list(row)) for row in rows])
    return Validation(-sum(terms.values()), terms | scores, picture)


def task(s: Settings) -> Task:
    if s.patch_size % features.MULTIPLE:
        raise FusionError(f"--patch_size={s.patch_size}: must be a multiple of {features.MULTIPLE}")
    splits = datasets.train_and_validation(s.data, photographs.ROLES, s.validation_scenes)
    train, held = (
        [np.dstack([features.brightness(x) for x in photographs.photograph(y)]) for y in split]
        for split in splits
    )
    count = s.scenes or EXAMPLES_PER_PHOTOGRAPH * len(train)
    steps_per_epoch = math.ceil(count / s.batch_size)
    steps = s.total_steps(steps_per_epoch)
    make = functools.partial(examples.example, train, s.patch_size, s.context, s.seed, 1)
    # Rendering a batch takes longer than a step, so it is done once.
    is_long = count >= _WORTH_PROCESSES and steps >= steps_per_epoch and not s.dry_run
    example = examples.rendered(make, count).__getitem__ if is_long else functools.cache(make)
    network = generator(s)

    def batch(step: int) -> Batch:
        turns = np.random.default_rng([s.seed, step]).random((s.batch_size, 3), np.float32)
        chosen = patches.draw(s.seed, step, s.batch_size, count)
        cut = _stacked([example(index) for index in chosen], turns)
        # Bytes reach a GPU four times as fast, but TensorFlow's engine takes only floats.
        return cut if s.backend == "jax" else {k: x.astype(np.float32) for k, x in cut.items()}

    def forward(batch: Batch) -> Tensor:
        """Examples x frames x the network's channels x H x W."""
        given = [_turned(batch, x.name) / examples.STEPS for x in network.inputs]
        given = [ops.reshape(x, (-1, *x.shape[2:])) for x in given]
        found = network(given if s.context else given[0])
        return ops.reshape(found, (-1, GROUPS[-1].stop, *found.shape[1:]))

    held_batch = _stacked(
        [examples.example(held, s.patch_size, s.context, n) for n in range(VALIDATION_EXAMPLES)],
        np.zeros((VALIDATION_EXAMPLES, 3), np.float32),
    )
    return Task(
        generator=network,
        phases=[Phase("training", steps, forward, loss)],
        batch=batch,
        validate=lambda: _validation(held_batch, forward(held_batch)),
        steps_per_epoch=steps_per_epoch,
        data={"sets": s.data, "training_photographs": len(train), "scenes": count},
    )
