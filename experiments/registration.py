"""Measures registration on known warps of registered pairs.

Example: python -m experiments.registration --split=test
"""

from dataclasses import dataclass

import cv2
import numpy as np

import mjgan
from common import metrics, parallel, pixels
from common.cli import entry, text_tables
from common.cli.options import option
from common.data import datasets
from common.geometry import mean_distance

SETS = ("tno", "roadscene", "msrs_day", "msrs_night")


@dataclass(frozen=True)
class Options:
    split: str = option("test", "The pairs to warp.", ["train", "test"])
    every: int = option(1, "Use one pair in so many.", minimum=1)


def random_warp(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Up to 5% of the width in each direction, 5% of scale and 2 degrees."""
    middle = size[0] / 2, size[1] / 2
    matrix = cv2.getRotationMatrix2D(middle, rng.uniform(-2, 2), rng.uniform(0.95, 1.05))
    matrix[:, 2] += rng.uniform(-0.05, 0.05, 2) * size[0]
    return np.vstack([matrix, [0, 0, 1]])


def trial(numbered: tuple[int, datasets.Sample]) -> dict[str, float]:
    """A pair as published is itself out of register, so the error is taken against two truths."""
    seed, sample = numbered
    ir, visible = sample.read("ir", "vis")
    size = pixels.size(ir)
    warp = random_warp(size, np.random.default_rng(seed))
    moved = cv2.warpAffine(
        ir, warp[:2], size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    own = mjgan.calibrate([(ir, visible)], cautious=False).matrix
    left = mjgan.register(moved, visible).matrix @ warp
    return {
        "within 1.5 px of published": mean_distance(left, np.eye(3), size) <= 1.5,
        "within 1.5 px of own fit": mean_distance(left, own, size) <= 1.5,
        "own fit from published, px": mean_distance(own, np.eye(3), size),
        "published pairs moved": not mjgan.register(ir, visible).is_plain,
    }


def measure(flags: Options, _: list[str]) -> None:
    rows = []
    everything: list[dict[str, float]] = []
    for name in SETS:
        samples = datasets.load(name, flags.split, ("ir", "vis"))[:: flags.every]
        found = list(parallel.ordered_map(trial, enumerate(samples, len(everything))))
        rows.append({"set": name, "pairs": len(found)} | metrics.mean(found))
        everything += found
    rows.append({"set": "all", "pairs": len(everything)} | metrics.mean(everything))
    print(text_tables.as_table(rows), end="")


if __name__ == "__main__":
    entry.run(Options, measure, __doc__)
