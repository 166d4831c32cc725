"""MJ-GAN's losses, Eqs. 15-20. Images are N x H x W x 1, in [-1, 1]."""

from collections.abc import Callable

from keras import ops

from common.training.operators import laplacian, least_squares, sobel, ssim
from common.training.task import Batch, Tensor
from mjgan.settings import Settings

Critic = Callable[[Tensor], Tensor]


def two_norm(x: Tensor, reading: str) -> Tensor:
    if reading == "mean_square":
        return ops.mean(ops.square(x))
    return ops.mean(ops.sqrt(ops.sum(ops.square(x), (1, 2, 3)) + 1e-12))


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


def contribution(fused: Tensor, other_source: Tensor) -> Tensor:
    """|F - S| taken in [0, 1] and brought back to [-1, 1], or its sign would give it away."""
    return ops.abs(fused - other_source) - 1


def adversarial(fused: Tensor, batch: Batch, d_ir: Critic, d_vi: Critic, s: Settings) -> Tensor:
    """Eq. 18."""
    as_ir = as_visible = fused
    if s.judged == "difference":
        as_ir, as_visible = contribution(fused, batch["visible"]), contribution(fused, batch["ir"])
    labels = batch["real"]
    return least_squares(d_ir(as_ir), labels[:, :1]) + least_squares(
        d_vi(as_visible), labels[:, 1:]
    )


def discriminators(fused: Tensor, batch: Batch, d_ir: Critic, d_vi: Critic) -> dict[str, Tensor]:
    """Eqs. 19 (D_VI) and 20 (D_IR): a source is real, and its contribution is not."""
    ir, visible, real, fake = batch["ir"], batch["visible"], batch["real"], batch["fake"]
    return {
        "D_IR": least_squares(d_ir(contribution(fused, visible)), fake[:, :1])
        + least_squares(d_ir(ir), real[:, :1]),
        "D_VI": least_squares(d_vi(contribution(fused, ir)), fake[:, 1:])
        + least_squares(d_vi(visible), real[:, 1:]),
    }
