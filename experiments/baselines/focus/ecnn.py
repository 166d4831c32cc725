"""ECNN: Amin-Naji, Aghagolzadeh and Ezoji, Information Fusion 51, 2019.

Three branches see a 32-pixel window as grey and as two gradients, and a classifier says which
source is the sharper there. Windows four pixels apart vote on every pixel that they cover.

The authors run the network on each window. Here the windows share its convolutions, which is a
hundred times less work.
"""

import dataclasses

import cv2
import keras
import numpy as np
from keras import layers, ops

from common.training.operators import sobel
from common.training.task import Batch, Task, Tensor
from experiments.baselines.layers import Terms, image, mirrored
from experiments.baselines.settings import Settings
from experiments.baselines.tasks import focus_task

WINDOW, STRIDE = 32, 4
BLUR_SIGMA, BLUR_SIDES = 9, (9, 11, 13, 15)


def _block(x: Tensor, width: int) -> Tensor:
    x = layers.Conv2D(width, 3, padding="same")(x)
    return layers.LeakyReLU(0.1)(layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(x))


def _branch(x: Tensor) -> Tensor:
    x = layers.MaxPooling2D()(_block(_block(x, 64), 128))
    return layers.MaxPooling2D()(_block(x, 128))


def classifier() -> keras.Model:
    """Each window's logit that the first source is the sharper, for both orders of the sources."""
    a, b = image(3), image(3)
    colour = (ops.concatenate([a, b]) + 1) / 2
    grey = 0.299 * colour[..., :1] + 0.587 * colour[..., 1:2] + 0.114 * colour[..., 2:]
    slopes = ops.split((ops.clip(sobel(mirrored(grey, 1)), 0, 1) - 0.055) / 0.09, 2, -1)
    paths = _branch((grey - 0.45) / 0.1), ops.concatenate([_branch(x) for x in slopes], -1)
    # A pool at stride 1, then a dilated kernel, is a pool and a dense layer at every offset.
    pooled = layers.MaxPooling2D(2, 1)(ops.concatenate([_block(x, 256) for x in paths], -1))
    first, second = ops.split(pooled, 2)
    dense = layers.Conv2D(1, 4, dilation_rate=2, kernel_initializer="zeros", dtype="float32")
    logits = [dense(ops.concatenate(order, -1)) for order in ([first, second], [second, first])]
    return keras.Model([a, b], logits, name="classifier")


def generator(s: Settings) -> keras.Model:
    a, b = image(3, "a"), image(3, "b")
    forward, backward = classifier()([a, b])
    cells = WINDOW // STRIDE
    votes = layers.ZeroPadding2D(cells - 1)(ops.sign(forward) - ops.sign(backward))
    tally = layers.UpSampling2D(STRIDE)(layers.AveragePooling2D(cells, 1)(votes))
    return keras.Model([a, b], b + ops.cast(tally >= 0, "float32") * (a - b))


def task(s: Settings) -> Task:
    network = generator(s)

    def forward(batch: Batch) -> list[Tensor]:
        return network.get_layer("classifier")([batch["sharp"], batch["blurred"]], training=True)

    def loss(batch: Batch, logits: list[Tensor]) -> Terms:
        return {"class": ops.mean(ops.softplus(-logits[0]) + ops.softplus(logits[1])) / 2}

    on_pairs = focus_task(s, network, forward, loss)

    def batch(step: int) -> Batch:
        sharp = on_pairs.batch(step)["truth"]
        sides = np.resize(BLUR_SIDES, len(sharp)).tolist()
        blurred = [
            cv2.GaussianBlur(x, (n, n), BLUR_SIGMA) for x, n in zip(sharp, sides, strict=True)
        ]
        return {"sharp": sharp, "blurred": np.stack(blurred)}

    return dataclasses.replace(on_pairs, batch=batch)
