"""FusionGAN: Ma, Yu, Liang, Li and Jiang, Information Fusion 48, 2019.

A generator keeps the infrared intensities and the visible gradients. A discriminator takes the
visible image for real.

The authors put a spectral norm on every kernel. Batch norm undoes it on all but each network's
last, where a unit norm does the same. They fuse with the kernels as stored, without that norm. The
last kernel starts at 0.001 and nothing makes it grow, so its tanh is then as good as linear, and
only the stretch gives the result its contrast. That is `--linear`.
"""

import functools

import keras
from keras import layers, ops

from common.training import game
from common.training.operators import laplacian, least_squares
from common.training.task import Batch, Task, Tensor
from experiments.baselines.layers import Terms, image, mirrored, squared
from experiments.baselines.settings import Settings
from experiments.baselines.tasks import infrared_task
from mjgan.paper.losses import BETWEEN_LABELS
from mjgan.paper.networks import Norm

MARGIN = 6  # What the unpadded convolutions take from each side.
CONTENT_WEIGHT = 100


def branch(x: Tensor) -> Tensor:
    for width, size in ((256, 5), (128, 5), (64, 3), (32, 3)):
        x = layers.Conv2D(width, size, use_bias=False)(x)
        x = layers.LeakyReLU(0.2)(Norm(per_image=True)(x))
    return x


def with_head(ir: Tensor, visible: Tensor, features: Tensor, s: Settings) -> keras.Model:
    """Adds the last layer. The whole takes images of any size, and its `core` takes patches."""
    unit = keras.constraints.UnitNorm(axis=2)
    head = layers.Conv2D(1, 1, kernel_constraint=unit, dtype="float32")
    core = keras.Model([ir, visible], head(features), name="core")
    sources = [image(1, "ir"), image(1, "visible")]
    fused = core([mirrored(x, MARGIN) for x in sources])
    return keras.Model(sources, fused if s.linear else ops.tanh(fused))


def on_patches(network: keras.Model, batch: Batch) -> Tensor:
    return ops.tanh(network.get_layer("core")([batch["ir"], batch["visible"]], training=True))


def generator(s: Settings) -> keras.Model:
    ir, visible = image(), image()
    return with_head(ir, visible, branch(ops.concatenate([ir, visible], -1)), s)


def discriminator(s: Settings, classes: int) -> keras.Model:
    side = s.patch_size - 2 * MARGIN
    x = patch = keras.Input((side, side, 1))
    for width in (32, 64, 128, 256):
        x = layers.Conv2D(width, 3, 2)(x)
        x = layers.LeakyReLU(0.2)(Norm()(x) if width > 32 else x)
    head = layers.Dense(classes, kernel_constraint=keras.constraints.UnitNorm(), dtype="float32")
    return keras.Model(patch, head(layers.Flatten()(x)))


def centres(batch: Batch) -> list[Tensor]:
    return [batch[name][:, MARGIN:-MARGIN, MARGIN:-MARGIN] for name in ("ir", "visible")]


def task(s: Settings) -> Task:
    network, critic = generator(s), discriminator(s, 1)

    def loss(batch: Batch, fused: Tensor) -> Terms:
        ir, visible = centres(batch)
        content = squared(fused - ir) + 5 * squared(laplacian(fused - visible))
        adversarial = least_squares(critic(fused, training=True), batch["real"][:, :1])
        return {"content": CONTENT_WEIGHT * content, "adversarial": adversarial}

    def critic_loss(batch: Batch, fused: Tensor) -> Terms:
        real, fake = (critic(x, training=True) for x in (centres(batch)[1], fused))
        high, low = batch["real"][:, :1], batch["fake"][:, :1]
        return {
            "D": least_squares(real, high) + least_squares(fake, low),
            "D accuracy": game.accuracy(real, fake, BETWEEN_LABELS),
        }

    forward = functools.partial(on_patches, network)
    return infrared_task(s, network, forward, loss, [critic], critic_loss)
