"""Runs whose weights are not kept: further seeds, trials and full-width networks.

A folder in experiments/records/ holds such a run's record, and its scores on each test pair in one
CSV file for each data set. `--retrain` makes the run again, and scores that in its place.
"""

from pathlib import Path

import pandas as pd

from experiments import packed_weights
from experiments.tables import formats

FOLDER = Path(__file__).parent.parent / "records"


def scores(folder: Path, row: str, data: str) -> pd.DataFrame:
    found = pd.read_csv(folder / f"{data}.csv", dtype={"pair": str, "scene": str})
    found.insert(0, "method", row)
    return found


def write(run: Path, target: Path, by_set: dict[str, pd.DataFrame]) -> None:
    for data, found in by_set.items():
        formats.write_csv(target / f"{data}.csv", found.drop(columns="method"), 6)
    packed_weights.copy_record(run, target)
