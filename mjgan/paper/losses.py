"""MJ-GAN's losses, Eqs. 15-20. Images are N x H x W x 1, in [-1, 1]."""

from collections.abc import Callable

from keras import ops

from common.training import game
from common.training.operators import laplacian, least_squares, sobel, ssim
from common.training.task import Batch, Tensor
from mjgan.settings import Settings

Critic = Callable[[Tensor], Tensor]
BETWEEN_LABELS = 0.55  # Midway between the soft labels' means.


def two_norm(x: Tensor, reading: str) -> Tensor:
    if reading == "mean_square":
        return ops.mean(ops.square(x))
    over_patch = ops.sum if reading == "euclidean" else ops.mean
    return ops.mean(ops.sqrt(over_patch(ops.square(x), (1, 2, 3)) + 1e-12))


def content(fused: Tensor, ir: Tensor, visible: Tensor, s: Settings) -> Tensor:
    """Eq. 16."""
    gradient = sobel if s.gradient == "sobel" else laplacian
    return (
        s.ir_intensity * two_norm(fused - ir, s.norm)
        + s.visible_intensity * two_norm(fused - visible, s.norm)
        + s.ir_gradient * two_norm(gradient(fused - ir), s.norm)
        + s.visible_gradient * two_norm(gradient(fused - visible), s.norm)
    )


def structure(fused: Tensor, ir: Tensor, visible: Tensor, s: Settings) -> Tensor:
    """Eq. 17."""
    return (1 - ssim(fused, ir)) + s.visible_ssim * (1 - ssim(fused, visible))


def contribution(fused: Tensor, other_source: Tensor, s: Settings) -> Tensor:
    """What is left of the fused image without one source.

    With black for zero, it is taken in [0, 1] and brought back to [-1, 1]. With grey, an absolute
    difference is never dark, which gives it away.
    """
    if s.contribution == "whole":
        return fused
    difference = fused - other_source
    if s.contribution == "absolute":
        difference = ops.abs(difference)
    return difference - 1 if s.zero_difference == "black" else difference


def _scores(critic: Critic, real: Tensor, fake: Tensor, s: Settings) -> list[Tensor]:
    if s.critic_batches == "together":
        return ops.split(critic(ops.concatenate([real, fake])), 2)
    of_fake = critic(fake)
    return [critic(real), of_fake]


def adversarial(fused: Tensor, batch: Batch, d_ir: Critic, d_vi: Critic, s: Settings) -> Tensor:
    """Eq. 18."""

    def term(critic: Critic, source: Tensor, other: Tensor, labels: Tensor) -> Tensor:
        shown = fused if s.judged == "fused" else contribution(fused, other, s)
        alone = s.critic_batches == "apart" or s.critic_statistics == "running"
        return least_squares(
            critic(shown) if alone else _scores(critic, source, shown, s)[1], labels
        )

    ir, visible, real = batch["ir"], batch["visible"], batch["real"]
    return term(d_ir, ir, visible, real[:, :1]) + term(d_vi, visible, ir, real[:, 1:])


def discriminators(
    fused: Tensor, batch: Batch, d_ir: Critic, d_vi: Critic, s: Settings
) -> dict[str, Tensor]:
    """Eqs. 19 (D_VI) and 20 (D_IR): a source is real, and its contribution is not."""
    ir, visible, terms = batch["ir"], batch["visible"], {}
    games = ("D_IR", d_ir, ir, visible), ("D_VI", d_vi, visible, ir)
    for index, (name, critic, source, other) in enumerate(games):
        real, fake = _scores(critic, source, contribution(fused, other, s), s)
        high, low = (batch[label][:, index, None] for label in ("real", "fake"))
        terms[name] = least_squares(fake, low) + least_squares(real, high)
        terms[f"{name} accuracy"] = game.accuracy(real, fake, BETWEEN_LABELS)
    return terms
