"""IFCNN: Zhang, Liu, Sun, Yan, Zhao and Zhang, Information Fusion 54, 2020.

Two layers see each source, their features' maximum is taken, and two more paint the result.
"""

import dataclasses
import functools

import keras
from keras import layers, ops

from common.training.task import Batch, Phase, Task, Tensor
from experiments.baselines.layers import Terms, conv, image, squared
from experiments.baselines.settings import Settings
from experiments.baselines.tasks import focus_task


def _block(x: Tensor) -> Tensor:
    return layers.ReLU()(layers.BatchNormalization(epsilon=1e-5)(conv(x, 64)))


def generator(s: Settings) -> keras.Model:
    a, b = image(3, "a"), image(3, "b")
    features = _block(conv(ops.concatenate([a, b]), 64, 7))
    return keras.Model([a, b], layers.Conv2D(3, 1)(_block(ops.maximum(*ops.split(features, 2)))))


def task(s: Settings) -> Task:
    network = generator(s)

    def forward(batch: Batch, training: bool = True) -> Tensor:
        return network([batch["a"], batch["b"]], training=training)

    def loss(batch: Batch, fused: Tensor) -> Terms:
        return {"pixels": squared(fused - batch["truth"])}

    # Each batch's statistics change the gain, so the grey levels only settle once they are fixed.
    on_pairs = focus_task(s, network, forward, loss)
    first, frozen = on_pairs.steps // 5, functools.partial(forward, training=False)
    phases = [
        Phase("training", first, forward, loss),
        Phase("refining", on_pairs.steps - first, frozen, loss),
    ]
    return dataclasses.replace(on_pairs, phases=phases)
