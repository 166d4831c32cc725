"""Dualbranch: Fu and Wu, International Conference on Pattern Recognition, 2020.

An autoencoder has a dense branch for detail and a strided one for meaning. Each channel of the two
sources' features is mixed by its share of their means.
"""

import keras
import numpy as np
from keras import ops

from common.training import blocks
from common.training.task import Batch, Task, Tensor
from experiments.baselines.layers import Terms, conv, dense_block, image, squared
from experiments.baselines.settings import Settings
from experiments.baselines.tasks import infrared_task


def bend(x: Tensor) -> Tensor:
    return (ops.softplus(2 * x) - float(np.log(2))) / 2


def generator(s: Settings) -> keras.Model:
    grey = image()
    meaning = stem = conv((grey + 1) / 2, 32, 3, bend)
    detail = dense_block(conv(stem, 16, 3, bend), bend)
    for width in (64, 128, 64):
        meaning = conv(meaning, width, 3, bend, stride=2)
    features = ops.concatenate([detail, blocks.enlarge(meaning, 8)], -1)
    encoder = keras.Model(grey, features, name="encoder")
    x = code = image(128)
    for width in (64, 32, 16):
        x = conv(x, width, 3, bend)
    decoder = keras.Model(code, 2 * conv(x, 1) - 1, name="decoder")

    ir, visible = image(1, "ir"), image(1, "visible")
    a, b = ops.split(encoder(ops.concatenate([ir, visible])), 2)
    mean_a, mean_b = (ops.abs(ops.mean(x, (1, 2), keepdims=True)) + 1e-6 for x in (a, b))
    return keras.Model([ir, visible], decoder((mean_a * a + mean_b * b) / (mean_a + mean_b)))


def laplacian(x: Tensor) -> Tensor:
    """With eight neighbours."""
    return 9 * (blocks.local_mean(x[..., 0], np.full(3, 1 / 3)) - x[:, 1:-1, 1:-1, 0])


def task(s: Settings) -> Task:
    network = generator(s)

    def error(batch: Batch, training: bool = True) -> Tensor:
        both = ops.concatenate([batch["ir"], batch["visible"]])
        return (network.get_layer("decoder")(network.get_layer("encoder")(both)) - both) / 2

    def loss(batch: Batch, error: Tensor) -> Terms:
        return {"pixels": squared(error), "gradients": squared(laplacian(error))}

    return infrared_task(s, network, error, loss)
