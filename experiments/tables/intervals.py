"""From per-pair scores to a table's means, their intervals and the paper's values."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from common.comparison import statistics

REPORTED = Path(__file__).parent.parent / "reported"
KEYS = ["method", "pair", "scene"]


def estimate(scores: pd.DataFrame) -> pd.DataFrame:
    """One method's mean, low and high, by metric.

    With several seeds, Student's interval of their means is added in quadrature, because a
    bootstrap of so few would be far too narrow.
    """
    values = scores.drop(columns=[*KEYS, "seed"], errors="ignore")
    mean = values.mean(skipna=False)
    low, high = statistics.interval(values.to_numpy(), scores["scene"])
    if "seed" in scores and (count := scores["seed"].nunique()) > 1:
        luck = stats.t.ppf(0.975, count - 1) * values.groupby(scores["seed"]).mean().sem()
        low, high = mean - np.hypot(mean - low, luck), mean + np.hypot(high - mean, luck)
    return pd.DataFrame({"mean": mean, "low": low, "high": high})


def means(scores: pd.DataFrame, prefix: str = "", against: str = "") -> pd.DataFrame:
    """By method: the pairs and scenes, and `X`, `X_low` and `X_high` for each metric X.

    `X_p` is its paired test against the row of that name.
    """
    rows, others = {}, scores[scores["method"] == against].drop(columns=KEYS)
    for method, own in scores.groupby("method", sort=False):
        seeds = {"seeds": own["seed"].nunique()} if "seed" in own else {}
        row = seeds | {
            f"{prefix}pairs": len(own) // seeds.get("seeds", 1),
            f"{prefix}scenes": own["scene"].nunique(),
        }
        for name, mean, low, high in estimate(own).itertuples():
            row |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        if len(others) and method != against:
            found = statistics.p_values(
                own[others.columns].to_numpy(), others.to_numpy(), own["scene"]
            )
            row |= dict(zip(others.columns + "_p", found, strict=True))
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
