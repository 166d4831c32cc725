"""From per-pair scores to a table's means, their intervals and the paper's values."""

from pathlib import Path

import numpy as np
import pandas as pd

REPORTED = Path(__file__).parent.parent / "reported"
KEYS = ["method", "pair", "scene"]
DRAWS = 2000


def interval(values: pd.DataFrame, scenes: pd.Series) -> np.ndarray:
    """The 95% bootstrap interval of each column's mean, as a row of lows and a row of highs.

    Whole scenes are drawn, because the frames of one scene are not independent.
    """
    sums = values.groupby(scenes).sum(skipna=False).to_numpy()
    counts = values.groupby(scenes).size().to_numpy()
    if len(counts) < 2:
        return np.full((2, values.shape[1]), np.nan)
    drawn = np.random.default_rng(0).integers(len(counts), size=(DRAWS, len(counts)))
    means = sums[drawn].sum(1) / counts[drawn].sum(1, keepdims=True)
    return np.percentile(means, [2.5, 97.5], axis=0, method="nearest")


def means(scores: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    """By method: the pairs and scenes, and `X`, `X_low` and `X_high` for each metric X."""
    rows = {}
    for method, own in scores.groupby("method", sort=False):
        values = own.drop(columns=KEYS)
        row = {f"{prefix}pairs": len(own), f"{prefix}scenes": own["scene"].nunique()}
        for name, low, high in zip(values, *interval(values, own["scene"]), strict=True):
            row |= {name: values[name].mean(skipna=False), f"{name}_low": low, f"{name}_high": high}
        rows[method] = row
    return pd.DataFrame.from_dict(rows, orient="index")


def reported(table: str) -> pd.DataFrame:
    """The paper's values, by method; none for a table that is not the paper's."""
    path = REPORTED / f"{table}.csv"
    return pd.read_csv(path, index_col="method") if path.exists() else pd.DataFrame()


def beside_the_paper(measured: pd.DataFrame, table: str) -> pd.DataFrame:
    """Puts `X_paper` after each X that the paper gives."""
    joined = measured.copy()
    for name, values in reported(table).items():
        if name in joined:
            last = f"{name}_high" if f"{name}_high" in joined else name
            joined.insert(joined.columns.get_loc(last) + 1, f"{name}_paper", values)
    return joined
