"""What the infrared `plus` model is trained for. Images are N x H x W, in [0, 1].

The first four terms are differentiable imitations of Qabf, MSSIM, VIF and SCD. They see the result
after clipping, so detail that is lost in a highlight counts as lost.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from common.metrics import fidelity, moments, structure
from common.training.blocks import local_mean
from common.training.operators import sobel
from common.training.task import Tensor

LEVEL = 1 / 255


class Edges(NamedTuple):
    across: Tensor
    down: Tensor
    strength: Tensor


def _edges(x: Tensor) -> Edges:
    across, down = ops.unstack(sobel(x[..., None]), axis=-1)
    return Edges(across, down, ops.sqrt(across * across + down * down + LEVEL**2))


def edges(fused: Tensor, ir: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
    """Edge strength and direction lost, and strength beyond that of both sources.

    Unlike Qabf, this counts an edge whose contrast is reversed as lost.
    """
    f, a, b = _edges(fused), _edges(ir), _edges(visible)

    def kept(x: Edges) -> Tensor:
        ratio = ops.minimum(x.strength, f.strength) / ops.maximum(x.strength, f.strength)
        cosine = (x.across * f.across + x.down * f.down + LEVEL**2) / (x.strength * f.strength)
        turn = ops.sqrt(ops.relu(2 - 2 * cosine) + 1e-3) * (2 / np.pi)
        return x.strength * ops.sigmoid(12 * (ratio - 0.5)) * ops.sigmoid(16 * (0.2 - turn))

    total = ops.sum(a.strength + b.strength, (1, 2))
    excess = ops.relu(f.strength - 1.1 * ops.maximum(a.strength, b.strength))
    return (
        1 - ops.mean(ops.sum(kept(a) + kept(b), (1, 2)) / total),
        ops.mean(ops.sum(excess, (1, 2)) / total),
    )


def _moments(images: Sequence[Tensor], taps: np.ndarray, stride: int) -> list[Tensor]:
    """Of three images f, a and b: the local variances, and the covariances fa, fb and ab."""
    means = [local_mean(x, taps, stride) for x in images]
    return [
        local_mean(images[i] * images[j], taps, stride) - means[i] * means[j]
        for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
    ]


def patches(*images: Tensor) -> Tensor:
    """How far each patch is from the sources' ideal patch, at three scales."""
    score, tiny = 0.0, 1e-7
    for scale, weight in enumerate(structure.EXPONENTS):
        if scale:
            images = tuple(local_mean(x, np.full(2, 0.5), 2) for x in images)
        stride = 3 - scale
        _, aa, bb, _, _, ab = _moments(images, structure.BOX / 11, stride)
        norm_a, norm_b = ops.sqrt(ops.relu(aa) + tiny), ops.sqrt(ops.relu(bb) + tiny)
        agreement = ops.sqrt(ops.relu(aa + bb + 2 * ab)) / (norm_a + norm_b)
        power = ops.minimum(ops.tan(np.pi / 2 * ops.minimum(agreement, 0.99)), 10)
        share = ops.sigmoid(power * ops.log(norm_a / norm_b))
        c_a, c_b = share / norm_a, (1 - share) / norm_b
        norm = ops.sqrt(ops.relu(c_a * c_a * aa + c_b * c_b * bb + 2 * c_a * c_b * ab) + 1e-4)
        c_a, c_b = (c * ops.maximum(norm_a, norm_b) / norm for c in (c_a, c_b))
        ff, aa, bb, fa, fb, ab = _moments(images, moments.SSIM_WINDOW.taps, stride)
        ideal = ops.relu(c_a * c_a * aa + c_b * c_b * bb + 2 * c_a * c_b * ab)
        score += weight * ops.mean((2 * (c_a * fa + c_b * fb) + 0.03**2) / (ideal + ff + 0.03**2))
    return 1 - score


def information(*images: Tensor) -> Tensor:
    """Visual information lost from the worse-served source, at the finest and coarsest scales."""
    noise, scores = fidelity.NOISE * LEVEL**2, []
    for scale, taps in enumerate(window.taps for window in fidelity.WINDOWS):
        if scale:
            images = tuple(local_mean(x, taps, 2) for x in images)
        if fidelity.WEIGHTS[scale] < 1:
            continue
        ff, aa, bb, fa, fb, _ = _moments(images, taps, 1 if scale else 4)
        aa, bb = ops.relu(aa) + 1e-6, ops.relu(bb) + 1e-6
        from_a = fa / aa < fb / bb
        variance, covariance = ops.where(from_a, aa, bb), ops.relu(ops.where(from_a, fa, fb))
        signal = covariance * covariance / variance
        kept = ops.sum(ops.log1p(signal / (ops.relu(ff - signal) + noise)), (1, 2))
        offered = ops.stop_gradient(ops.sum(ops.log1p(variance / noise), (1, 2)))
        scores.append(ops.mean(ops.minimum(kept / (offered + 1e-3), 1)))  # More earns nothing.
    return 1 - sum(scores) / len(scores)


def differences(fused: Tensor, ir: Tensor, visible: Tensor) -> Tensor:
    """How little the result, less one source, looks like the other."""

    def unit(x: Tensor) -> Tensor:
        x = x - ops.mean(x, (1, 2), keepdims=True)
        return x * ops.rsqrt(ops.mean(x * x, (1, 2), keepdims=True) + LEVEL**2)

    return 2 - ops.mean(unit(fused - visible) * unit(ir) + unit(fused - ir) * unit(visible))


def terms(raw: Tensor, ir: Tensor, visible: Tensor) -> dict[str, Tensor]:
    fused = ops.clip(raw, 0, 1)
    lost, excess = edges(fused, ir, visible)
    return {
        "edges": 2 * lost,
        "patches": 2 * patches(fused, ir, visible),
        "information": 0.45 * information(fused, ir, visible),
        "differences": 0.3 * differences(fused, ir, visible),
        "oversharpening": 0.2 * excess,
        "brightness": 0.3 * ops.mean(ops.abs(raw - ops.maximum(ir, visible))),
        "clipping": 6 * ops.mean(ops.abs(raw - fused)),
    }
