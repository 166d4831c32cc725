"""GANMcC: Ma, Zhang, Shao, Liang and Xu, IEEE Trans. Instrumentation and Measurement 70, 2021.

Two of FusionGAN's branches see the sources two to one. The discriminator scores an image as
visible and as infrared, and the generator aims to be both.
"""

import functools

import keras
from keras import ops

from common.training import game
from common.training.operators import laplacian, least_squares
from common.training.task import Batch, Task, Tensor
from experiments.baselines.infrared import fusiongan
from experiments.baselines.layers import Terms, image, squared
from experiments.baselines.settings import Settings
from experiments.baselines.tasks import infrared_task
from mjgan.paper.losses import BETWEEN_LABELS


def generator(s: Settings) -> keras.Model:
    ir, visible = image(), image()
    mixes = [ir, ir, visible], [visible, visible, ir]
    branches = [fusiongan.branch(ops.concatenate(mix, -1)) for mix in mixes]
    return fusiongan.with_head(ir, visible, ops.concatenate(branches, -1), s)


def task(s: Settings) -> Task:
    network, critic = generator(s), fusiongan.discriminator(s, 2)

    def error(scores: Tensor, as_visible: Tensor, as_ir: Tensor) -> Tensor:
        return 2 * least_squares(scores, ops.stack([as_visible[:, 0], as_ir[:, 1]], -1))

    def loss(batch: Batch, fused: Tensor) -> Terms:
        to_ir, to_visible = (fused - source for source in fusiongan.centres(batch))
        intensity = squared(to_ir) + 0.4 * squared(to_visible)
        gradient = 4 * squared(laplacian(to_ir)) + 5 * squared(laplacian(to_visible))
        return {
            "content": fusiongan.CONTENT_WEIGHT * (intensity + gradient),
            "adversarial": error(critic(fused, training=True), batch["real"], batch["real"]),
        }

    def critic_loss(batch: Batch, fused: Tensor) -> Terms:
        ir, visible, fake = (critic(x, training=True) for x in (*fusiongan.centres(batch), fused))
        high, low = batch["real"], batch["fake"]
        real = ops.stack([visible[:, 0], ir[:, 1]], -1)
        return {
            "D": error(visible, high, low) + error(ir, low, high) + error(fake, low, low),
            "D accuracy": game.accuracy(real, fake, BETWEEN_LABELS),
        }

    forward = functools.partial(fusiongan.on_patches, network)
    return infrared_task(s, network, forward, loss, [critic], critic_loss)
