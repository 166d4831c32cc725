"""What the training loop needs of a back end: `engine_tensorflow` and `engine_jax` provide it."""

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import keras

from common.training.optimizers import Optimizers
from common.training.settings import Settings
from common.training.task import Batch, Phase, Step, Task


class Engine(Protocol):
    is_chief: bool  # Whether this process is the one that reads and writes the run folder.
    best_precision: str  # What --precision=auto comes to.
    accelerators: list[str]

    def scope(self) -> AbstractContextManager[Any]:
        """Variables that are made inside this exist on every device."""

    def adapt(self, networks: Sequence[keras.Model]) -> None:
        """Fits the layers to the devices."""

    def follow_chief(self, variables: Sequence[keras.Variable], step: int) -> int:
        """Gives every worker the chief's variables, and returns the chief's step."""

    def batches(self, task: Task, steps: range) -> Generator[Batch]:
        """Those steps' batches, each cut before it is wanted."""

    def stepper(self, phase: Phase, optimizers: Optimizers) -> Step:
        """The function that takes one of the phase's steps."""

    def sync_variables(self) -> None:
        """Brings Keras's variables up to date with the steps taken."""


def start(settings: Settings) -> Engine:
    """Imports only the chosen back end, since the other may not be installed."""
    if settings.backend == "jax":
        from common.training import engine_jax

        return engine_jax.Engine(settings)
    from common.training import engine_tensorflow

    return engine_tensorflow.Engine(settings)
