"""The baselines' and ablations' weights, packed in float16, and their graphs, exported on demand.

A folder in experiments/weights/ holds a run's record, and `weights.npz` with the generator's arrays
in Keras's order.
"""

from pathlib import Path
from typing import Any

import numpy as np

import mjgan.settings
import msgan.settings
from common.io import files
from common.models import run_folder
from common.training import backend, resume
from experiments.baselines import settings

FOLDER, ARRAYS = Path(__file__).with_name("weights"), "weights.npz"
KINDS = {x.Settings.family: x.Settings for x in (mjgan.settings, msgan.settings, settings)}


def _generator(folder: Path) -> Any:
    saved = resume.saved_settings(KINDS[run_folder.read_record(folder)["family"]], folder)
    backend.start_keras("tensorflow")
    return saved.recipe().generator(saved)


def _halved(array: np.ndarray) -> np.ndarray:
    """A few of batch norm's variances are too large for float16, and stay as they are."""
    return array.astype(np.float16) if np.abs(array).max() < np.finfo(np.float16).max else array


def pack(run: Path, target: Path) -> None:
    generator = _generator(run)
    generator.load_weights(run / run_folder.WEIGHTS)
    with files.atomic(target / ARRAYS) as draft:
        np.savez_compressed(draft, *map(_halved, generator.get_weights()))
    copy_record(run, target)


def copy_record(run: Path, target: Path) -> None:
    facts = run_folder.read_record(run)
    facts["flags"]["run_dir"] = f"runs/{target.name}"  # Not a path on someone's machine.
    run_folder.write_record(target, facts)


def unpacked(folder: Path) -> Any:
    generator = _generator(folder)
    with np.load(folder / ARRAYS) as arrays:
        generator.set_weights([x.astype(np.float32) for x in arrays.values()])
    return generator


def exported(folder: Path, target: Path) -> Path:
    """`target` as a run folder that can fuse."""
    if not (target / run_folder.RECORD).exists():
        generator = unpacked(folder)
        from common.training import onnx_export

        onnx_export.export(generator, target)
        files.write_text(
            target / run_folder.RECORD, (folder / run_folder.RECORD).read_text("utf-8")
        )
    return target
