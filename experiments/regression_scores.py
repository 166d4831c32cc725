"""Every method's scores on a few real pairs, which the tests compare with the stored ones."""

from pathlib import Path

from common import metrics
from common.data import datasets
from common.training import patches
from experiments.baselines import registry
from experiments.tables import catalogue, methods, pairs

PATH = Path(__file__).parent.parent / "tests" / "data" / "regression_scores.json"
PAIRS: dict[str, dict[str, tuple[str, ...]]] = {
    "mjgan": {"tno": ("bench", "nato_camp_1816"), "osu": ("peopleshadow", "walking")},
    "msgan": {"lytro": ("01", "14")},
}
ROWS = list(
    dict.fromkeys(
        (table.family, row)
        for table in catalogue.SCORED.values()
        for row in table.rows
        if not registry.is_recorded(row)
    )
)
CROP = 211  # Odd, so that each method's padding is tried too.
Scores = dict[str, dict[str, float]]


def of_model(family: str, model: str | Path) -> Scores:
    """Both papers' metrics on whole pairs, through the public API."""
    fuse, found = methods.ours(family, model), {}
    for name, ids in PAIRS[family].items():
        for sample in datasets.load(name, "test", pairs.ROLES[family]):
            if sample.id in ids:
                a, b = sample.read(*pairs.ROLES[family])
                found[f"{name}/{sample.id}"] = metrics.score(a, b, fuse(a, b), "ir,focus")
    return found


def of_row(family: str, row: str, cache: Path) -> Scores:
    """Its table's metrics on the pairs' centres, because some baselines are slow."""
    fuse, found = methods.find(family, row, cache).load(), {}
    for name, ids in PAIRS[family].items():
        for pair in pairs.load(family, name):
            if pair.id in ids:
                a, b = (patches.window(image, CROP).copy() for image in pair.read())
                group = "ir" if family == "mjgan" else "focus"
                found[f"{name}/{pair.id}"] = metrics.score(a, b, fuse(a, b), group)
    return found


def everything(cache: Path) -> dict[str, Scores]:
    found = {f"{x}_{model}": of_model(x, model) for x in PAIRS for model in ("paper", "plus")}
    found |= {f"{family} {row}": of_row(family, row, cache) for family, row in ROWS}
    return {
        method: {pair: {k: round(v, 6) for k, v in own.items()} for pair, own in scores.items()}
        for method, scores in found.items()
    }
