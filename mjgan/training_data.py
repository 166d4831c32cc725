"""The registered pairs that both infrared models train and validate on."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from common import metrics, pixels
from common.data import datasets
from common.frame import Frame
from common.io import frames
from common.training import patches
from common.training.settings import Settings
from common.training.task import Validation
from mjgan.registration.transform import Transform
from mjgan.thermal import intake, levels

ROLES = ("ir", "vis")
MAX_PER_SCENE = 3  # Frames of one sequence differ little.


def read_pair(sample: datasets.Sample, transform: Transform | None = None) -> np.ndarray:
    """H x W x 2: infrared and visible in 8-bit grey, prepared as for fusing, where both reach."""
    ir, visible = frames.read_single(sample.paths["ir"]), Frame(sample.read("vis")[0])
    ir = intake.accept(ir, visible, transform.ir_size if transform else None)
    transform = Transform.between(ir.pixels, visible.pixels, ir.name, transform)
    shown = pixels.rescale(transform.apply(levels.to_display(ir)), 255, np.uint8)
    pair = np.dstack([shown, metrics.grey(visible.pixels)])
    if transform.is_plain:
        return pair
    left, top, width, height = cv2.boundingRect(cv2.compare(transform.coverage, 255, cv2.CMP_EQ))
    return pair[top : top + height, left : left + width]


class Data(NamedTuple):
    pairs: list[np.ndarray]
    scenes: list[str]  # One for each pair.
    validation: list[np.ndarray]
    record: dict[str, Any]


def few_per_scene(samples: list[datasets.Sample]) -> list[datasets.Sample]:
    seen: Counter[str] = Counter()
    kept = []
    for sample in samples:
        seen[sample.scene] += 1
        if seen[sample.scene] <= MAX_PER_SCENE:
            kept.append(sample)
    return kept


def load(settings: Settings, saved_transform: str = "") -> Data:
    transform = Transform.load(saved_transform) if saved_transform else None
    train, held = datasets.train_and_validation(settings.data, ROLES, settings.validation_scenes)
    validation = [read_pair(sample, transform) for sample in few_per_scene(held)]
    scenes = list(dict.fromkeys(sample.scene for sample in held))
    record = {"sets": settings.data, "training_pairs": len(train), "validation_scenes": scenes}
    return Data(
        [read_pair(x, transform) for x in train], [x.scene for x in train], validation, record
    )


def gan_batch(grid: patches.Patches, s: Settings, step: int) -> dict[str, np.ndarray]:
    """Patches in [-1, 1], and soft labels for two discriminators."""
    rng = np.random.default_rng([s.seed, step])
    pair = pixels.signed(grid.batch(s.seed, step, s.batch_size))
    return {
        "ir": pair[..., :1],
        "visible": pair[..., 1:],
        "real": rng.uniform(0.7, 1.2, (s.batch_size, 2)).astype(np.float32),  # Soft label a.
        "fake": rng.uniform(0.0, 0.3, (s.batch_size, 2)).astype(np.float32),  # Soft label b.
    }


def run_generator(
    network: Callable[..., Any], stretch: bool, ir: np.ndarray, visible: np.ndarray
) -> np.ndarray:
    """What a network that works in [-1, 1] makes of an 8-bit pair."""
    sources = [pixels.signed(image)[None, ..., None] for image in (ir, visible)]
    fused = np.asarray(network(sources))[0, ..., 0]
    return pixels.unsigned(2 * pixels.stretch(fused) - 1 if stretch else fused)


def validation_score(scores: dict[str, float]) -> float:
    """The geometric mean of the scores that compare a result with its sources."""
    return float(
        np.prod([max(scores[name], 0) for name in ("MSSIM", "VIF", "SCD", "Qabf")]) ** 0.25
    )


def validate(
    pairs: list[np.ndarray],
    side: int,
    fuse: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Validation:
    """Scores centre crops, so that time and memory do not depend on the size of the images."""
    crops = [patches.window(pair, side) for pair in pairs]
    triples = [(x[..., 0], x[..., 1], fuse(x[..., 0], x[..., 1])) for x in crops]
    scores = metrics.mean([metrics.score(*triple, "ir") for triple in triples])
    shown = triples[:: math.ceil(len(triples) / 6)]
    return Validation(
        validation_score(scores), scores, np.hstack([np.vstack(triple) for triple in shown])
    )
