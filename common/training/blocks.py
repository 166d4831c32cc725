"""Pieces that networks and losses share."""

import functools
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from keras import layers, ops

from common.training.task import Tensor


def every_layer(networks: Iterable[layers.Layer]) -> Iterator[layers.Layer]:
    for layer in networks:
        yield layer
        yield from every_layer(getattr(layer, "layers", ()))


def parameters(network: layers.Layer) -> int:
    return sum(int(np.prod(variable.shape)) for variable in network.trainable_variables)


def conv(x: Tensor, width: int, size: int = 3, stride: int = 1) -> Tensor:
    return layers.Conv2D(
        width, size, stride, padding="same", activation="relu", kernel_initializer="he_uniform"
    )(x)


def enlarge(x: Tensor, factor: int) -> Tensor:
    return layers.UpSampling2D(factor, interpolation="bilinear")(x)


def separable(planes: Tensor, rows: np.ndarray, columns: np.ndarray) -> Tensor:
    """A matrix along each axis of N x H x W: far faster than a convolution of one channel.

    A GPU must not round these products to TF32. A local variance is a small difference of two of
    them, and SSIM then divides by noise, which makes training diverge.
    """
    return ops.matmul(ops.matmul(rows, planes), columns.T)


def local_mean(planes: Tensor, taps: np.ndarray, stride: int = 1) -> Tensor:
    """Filters N x H x W wherever the window fits, at every `stride`-th position."""

    def band(side: int) -> np.ndarray:
        full = sum(tap * np.eye(side - len(taps) + 1, side, k) for k, tap in enumerate(taps))
        return np.asarray(full, np.float32)[::stride]

    return separable(planes, band(planes.shape[1]), band(planes.shape[2]))


@functools.cache
def _interpolation(old: int, new: int) -> np.ndarray:
    return cv2.resize(np.eye(old, dtype=np.float32), (old, new))


def resize(planes: Tensor, like: Tensor) -> Tensor:
    """`cv2.resize` on N x H x W, with gradients."""
    return separable(planes, *map(_interpolation, planes.shape[1:], like.shape[1:], strict=True))
