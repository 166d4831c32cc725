"""The layout of a run folder, which a shipped checkpoint shares. The manual describes it."""

import json
from pathlib import Path
from typing import Any

from common.errors import FusionError
from common.io import files

FORMAT = 1
RECORD = "run.json"
WEIGHTS = "generator.weights.h5"
GRAPH = "generator.onnx"
TILE_GRAPH = "generator.tiles.onnx"
STATE = "state.npz"
SHIPPED = Path(__file__).parents[2] / "checkpoints"


def locate(family: str, model: str | Path) -> Path:
    """The folder of a shipped model, or the run folder that `model` names."""
    return SHIPPED / f"{family}_{model}" if model in ("paper", "plus") else files.expanded(model)


def read_record(folder: Path, family: str | None = None) -> dict[str, Any]:
    path = folder / RECORD
    if not path.is_file():
        raise FusionError(f"{folder}: is not plus, paper or a run folder")
    try:
        record = json.loads(path.read_bytes())
        version, trained_by = int(record["format"]), record["family"]
    except (ValueError, KeyError, TypeError) as error:
        raise FusionError(f"{path}: is not the record of a run") from error
    if version > FORMAT:
        raise FusionError(f"{path}: has format {version}, from a later release; upgrade to open it")
    if family not in (None, trained_by):
        raise FusionError(f"{folder}: was trained by {trained_by}, not by {family}")
    if not isinstance(record.get("flags"), dict) or not isinstance(
        record["flags"].get("model"), str
    ):
        raise FusionError(f"{path}: is not the record of a run")
    return record


def write_record(folder: Path, record: dict[str, Any]) -> None:
    files.write_text(folder / RECORD, json.dumps({"format": FORMAT} | record, indent=1) + "\n")
