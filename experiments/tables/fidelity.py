"""How near our MJ-GAN comes to the paper's rows.

Our test pairs are not the paper's. MSVD and CSR need no training, so the ratio of our rows for them
to the paper's shows what the change of pairs does to a metric. The paper's own row times that ratio
is the target. A share is our value over the target, and the distance is the mean of |log share|.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from experiments.tables import formats, intervals

PUBLISHED = Path(__file__).parent.parent / "results"
# OSU is left out, because we have only two of its pairs.
TABLES = {
    "tno": "mjgan_table1",
    "roadscene": "mjgan_table3",
    "msrs_day": "mjgan_table4",
    "msrs_night": "mjgan_table5",
}
FILES = {"paper": "fidelity.csv", "literal": "fidelity_literal.csv"}  # By row.
IN_DISTANCE = ["SD", "SF", "VIF"]
METRICS = [*IN_DISTANCE, "EN", "MI", "MSSIM"]
_UNTRAINED = ["MSVD", "CSR"]


def measured(folder: Path, name: str) -> pd.DataFrame:
    """A set's table, by method. It is empty if it has not been built in that folder."""
    path = folder / f"{TABLES[name]}.csv"
    return pd.read_csv(path, index_col="method") if path.exists() else pd.DataFrame()


def targets(ours: pd.DataFrame, name: str) -> pd.Series:
    """The paper's row for a set, carried onto our pairs."""
    theirs = intervals.reported(TABLES[name])[METRICS]
    return theirs.loc["paper"] * (ours.loc[_UNTRAINED, METRICS] / theirs.loc[_UNTRAINED]).mean()


def with_distance(shares: dict[str, pd.Series]) -> pd.DataFrame:
    """One row for each set. The model's distance is the mean of theirs."""
    table = pd.DataFrame(shares).T.reset_index(names="set")
    return table.assign(distance=np.abs(np.log(table[IN_DISTANCE])).mean(axis=1))


def write(folder: Path, row: str = "paper") -> pd.DataFrame | None:
    """Writes that row's file, if the folder's tables have the rows that it needs."""
    tables = {name: measured(folder, name) for name in TABLES}
    if not all({row, *_UNTRAINED} <= set(table.index) for table in tables.values()):
        return None
    shares = {name: x.loc[row, METRICS] / targets(x, name) for name, x in tables.items()}
    table = with_distance({name: share.astype(float) for name, share in shares.items()})
    formats.write_csv(folder / FILES[row], table)
    return table
