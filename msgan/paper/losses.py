"""MsGAN's losses: L1 to the all-in-focus truth, and the game of Eqs. 1-3."""

from keras import ops

from common.training.task import Tensor


def l1(fused: Tensor, truth: Tensor) -> Tensor:
    return ops.mean(ops.abs(fused - truth))


def adversarial(fake_logits: Tensor) -> Tensor:
    """Eq. 2 in its non-saturating form, -log D(G)."""
    return ops.mean(ops.softplus(-fake_logits))


def discriminator(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """Eq. 3: -log D(x) - log(1 - D(G))."""
    return ops.mean(ops.softplus(-real_logits)) + ops.mean(ops.softplus(fake_logits))
