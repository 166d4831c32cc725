"""What a model tells the training loop about itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import keras

type Tensor = Any  # A tensor of whichever back end Keras runs on.
type Batch = dict[str, Tensor]
type Loss = Callable[[Batch, Any], dict[str, Tensor]]
type Step = Callable[[Batch, float], dict[str, float]]  # From a batch and a rate to losses.


@dataclass(frozen=True)
class Phase:
    """A run of steps with one objective.

    A step calls `forward` once. It then updates the critics on the sum of `critic_loss`'s terms,
    and the generator, against the updated critics, on the sum of `generator_loss`'s terms.
    A network whose loss is None stands still. A term with no gradient, such as an accuracy, is
    only logged.
    """

    name: str
    steps: int
    forward: Callable[[Batch], Any]
    generator_loss: Loss | None
    critic_loss: Loss | None = None


@dataclass(frozen=True)
class Validation:
    """The generator's showing on held-out data."""

    merit: float  # Higher is better.
    scores: dict[str, float]
    picture: np.ndarray  # uint8; sources and results side by side.


@dataclass(frozen=True)
class Task:
    """A model ready to train.

    `batch(step)` depends on nothing but the seed and the step. Its arrays have one row for each
    example, and each loss is a mean over the examples, so that devices can share a batch out.
    """

    generator: keras.Model
    phases: Sequence[Phase]
    batch: Callable[[int], dict[str, np.ndarray]]
    validate: Callable[[], Validation]
    steps_per_epoch: int
    data: dict[str, Any]  # What it trains and validates on, for the run's record.
    critics: Sequence[keras.Model] = field(default_factory=tuple)

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases)
