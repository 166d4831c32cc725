"""MJ-GAN's training procedure (section 4.1.2 and Algorithm 1)."""

import functools

import keras

from common.training import patches
from common.training.task import Batch, Phase, Task, Tensor
from mjgan import training_data
from mjgan.paper import losses, networks
from mjgan.settings import Settings


def generator(s: Settings) -> keras.Model:
    return networks.generator(s.width, s.mfe, s.jaf, per_image=s.statistics == "image")


def task(s: Settings) -> Task:
    pairs, _, validation, record = training_data.load(s, s.transform)
    grid = patches.Patches(pairs, s.patch_size, s.patch_stride)
    network = generator(s)
    critics = [networks.discriminator(s.patch_size, unit_norm=s.unit_norm) for _ in range(2)]
    d_ir, d_vi = (functools.partial(critic, training=True) for critic in critics)

    def forward(batch: Batch) -> Tensor:
        return network([batch["ir"], batch["visible"]], training=True)

    def fidelity(batch: Batch, fused: Tensor) -> dict[str, Tensor]:
        return {
            "content": s.content_weight * losses.content(fused, batch["ir"], batch["visible"], s),
            "SSIM": s.ssim_weight * losses.structure(fused, batch["ir"], batch["visible"], s),
        }

    def generator_loss(batch: Batch, fused: Tensor) -> dict[str, Tensor]:
        """Eq. 15."""
        on_batch = s.critic_statistics == "batch"
        as_ir, as_visible = (functools.partial(d, training=on_batch) for d in critics)
        adversarial = s.adversarial_weight * losses.adversarial(fused, batch, as_ir, as_visible, s)
        return fidelity(batch, fused) | {"adversarial": adversarial}

    def critic_loss(batch: Batch, fused: Tensor) -> dict[str, Tensor]:
        return losses.discriminators(fused, batch, d_ir, d_vi, s)

    fuse = functools.partial(training_data.run_generator, network, s.stretch)
    steps_per_epoch = max(len(grid) // s.batch_size, 1)
    steps = s.total_steps(steps_per_epoch)
    warmup = round(min(s.warmup_share, 1) * steps)
    return Task(
        generator=network,
        critics=critics,
        phases=[
            Phase("warm-up", warmup, forward, fidelity),
            Phase("head start", s.head_start, forward, None, critic_loss),
            Phase("game", steps - warmup, forward, generator_loss, critic_loss),
        ],
        batch=functools.partial(training_data.gan_batch, grid, s),
        validate=lambda: training_data.validate(validation, 256, fuse),
        steps_per_epoch=steps_per_epoch,
        data=record | {"patches": len(grid)},
    )
