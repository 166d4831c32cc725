"""Measures what scores on pairs do not show: lost fluorescence, and blotches in a background.

Signal is the result over the maximum projection, in the projection's brightest tenth and above the
stack's median. Structure is the deviation of a band (sigma 2 less sigma 8) in a smooth background
that is drawn afresh for each frame, over that of the frame which has most. Nothing is aligned.

Example: python -m experiments.hard_stacks zstacks/xyz*.tif
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile

import msgan
from common import pixels
from common.cli import entry, text_tables
from common.cli.options import option
from common.data import datasets
from msgan import defocus, photographs

SIZE, FRAMES = (768, 512), 5
CLEARANCE = 32  # Pixels from the subject, within which the band holds the subject's own outline.


@dataclass(frozen=True)
class Options:
    split: str = option("test", "Where the subjects come from.", ["val", "test"])
    stacks: int = option(8, "Stacks with a background that changes.", minimum=1)
    models: tuple[str, ...] = option(("plus",), "Our models to score.")


def signal(fused: np.ndarray, planes: np.ndarray) -> float:
    projection, floor = planes.max(0), np.median(planes)
    brightest = projection >= np.percentile(projection, 90)
    return float((fused[brightest].mean() - floor) / (projection[brightest].mean() - floor))


def structure(fused: np.ndarray, frames: Sequence[np.ndarray], background: np.ndarray) -> float:
    def deviation(image: np.ndarray) -> float:
        fine, broad = (cv2.GaussianBlur(pixels.grey(image) / 1, (0, 0), x) for x in (2, 8))
        return float((fine - broad)[background].std())

    return deviation(fused) / max(map(deviation, frames))


def changing_stack(
    photograph: np.ndarray, mask: np.ndarray, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """Frames of a photograph's object before broad blotches, and where those are in the clear."""
    onto = np.column_stack([np.eye(2), np.subtract(SIZE, pixels.size(mask)) // 2])
    colour, alpha = (cv2.warpAffine(x, onto, SIZE) for x in (pixels.rgb(photograph), mask))
    depth = defocus.ramp(alpha.shape, 0.5, 2, rng)
    subject = defocus.Layer(defocus.linear(colour), alpha[..., None] / np.float32(255), depth)
    frames = []
    for focus in np.linspace(0.1, 0.9, FRAMES).tolist():
        blotches = cv2.GaussianBlur(rng.standard_normal(alpha.shape, np.float32), (0, 0), 50)
        tones = np.clip(120 + 30 * (blotches - blotches.mean()) / blotches.std(), 0, 255)
        ground = defocus.Layer(
            defocus.linear(pixels.rgb(tones)), np.ones_like(depth), np.full_like(depth, focus)
        )
        picture = 255 * defocus.render([ground, subject], focus, 8)
        frames.append(defocus.photographed(picture, 1.5, 100, rng))
    distance = cv2.distanceTransform(np.uint8(alpha == 0), cv2.DIST_L2, 5)
    return frames, distance > CLEARANCE


def _channels(paths: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Each channel of ZYX or ZCYX TIFF files, as Z x H x W."""
    for path in map(Path, paths):
        planes = tifffile.imread(path)
        for index, channel in enumerate(np.moveaxis(planes, 1, 0) if planes.ndim > 3 else [planes]):
            yield f"{path.stem} {index + 1}", channel


def measure(flags: Options, paths: list[str]) -> None:
    samples = datasets.load("segmentation", flags.split, photographs.ROLES)[: flags.stacks]
    changing = [
        changing_stack(*photographs.photograph(sample), np.random.default_rng(index))
        for index, sample in enumerate(samples)
    ]
    rows: list[dict[str, object]] = []
    for model in flags.models:
        signals = {
            f"signal, {name}": signal(msgan.fuse_stack(list(x), model, align=False), x)
            for name, x in _channels(paths)
        }
        if each := list(signals.values()):
            signals |= {"signal, mean": float(np.mean(each)), "signal, least": min(each)}
        found = [structure(msgan.fuse_stack(x, model, align=False), x, at) for x, at in changing]
        values = signals | {"structure, mean": float(np.mean(found)), "structure, most": max(found)}
        rows += [{"model": model, "measure": name, "value": x} for name, x in values.items()]
    print(text_tables.as_table(rows), end="")


if __name__ == "__main__":
    entry.run(Options, measure, __doc__)
