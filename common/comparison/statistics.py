"""Intervals and a paired test. Values have a row for each pair, and a column for each metric.

Both treat a scene as one draw, because the frames of one scene are not independent.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

DRAWS, FLIPS = 2000, 9999
Scores = Sequence[dict[str, float]]  # For each pair, by metric.


def _by_scene(values: np.ndarray, scenes: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each scene's sums, and its number of pairs."""
    _, index, counts = np.unique(np.asarray(scenes), return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, index, values)
    return sums, counts


def interval(values: np.ndarray, scenes: Sequence[Any]) -> np.ndarray:
    """The 95% bootstrap interval of each mean, as a row of lows and a row of highs."""
    sums, counts = _by_scene(values, scenes)
    if len(counts) < 2:
        return np.full((2, values.shape[1]), np.nan)
    drawn = np.random.default_rng(0).integers(len(counts), size=(DRAWS, len(counts)))
    means = sums[drawn].sum(1) / counts[drawn].sum(1, keepdims=True)
    return np.percentile(means, [2.5, 97.5], axis=0, method="nearest")


@np.errstate(invalid="ignore")
def p_values(values: np.ndarray, others: np.ndarray, scenes: Sequence[Any]) -> np.ndarray:
    """Two-sided: how often the means lie this far apart if each scene's methods may be swapped."""
    gaps, _ = _by_scene(values - others, scenes)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (FLIPS, len(gaps)))
    as_far = np.abs(signs @ gaps) >= np.abs(gaps.sum(0)) - 1e-9 * np.abs(gaps).sum(0)
    return np.where(np.isfinite(gaps).all(0), (1 + as_far.sum(0)) / (1 + FLIPS), np.nan)


def columns(scores: Scores, scenes: Sequence[Any], others: Scores | None) -> dict[str, float]:
    """`X_low` and `X_high` for each metric X, and `X_p` if there is a method to test against."""
    values, against = (np.array([list(x.values()) for x in own or ()]) for own in (scores, others))
    found = dict(zip(("low", "high"), interval(values, scenes), strict=True))
    found |= {"p": p_values(values, against, scenes)} if others else {}
    return {
        f"{name}_{kind}": float(own[index])
        for index, name in enumerate(scores[0])
        for kind, own in found.items()
    }
