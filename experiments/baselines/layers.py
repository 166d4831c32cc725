"""The layers that the learned baselines share."""

from typing import Any

import keras
from keras import layers, ops

from common.training.task import Tensor

Terms = dict[str, Tensor]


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
