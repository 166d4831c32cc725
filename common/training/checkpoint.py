"""The state that a run resumes from: one file, replaced atomically."""

import dataclasses
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from common.errors import FusionError
from common.io import files
from common.models import run_folder


@dataclasses.dataclass
class Progress:
    step: int = 0  # Steps done, which is also the position in the data.
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    input_seconds: float = 0.0  # Spent waiting for batches.
    history: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # One per validation.
    recent: list[dict[str, float]] = dataclasses.field(default_factory=list)  # Losses since then.

    def kept(self, rule: str) -> dict[str, Any] | None:
        """The validation whose weights are the run's result."""
        measure = "step" if rule == "last" else "merit"
        return max(self.history, key=lambda entry: entry[measure], default=None)


def save(folder: Path, variables: Sequence[keras.Variable], progress: Progress) -> None:
    values = [variable.numpy() for variable in variables]
    if not all(np.isfinite(value).all() for value in values):
        raise diverged(folder, progress.step)
    with files.atomic(folder / run_folder.STATE) as draft:
        np.savez(draft, *values, progress=json.dumps(dataclasses.asdict(progress)))


def restore(folder: Path, variables: Sequence[keras.Variable]) -> Progress:
    path = folder / run_folder.STATE
    try:
        with np.load(path) as saved:
            for index, variable in enumerate(variables):
                variable.assign(saved[f"arr_{index}"])
            return Progress(**json.loads(saved["progress"].item()))
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise FusionError(f"{path}: is damaged, or belongs to another model") from error


def diverged(folder: Path, step: int) -> FusionError:
    return FusionError(
        f"training reached NaN or infinity at step {step}; {folder} keeps the last good state"
    )
