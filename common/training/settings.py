"""The flags that every training command has. Nothing here imports Keras."""

import importlib
import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

from common.cli.options import option
from common.errors import FusionError

# These say how a run is carried out, not what it computes, so they may change on resuming.
OPERATIONAL = frozenset(
    {
        "run_dir",
        "backend",
        "distribute",
        "xla",
        "threads",
        "checkpoint_every",
        "stop_after",
        "dry_run",
    }
)


def schedule_option(default: str) -> str:
    return option(
        default,
        "How the rate changes: stairs falls tenfold every --decay_epochs; cosine climbs over the "
        "first 2% of the steps and then falls to nothing.",
        ["constant", "stairs", "cosine"],
    )


@dataclass(frozen=True, kw_only=True)
class Settings:
    family: ClassVar[str]  # Stored in run.json, and the package that has the export command.
    recipes: ClassVar[dict[str, str]]  # From --model to the module that trains it.

    model: str = option("paper", "The model to train.", ["paper", "plus"])
    run_dir: str = option("", "The run's folder. A run that is already there resumes.")
    backend: str = option("tensorflow", "What computes the gradients.", ["tensorflow", "jax"])
    distribute: str = option(
        "off",
        "Share each batch among this machine's GPUs (mirrored), or the workers in TF_CONFIG.",
        ["off", "mirrored", "workers"],
    )
    finetune: str = option("", "Start from the weights and flags of plus, paper or a run folder.")
    dry_run: bool = option(False, "Print the flags, parameters and expected time; write nothing.")
    data: tuple[str, ...] = option((), "Data sets by name, or folders.")
    validation_scenes: tuple[str, ...] = option(
        (), "Scenes held out of the training split; by default, every fifth."
    )
    seed: int = option(0, "Decides the first weights and every batch.", minimum=0)
    batch_size: int = option(20, "Patches in a step.", minimum=1)
    patch_size: int = option(84, "The side of a patch, in pixels.", minimum=32)
    epochs: int = option(10, "Passes over the data.", minimum=1)
    steps: int = option(0, "Steps in all; if not 0, this replaces --epochs.", minimum=0)
    learning_rate: float = option(1e-5, "Adam's rate, for every network.", minimum=0)
    critic_rate: float = option(1.0, "The discriminators' rate, as a share of that.", minimum=0)
    critic_steps: int = option(1, "The discriminators' updates on each batch.", minimum=1)
    adam_beta1: float = option(0.9, "Adam's momentum, for every network; below 1.", minimum=0)
    schedule: str = schedule_option("constant")
    decay_epochs: int = option(500, "The length of a stair.", minimum=1)
    warmup_share: float = option(
        0.0, "The share of the steps before any adversary joins.", minimum=0
    )
    precision: str = option(
        "auto",
        "auto takes mixed_bfloat16 for the models and devices where it was measured to be faster.",
        ["auto", "float32", "mixed_bfloat16"],
    )
    xla: str = option(
        "auto",
        "Compile TensorFlow's step with XLA; auto does where that was measured to be faster.",
        ["auto", "on", "off"],
    )
    validate_every: int = option(500, "Steps between validations.", minimum=1)
    keep: str = option(
        "best",
        "The weights that are the run's result: those that validate best, or the last.",
        ["best", "last"],
    )
    checkpoint_every: int = option(100, "Steps between checkpoints.", minimum=1)
    stop_after: int = option(
        0, "Pause once this many steps are done; 0 runs to the end.", minimum=0
    )
    threads: int = option(0, "TensorFlow's CPU threads; 0 takes every core.", minimum=0)

    def __post_init__(self) -> None:
        if self.adam_beta1 >= 1:
            raise FusionError(f"--adam_beta1={self.adam_beta1}: must be below 1")

    def recipe(self) -> ModuleType:
        """The module that has this model's `generator(settings)` and `task(settings)`."""
        return importlib.import_module(self.recipes[self.model])

    def speed_up(self) -> str:
        """What speeds up this model's step on TensorFlow and a CPU: see docs/speed.md."""
        return ""

    def tuning(self) -> dict[str, Any]:
        """How fine-tuning departs from these flags, unless it is told otherwise."""
        return {
            "data": (),
            "validation_scenes": (),
            "steps": 1000,
            "schedule": "cosine",
            "learning_rate": self.learning_rate / 10,
            "precision": Settings.precision,
            "validate_every": 100,
            "keep": "best",
        }

    def total_steps(self, steps_per_epoch: int) -> int:
        return self.steps or self.epochs * steps_per_epoch

    def rate(self, step: int, steps_per_epoch: int) -> float:
        if self.schedule == "stairs":
            return self.learning_rate * 0.1 ** (step // steps_per_epoch // self.decay_epochs)
        if self.schedule == "cosine":
            done = min((step + 0.5) / self.total_steps(steps_per_epoch), 1)
            return self.learning_rate * min(done / 0.02, (1 + math.cos(math.pi * done)) / 2)
        return self.learning_rate
