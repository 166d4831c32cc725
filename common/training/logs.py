"""What a run writes for people to read: its record, curves, samples and TensorBoard log."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from matplotlib.figure import Figure
from tensorboardX import SummaryWriter

from common import hardware
from common.io import files, images
from common.models import run_folder
from common.training import blocks
from common.training.checkpoint import Progress
from common.training.settings import Settings
from common.training.task import Task

History = Sequence[dict[str, Any]]


def record(settings: Settings, task: Task, progress: Progress, accelerators: list[str]) -> None:
    facts = {
        "family": settings.family,
        "flags": dataclasses.asdict(settings),
        "data": task.data,
        "parameters": blocks.parameters(task.generator),
        "phases": {phase.name: phase.steps for phase in task.phases},
        "steps": progress.step,
        "epochs": round(progress.step / task.steps_per_epoch, 2),
        "seconds": round(progress.seconds),
        "cpu_seconds": round(progress.cpu_seconds),
        "input_seconds": round(progress.input_seconds, 1),
        "hardware": [hardware.processor(), *accelerators],
        "keras": keras.__version__,
        "best": progress.kept(settings.keep),
        "history": progress.history,
    }
    run_folder.write_record(Path(settings.run_dir), facts)


def _values(entry: dict[str, Any]) -> dict[str, float]:
    kinds = ("losses", "validation")
    return {f"{kind}/{name}": value for kind in kinds for name, value in entry[kind].items()}


def _draw(path: Path, history: History) -> None:
    """One panel for each loss term and each validation score."""
    series: dict[str, list[tuple[int, float]]] = {}
    for entry in history:
        for title, value in _values(entry).items():
            series.setdefault(title, []).append((entry["step"], value))
    rows = math.ceil(len(series) / 4)
    figure = Figure(figsize=(12, 2.3 * rows), layout="constrained")
    for index, (title, points) in enumerate(series.items(), 1):
        axes = figure.add_subplot(rows, 4, index, title=title, xlabel="step")
        axes.plot(*zip(*points, strict=True), marker=".")
    with files.atomic(path) as draft:
        figure.savefig(draft, dpi=80)


def show(folder: Path, history: History, picture: np.ndarray) -> None:
    """Adds the latest validation."""
    step = history[-1]["step"]
    images.write(folder / "samples" / f"{step:07}.jpg", picture)
    _draw(folder / "curves.png", history)
    # `purge_step` hides whatever a killed run logged after its last checkpoint.
    with SummaryWriter(str(folder / "logs"), purge_step=step, filename_suffix=f".{step:07}") as log:
        for title, value in _values(history[-1]).items():
            log.add_scalar(title, value, step)
        log.add_image("samples", np.atleast_3d(picture), step, dataformats="HWC")
