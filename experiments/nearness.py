"""Says how near MJ-GAN models come to the paper's rows, without using a test pair.

The shares and distance are those of fidelity.csv. Here they are taken on pairs of the training
splits that the model did not train on, with each target as a multiple of the plain average's score.
The MSRS pairs among them belong to that set's official test part, but to none of our tables.

Example: python -m experiments.nearness paper runs/mjgan_short
"""

import dataclasses
from typing import Any

import cv2
import pandas as pd

from common import metrics
from common.cli import entry, options, text_tables
from common.data import datasets
from common.errors import FusionError
from common.models import runtime
from experiments.baselines import adapters
from experiments.tables import fidelity, methods
from mjgan import training_data


@dataclasses.dataclass(frozen=True)
class Options:
    pairs: int = options.option(0, "The most pairs from a set, evenly spaced; 0 is all.", minimum=0)


def unseen(name: str, flags: dict[str, Any], most: int = 0) -> list[datasets.Sample]:
    """Pairs of a set's training split that a run with these flags did not train on."""
    if name in flags["data"]:
        held = datasets.train_and_validation(
            [name], training_data.ROLES, flags["validation_scenes"]
        )[1]
        samples = training_data.few_per_scene(held)
    else:
        samples = datasets.load(name, "train", training_data.ROLES)
    count = min(most or len(samples), len(samples))
    return [samples[index * len(samples) // count] for index in range(count)]


def shares(name: str, samples: list[datasets.Sample], fuse: adapters.Fuse) -> pd.Series:
    """Each metric's share, and Qabf as it is, since the paper does not give it."""
    rows = []
    for sample in samples:
        ir, visible = cv2.split(training_data.read_pair(sample))
        results = [fuse(ir, visible), adapters.AVERAGES["average"](ir, visible)]
        rows.append(metrics.score_many(ir, visible, results, [*fidelity.METRICS, "Qabf"]))
    own, plain = (pd.Series(metrics.mean(scores)) for scores in zip(*rows, strict=True))
    published = fidelity.measured(fidelity.PUBLISHED, name)
    multiples = fidelity.targets(published, name) / published.loc["average", fidelity.METRICS]
    found = (own / plain)[fidelity.METRICS] / multiples
    return pd.concat([found, own[["Qabf"]]]).astype(float)


def compare(chosen: Options, models: list[str]) -> None:
    if not models:
        raise FusionError("name paper, plus or a run folder")
    for model in models:
        flags, fuse = runtime.load("mjgan", model).flags, methods.ours("mjgan", model)
        found = {x: shares(x, unseen(x, flags, chosen.pairs), fuse) for x in fidelity.TABLES}
        table = fidelity.with_distance(found)
        print(f"{model}: distance {table['distance'].mean():.3f}")
        print(text_tables.as_table(table.to_dict("records")), flush=True)


if __name__ == "__main__":
    entry.run(Options, compare, __doc__)
