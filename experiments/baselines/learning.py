"""The layers and training tasks that the learned baselines share."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

import mjgan.data
import msgan.data
from common import patches
from common.training.task import Batch, Loss, Phase, Task, Tensor, Validation
from experiments.baselines.settings import Settings

Terms = dict[str, Tensor]
SOFTEN, GRAIN = 1.0, 1.5  # As for our MsGAN, so that its data give it no lead.


def image(channels: int = 1, name: str | None = None) -> Tensor:
    return keras.Input((None, None, channels), name=name)


def mirrored(x: Tensor, margin: int) -> Tensor:
    return ops.pad(x, [(0, 0), (margin, margin), (margin, margin), (0, 0)], mode="reflect")


def conv(x: Tensor, width: int, size: int = 3, activation: Any = None, stride: int = 1) -> Tensor:
    return layers.Conv2D(width, size, stride, activation=activation)(mirrored(x, size // 2))


def dense_block(x: Tensor, activation: Any) -> Tensor:
    """Three layers of 16 channels, each of which sees all before it."""
    for _ in range(3):
        x = ops.concatenate([x, conv(x, 16, 3, activation)], -1)
    return x


def squared(x: Tensor) -> Tensor:
    return ops.mean(ops.square(x))


def infrared_task(
    s: Settings,
    network: keras.Model,
    forward: Callable[..., Any],
    loss: Loss,
    critics: Sequence[keras.Model] = (),
    critic_loss: Loss | None = None,
) -> Task:
    """Trains on patches of registered pairs.

    A GAN's loss says nothing of its results, so the best weights are those that fuse best, as for
    MJ-GAN. An autoencoder's are those with the least loss.
    """
    pairs, _, held, record = mjgan.data.load(s)
    grid = patches.Patches(pairs, s.patch_size, s.patch_stride)
    crops = patches.signed(np.stack([patches.window(pair, 256) for pair in held]))
    held_batch = {"ir": crops[..., :1], "visible": crops[..., 1:]}

    def twice(sources: list[np.ndarray]) -> Tensor:
        """oneDNN is very slow on a batch of one, and CSF convolves where no layer can pad it."""
        return network([np.repeat(source, 2, 0) for source in sources])

    def validate() -> Validation:
        fused = mjgan.data.validate(held, 256, functools.partial(mjgan.data.painted, twice, True))
        if critics:
            return fused
        total = float(sum(loss(held_batch, forward(held_batch, training=False)).values()))
        return Validation(-total, fused.scores | {"loss": total}, fused.picture)

    steps_per_epoch = max(len(grid) // s.batch_size, 1)
    return Task(
        generator=network,
        critics=critics,
        phases=[Phase("training", s.total_steps(steps_per_epoch), forward, loss, critic_loss)],
        batch=functools.partial(mjgan.data.gan_batch, grid, s),
        validate=validate,
        steps_per_epoch=steps_per_epoch,
        data=record | {"patches": len(grid)},
    )


def focus_task(
    s: Settings, network: keras.Model, forward: Callable[[Batch], Any], loss: Loss
) -> Task:
    """Trains on MsGAN's synthetic pairs, and keeps the weights that come nearest to the truth."""
    pairs = msgan.data.Pairs(s, SOFTEN, GRAIN)
    return Task(
        generator=network,
        phases=[Phase("training", s.total_steps(pairs.steps_per_epoch), forward, loss)],
        batch=pairs.batch,
        validate=lambda: pairs.validate(network),
        steps_per_epoch=pairs.steps_per_epoch,
        data=pairs.record,
    )
