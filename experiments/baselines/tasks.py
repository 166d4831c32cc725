"""How the learned baselines train and validate: one task for each job."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from common import pixels
from common.training import patches
from common.training.task import Batch, Loss, Phase, Task, Tensor, Validation
from experiments.baselines.settings import Settings
from mjgan import training_data
from msgan.paper import data

SOFTEN, GRAIN = 1.0, 1.5  # As for our MsGAN, so that its data give it no lead.


def infrared_task(
    s: Settings,
    network: keras.Model,
    forward: Callable[..., Any],
    loss: Loss,
    critics: Sequence[keras.Model] = (),
    critic_loss: Loss | None = None,
) -> Task:
    """Trains on patches of registered pairs.

    A GAN's loss says nothing of its results, so its best weights are those that fuse best.
    An autoencoder's are those with the least loss.
    """
    pairs, _, held, record = training_data.load(s)
    grid = patches.Patches(pairs, s.patch_size, s.patch_stride)
    crops = pixels.signed(np.stack([patches.window(pair, 256) for pair in held]))
    held_batch = {"ir": crops[..., :1], "visible": crops[..., 1:]}

    def twice(sources: list[np.ndarray]) -> Tensor:
        """oneDNN is very slow on a batch of one, and CSF convolves where no layer can pad it."""
        return network([np.repeat(source, 2, 0) for source in sources])

    def validate() -> Validation:
        fused = training_data.validate(
            held, 256, functools.partial(training_data.run_generator, twice, True)
        )
        if critics:
            return fused
        total = float(sum(loss(held_batch, forward(held_batch, training=False)).values()))
        return Validation(-total, fused.scores | {"loss": total}, fused.picture)

    steps_per_epoch = max(len(grid) // s.batch_size, 1)
    return Task(
        generator=network,
        critics=critics,
        phases=[Phase("training", s.total_steps(steps_per_epoch), forward, loss, critic_loss)],
        batch=functools.partial(training_data.gan_batch, grid, s),
        validate=validate,
        steps_per_epoch=steps_per_epoch,
        data=record | {"patches": len(grid)},
    )


def focus_task(
    s: Settings, network: keras.Model, forward: Callable[[Batch], Any], loss: Loss
) -> Task:
    """Trains on MsGAN's synthetic pairs, and keeps the weights that come nearest to the truth."""
    pairs = data.Pairs(s, SOFTEN, GRAIN)
    return Task(
        generator=network,
        phases=[Phase("training", s.total_steps(pairs.steps_per_epoch), forward, loss)],
        batch=pairs.batch,
        validate=lambda: pairs.validate(network),
        steps_per_epoch=pairs.steps_per_epoch,
        data=pairs.record,
    )
