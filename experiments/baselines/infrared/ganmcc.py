"""GANMcC: Ma, Zhang, Shao, Liang and Xu, IEEE Trans. Instrumentation and Measurement 70, 2021.

Two of FusionGAN's branches see the sources two to one. The discriminator scores an image as
visible and as infrared, and the generator aims to be both.
"""

import keras
from keras import ops

from common.training.operators import laplacian, least_squares
from common.training.task import Batch, Task, Tensor
from experiments.baselines.infrared import fusiongan
from experiments.baselines.layers import Terms, image, squared
from experiments.baselines.settings import Settings
from experiments.baselines.tasks import infrared_task


def generator(s: Settings) -> keras.Model:
    ir, visible = image(), image()
    mixes = [ir, ir, visible], [visible, visible, ir]
    branches = [fusiongan.branch(ops.concatenate(mix, -1)) for mix in mixes]
    return fusiongan.with_head(ir, visible, ops.concatenate(branches, -1))


def task(s: Settings) -> Task:
    network, critic = generator(s), fusiongan.discriminator(s, 2)

    def forward(batch: Batch) -> Tensor:
        return network.get_layer("core")([batch["ir"], batch["visible"]], training=True)

    def judged(x: Tensor, as_visible: Tensor, as_ir: Tensor) -> Tensor:
        labels = ops.stack([as_visible[:, 0], as_ir[:, 1]], -1)
        return 2 * least_squares(critic(x, training=True), labels)

    def loss(batch: Batch, fused: Tensor) -> Terms:
        to_ir, to_visible = (fused - source for source in fusiongan.centres(batch))
        intensity = squared(to_ir) + 0.4 * squared(to_visible)
        gradient = 4 * squared(laplacian(to_ir)) + 5 * squared(laplacian(to_visible))
        return {
            "content": fusiongan.CONTENT_WEIGHT * (intensity + gradient),
            "adversarial": judged(fused, batch["real"], batch["real"]),
        }

    def critic_loss(batch: Batch, fused: Tensor) -> Terms:
        (ir, visible), high, low = fusiongan.centres(batch), batch["real"], batch["fake"]
        return {"D": judged(visible, high, low) + judged(ir, low, high) + judged(fused, low, low)}

    return infrared_task(s, network, forward, loss, [critic], critic_loss)
