"""Measures registration on registered pairs whose infrared frame is warped, cropped or swapped.

Example: python -m experiments.registration --split=test
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

import mjgan
from common import metrics, pixels
from common.cli import entry, text_tables
from common.cli.options import option
from common.data import datasets
from common.geometry import projected, square_grid
from mjgan import FusionError, Transform

SETS = ("tno", "roadscene", "msrs_day", "msrs_night")
CROPS, PLACED = (0.35, 0.85), 0.03  # Both are shares of the visible frame's width.
Scores = dict[str, float]


@dataclass(frozen=True)
class Case:
    """A published pair, and the visible frame of another scene."""

    ir: np.ndarray
    visible: np.ndarray
    other: np.ndarray
    rng: np.random.Generator


def random_warp(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Up to 5% of the width in each direction, 5% of scale and 2 degrees."""
    middle = size[0] / 2, size[1] / 2
    matrix = cv2.getRotationMatrix2D(middle, rng.uniform(-2, 2), rng.uniform(0.95, 1.05))
    matrix[:, 2] += rng.uniform(-0.05, 0.05, 2) * size[0]
    return np.vstack([matrix, [0, 0, 1]])


def error(found: Transform, truth: Transform) -> float:
    """The mean distance between the two, in visible pixels."""
    return truth.distance(found) * truth.zoom * truth.ir_size[0]


def _attempt(ir: np.ndarray, visible: np.ndarray) -> Transform | None:
    try:
        return mjgan.register(ir, visible)
    except FusionError:
        return None


def _halved(ir: np.ndarray) -> np.ndarray:
    return pixels.resized(ir, (ir.shape[1] // 2, ir.shape[0] // 2))


def _crop(pair: Case) -> Scores:
    size = pixels.size(pair.ir)
    width, height = (np.array(size) * pair.rng.uniform(*CROPS)).astype(int).tolist()
    left, top = pair.rng.integers(0, (size[0] - width + 1, size[1] - height + 1))
    truth = Transform(np.array([[1, 0, left], [0, 1, top], [0, 0, 1.0]]), (width, height), size)
    began = time.process_time()
    found = _attempt(pair.ir[top : top + height, left : left + width], pair.visible)
    seconds = time.process_time() - began
    placed = found is not None and error(found, truth) <= PLACED * size[0]
    wrong = found is not None and not placed
    return {"placed": placed, "refused": not found, "wrong": wrong, "CPU seconds": seconds}


def cropped(pair: Case) -> Scores:
    """Three narrower views, anywhere in the frame."""
    return metrics.mean([_crop(pair) for _ in range(3)])


def warped(pair: Case) -> Scores:
    """A pair as published is itself out of register, so the error is taken against two truths."""
    size = pixels.size(pair.ir)
    warp = random_warp(size, pair.rng)
    moved = cv2.warpAffine(pair.ir, warp[:2], size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    points = (square_grid(4) / 9 + 0.5) * size
    own = mjgan.calibrate([(pair.ir, pair.visible)], cautious=False).to_visible(points)
    found = mjgan.register(moved, pair.visible).to_visible(projected(points, warp))
    from_own, from_published, between = (
        np.linalg.norm(a - b, axis=1).mean()
        for a, b in ((found, own), (found, points), (own, points))
    )
    return {
        "within 1.5 px of own fit": from_own <= 1.5,
        "within 1.5 px of published": from_published <= 1.5,
        "own fit from published, px": between,
    }


def published(pair: Case) -> Scores:
    """As they are, and with the infrared frame at half the size, which allows a refusal."""
    half = _attempt(_halved(pair.ir), pair.visible)
    found = mjgan.register(pair.ir, pair.visible)
    plain = Transform.plain(found.ir_size, found.visible_size)
    return {
        "moved": not found.is_plain,
        "moved by over 2% of the width": plain.distance(found) > 0.02,
        "refused at half size": not half,
    }


def unrelated(pair: Case) -> Scores:
    """Another scene, of the same aspect ratio but not the same size."""
    other = pixels.resized(pair.other, pixels.size(pair.ir))
    found = _attempt(_halved(pair.ir), other)
    is_assumed = found is not None and found.is_assumed
    return {"refused": not found, "assumed": is_assumed, "wrong": bool(found) and not is_assumed}


TRIALS: dict[str, Callable[[Case], Scores]] = {
    trial.__name__: trial for trial in (cropped, warped, published, unrelated)
}


@dataclass(frozen=True)
class Options:
    split: str = option("test", "The pairs to use.", ["train", "test"])
    trial: str = option("all", "What is done to each pair.", ["all", *TRIALS])
    every: int = option(1, "Use one pair in so many.", minimum=1)
    seed: int = option(0, "For the crops and warps.", minimum=0)


def case(samples: list[datasets.Sample], index: int, seed: list[int]) -> Case:
    turned = samples[index:] + samples[:index]
    others = [sample for sample in turned if sample.scene != samples[index].scene]
    ir, visible = samples[index].read("ir", "vis")
    return Case(ir, visible, others[len(others) // 2].read("vis")[0], np.random.default_rng(seed))


def measure(flags: Options, _: list[str]) -> None:
    for title in TRIALS if flags.trial == "all" else [flags.trial]:
        rows = []
        everything: list[Scores] = []
        for number, name in enumerate(SETS):
            samples = datasets.load(name, flags.split, ("ir", "vis"))
            chosen = range(0, len(samples), flags.every)
            found = [TRIALS[title](case(samples, n, [flags.seed, number, n])) for n in chosen]
            rows.append({title: name, "pairs": len(found)} | metrics.mean(found))
            everything += found
        rows.append({title: "all", "pairs": len(everything)} | metrics.mean(everything))
        print(text_tables.as_table(rows))


if __name__ == "__main__":
    entry.run(Options, measure, __doc__)
