"""Copies finished runs into the repository, and stores the scores that the tests hold them to.

A run named as a folder of experiments/weights/ is packed there. One named as a folder of
experiments/records/ leaves only its record and scores. Any other replaces its model in
checkpoints/. With no runs, the stored scores are only made afresh.

Example: python -m experiments.ship runs/mjgan_short runs/densefuse
"""

import json
import shutil
from pathlib import Path

from common.cli import entry, options
from common.errors import FusionError
from common.io import files
from common.models import run_folder
from common.training import resume
from experiments import packed_weights, regression_scores
from experiments.baselines import registry
from experiments.tables import catalogue, methods, pairs, records, scoring

CACHE = Path("outputs/cache")


def _copy(folder: Path, target: Path) -> None:
    for name in (run_folder.RECORD, run_folder.WEIGHTS, run_folder.GRAPH, run_folder.TILE_GRAPH):
        if (folder / name).exists():
            # By way of a draft, because the run's file may be a link to the one that it replaces.
            with files.atomic(target / name) as draft:
                shutil.copyfile(folder / name, draft)
        else:
            (target / name).unlink(missing_ok=True)


def _record(folder: Path, target: Path) -> None:
    family, parts = catalogue.recorded()[target.name]
    method, by_set = methods.find(family, str(folder.resolve()), CACHE), {}
    for part in parts:
        found = pairs.load(family, part.data, part.needs_truth)
        rows = {method.name: scoring.fused(method, found, CACHE)}
        by_set[part.data] = scoring.scores(rows, found, part.metrics, part.border, CACHE)
    records.write(folder, target, by_set)


def _target(folder: Path) -> Path:
    record = run_folder.read_record(folder)
    flags = record["flags"]
    is_ablation = flags.get("adversarial_weight") == 0 or False in map(flags.get, ("mfe", "jaf"))
    if folder.name in registry.WEIGHTS.values():
        target = packed_weights.FOLDER / folder.name
    elif folder.name in catalogue.recorded():
        target = records.FOLDER / folder.name
    elif is_ablation or flags["model"] not in ("paper", "plus"):
        raise FusionError(
            f"{folder}: must be named as a folder in {packed_weights.FOLDER} or {records.FOLDER}"
        )
    else:
        target = run_folder.locate(record["family"], flags["model"])
    if target.exists() and target.samefile(folder):
        raise FusionError(f"{folder}: is where this model is shipped to; name a run folder")
    if not (folder / run_folder.WEIGHTS).is_file():
        raise FusionError(f"{folder}: has no {run_folder.WEIGHTS}")
    if target.parent != packed_weights.FOLDER and not resume.is_done(folder):
        raise FusionError(f"{folder}: is not finished and exported")
    return target


def ship(_: options.NoOptions, folders: list[str]) -> None:
    ways = {packed_weights.FOLDER: packed_weights.pack, records.FOLDER: _record}
    # All are checked first, so that a refusal leaves no weights without their stored scores.
    for folder, target in [(folder, _target(folder)) for folder in map(Path, folders)]:
        ways.get(target.parent, _copy)(folder, target)
        print(target)
    scores = regression_scores.everything(CACHE)
    files.write_text(regression_scores.PATH, json.dumps(scores, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    entry.run(options.NoOptions, ship, __doc__)
