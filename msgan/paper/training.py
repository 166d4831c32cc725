"""MsGAN's training procedure (sections 3.2 and 4.1): each GAN apart, then all of them jointly."""

import functools

import keras
import pywt

from common.errors import FusionError
from common.training.game import accuracy
from common.training.task import Batch, Loss, Phase, Task, Tensor
from msgan.paper import data, losses, networks
from msgan.settings import Settings

Terms = dict[str, Tensor]


def _scales(s: Settings) -> networks.Scales:
    if s.wavelet not in pywt.wavelist(kind="discrete"):
        raise FusionError(f"--wavelet={s.wavelet}: PyWavelets has no such discrete wavelet")
    if s.patch_size % s.multiple:
        raise FusionError(f"--patch_size={s.patch_size}: must be a multiple of {s.multiple}")
    return networks.Scales(s.width, s.wavelet, s.levels, s.output)


def generator(s: Settings) -> keras.Model:
    return _scales(s).model


def task(s: Settings) -> Task:
    scales = _scales(s)
    pairs = data.Pairs(s, s.soften, s.grain, s.resize, s.multiple)
    names = [f"level {level + 1}" for level in range(s.levels)] + ["approximation"]
    depths = networks.depths(s.levels) if s.adversarial_weight else []
    critics = [networks.discriminator(s.width, stages) for stages in depths]

    def forward(batch: Batch, training: bool = True) -> list[Tensor]:
        return scales.fuse(batch["a"], batch["b"], training)

    def band_losses(batch: Batch, bands: list[Tensor]) -> Terms:
        """No term reaches another scale's generator, so each trains as if alone."""
        each = zip(names, bands, scales.decompose(batch["truth"]), strict=True)
        return {f"L1 {name}": losses.l1(band, truth) for name, band, truth in each}

    def image_loss(batch: Batch, bands: list[Tensor]) -> Terms:
        return {"L1": losses.l1(scales.reconstruct(bands), batch["truth"])}

    def critic_loss(batch: Batch, bands: list[Tensor]) -> Terms:
        each = zip(names, critics, scales.decompose(batch["truth"]), bands, strict=True)
        terms = {}
        for name, critic, truth, band in each:
            real, fake = critic(truth, training=True), critic(band, training=True)
            terms[f"D {name}"] = losses.discriminator(real, fake)
            terms[f"D {name} accuracy"] = accuracy(real, fake, 0)
        return terms

    def game(fidelity: Loss) -> tuple[Loss, Loss | None]:
        def generator_loss(batch: Batch, bands: list[Tensor]) -> Terms:
            logits = (d(band, training=True) for d, band in zip(critics, bands, strict=True))
            adversarial = s.adversarial_weight * sum(map(losses.adversarial, logits))
            return fidelity(batch, bands) | {"adversarial": adversarial}

        return (generator_loss, critic_loss) if critics else (fidelity, None)

    steps = s.total_steps(pairs.steps_per_epoch)
    joint = round(min(s.joint_share, 1) * steps)
    warmup = min(round(s.warmup_share * steps), steps - joint)
    joint_forward = functools.partial(forward, training=not s.freeze_norm)
    return Task(
        generator=scales.model,
        critics=critics,
        phases=[
            Phase("warm-up", warmup, forward, band_losses),
            Phase("pre-training", steps - joint - warmup, forward, *game(band_losses)),
            Phase("joint training", joint, joint_forward, *game(image_loss)),
        ],
        batch=pairs.batch,
        validate=lambda: pairs.validate(scales.model),
        steps_per_epoch=pairs.steps_per_epoch,
        data=pairs.record,
    )
