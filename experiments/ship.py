"""Copies finished runs into the repository, and stores the scores that the tests hold them to.

A run named as a folder of experiments/weights/ is packed there; any other replaces its model in
checkpoints/. With no runs, the stored scores are only made afresh.

Example: python -m experiments.ship runs/mjgan_short runs/densefuse
"""

import json
import shutil
from pathlib import Path

from common import runs
from common.cli import entry, options
from common.errors import FusionError
from common.io import files
from common.training import command
from experiments import packed, stored
from experiments.tables import methods


def _copy(folder: Path, target: Path) -> None:
    if not command.is_done(folder):
        raise FusionError(f"{folder}: is not finished and exported")
    target.mkdir(parents=True, exist_ok=True)
    for name in (runs.RECORD, runs.WEIGHTS, runs.GRAPH, runs.TILE_GRAPH):
        (target / name).unlink(missing_ok=True)
        if (folder / name).exists():
            shutil.copyfile(folder / name, target / name)


def ship(_: options.NoOptions, folders: list[str]) -> None:
    for folder in map(Path, folders):
        record = runs.read_record(folder)
        family, flags = record["family"], record["flags"]
        is_ablation = flags.get("adversarial_weight") == 0 or False in map(
            flags.get, ("mfe", "jaf")
        )
        if folder.name in methods.TRAINED.values():
            packed.pack(folder, target := packed.FOLDER / folder.name)
        elif is_ablation or flags["model"] not in ("paper", "plus"):
            raise FusionError(f"{folder}: must be named as one of the folders in {packed.FOLDER}")
        else:
            _copy(folder, target := runs.locate(family, flags["model"]))
        print(target)
    scores = stored.everything(Path("outputs/cache"))
    files.write_text(stored.PATH, json.dumps(scores, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    entry.run(options.NoOptions, ship, __doc__)
