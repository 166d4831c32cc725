"""What shows whether an adversarial game is live: accuracies, and the adversary's pull."""

from typing import Any

import keras
from keras import ops

from common.training.task import Tensor

ADVERSARIAL = "adversarial"  # The name that a generator's loss gives to its adversarial term.
SHARE = "adversarial share"
_PULLS = "adversarial pull", "other pull"


def accuracy(real: Tensor, fake: Tensor, threshold: float) -> Tensor:
    """The share of a discriminator's scores on the right side. It has no gradient."""
    right = [ops.mean(ops.cast(x, "float32")) for x in (real > threshold, fake <= threshold)]
    return sum(right) / 2


def sides(terms: dict[str, Tensor]) -> list[Tensor]:
    """A generator's loss as its adversarial term, if it has one, and the sum of the others."""
    others = sum(value for name, value in terms.items() if name != ADVERSARIAL)
    return [terms[ADVERSARIAL], others] if ADVERSARIAL in terms else [others]


def joined(slopes: list[Any]) -> tuple[Any, dict[str, Tensor]]:
    """The sum of the sides' gradients, and each one's square, which devices can add up.

    They are taken at the generator's output, because at its weights each would cost a pass.
    """
    if len(slopes) == 1:
        return slopes[0], {}
    squares = [
        sum(ops.sum(ops.square(ops.cast(x, "float32"))) for x in keras.tree.flatten(slope))
        for slope in slopes
    ]
    return keras.tree.map_structure(ops.add, *slopes), dict(zip(_PULLS, squares, strict=True))


def with_share(terms: dict[str, float]) -> dict[str, float]:
    """Replaces those squares by the adversarial gradient's share of the two lengths."""
    if _PULLS[0] not in terms:
        return terms
    adversarial, others = (terms[name] ** 0.5 for name in _PULLS)
    share = adversarial / (adversarial + others) if adversarial else 0.0
    return {name: value for name, value in terms.items() if name not in _PULLS} | {SHARE: share}
