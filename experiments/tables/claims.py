"""The papers' claims put to the per-pair scores: their own method's lead over each other row."""

import numpy as np
import pandas as pd

from experiments.tables import catalogue, intervals


def leads(table: str, scores: pd.DataFrame) -> pd.DataFrame:
    """The paper's last row less each other row, pair by pair, as measured and as reported."""
    reported = intervals.reported(table)
    keys = [key for key in ("pair", "scene", "seed") if key in scores]
    by_method = {
        name: own.drop(columns="method").set_index(keys)
        for name, own in scores.groupby("method", sort=False)
        if name in reported.index or name in catalogue.ABLATIONS
    }
    if reported.empty or (proposed := reported.index[-1]) not in by_method:
        return pd.DataFrame()
    own, lines = by_method.pop(proposed), []
    for name, other in by_method.items():
        for metric, lead, low, high in intervals.estimate((own - other).reset_index()).itertuples():
            claimed = reported.get(metric, pd.Series(np.nan, reported.index))
            found = {"lead": lead, "lead_low": low, "lead_high": high}
            paper = {"lead_paper": claimed[proposed] - claimed.get(name, np.nan)}
            lines.append({"over": name, "metric": metric} | found | paper)
    return pd.DataFrame(lines)


def ranks(leads: pd.DataFrame) -> str:
    """Where the paper's method stands among the paper's rows, on each of the paper's metrics."""
    leads = leads.dropna(subset="lead_paper")
    behind = leads.set_index("metric")[["lead", "lead_paper"]].lt(0)
    places = 1 + behind.groupby("metric", sort=False).sum()
    listed = ", ".join(f"{name} {ours} ({theirs})" for name, ours, theirs in places.itertuples())
    return f"Rank of the paper's method among {leads['over'].nunique() + 1} of its rows: {listed}."
