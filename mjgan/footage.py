"""Two videos or frame sequences, as pairs of frames in time."""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import parallel
from common.cli import options
from common.errors import FusionError
from common.io import files, images, video

CALIBRATION_FRAMES = 8
Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Clip:
    """A video, a folder of frames, or the pages of an image file."""

    files: list[Path]
    count: int
    rate: float | None
    frames: Callable[[], Iterator[np.ndarray]]


def _clip(path: Path, unwanted: Collection[Path]) -> Clip:
    if path.suffix.lower() in video.SUFFIXES and not path.is_dir():
        movie = video.Video(path)
        return Clip([path], movie.stated_count, movie.rate, movie.frames)
    if not path.is_dir():
        pages = images.pages(path)
        return Clip([path], len(pages), None, lambda: (images.read(path, n) for n in pages))
    if not (paths := [x for x in files.listing(path, images.SUFFIXES) if x not in unwanted]):
        raise FusionError(f"{path}: holds no images")
    return Clip(paths, len(paths), None, lambda: parallel.ahead(images.read, paths))


def partners(ir: Path, visible: Path) -> tuple[dict[str, tuple[Path, Path]], list[Path]]:
    """Two folders' images that share a name, and the rest, which are listed if any do."""
    first, second = (files.by_stem(files.listing(x, images.SUFFIXES)) for x in (ir, visible))
    shared = {stem: (path, second[stem]) for stem, path in first.items() if stem in second}
    alone = [path for path in (*first.values(), *second.values()) if path.stem not in shared]
    for path in alone if shared else ():
        options.note(f"{path}: has no partner")
    return shared, alone


def _retimed(frames: Iterator[np.ndarray], step: float) -> Iterator[np.ndarray]:
    """The frame that is showing at every `step` frames' time."""
    tick = 0
    for index, frame in enumerate(frames):
        while tick * step < index + 1 - 1e-6:
            tick += 1
            yield frame


class Footage:
    """Videos are paired by time, at the visible one's rate; folders by name, or else by order."""

    def __init__(self, ir: Path, visible: Path) -> None:
        shared, alone = partners(ir, visible) if ir.is_dir() and visible.is_dir() else ({}, [])
        self.ir, self.visible = (
            _clip(path, set(alone) if shared else ()) for path in (ir, visible)
        )
        self.step = self.ir.rate / self.visible.rate if self.ir.rate and self.visible.rate else 1
        counts = round(self.ir.count / self.step), self.visible.count
        self.count, self.rate = min(counts), self.visible.rate or self.ir.rate
        if counts[0] != counts[1] and not (self.ir.rate or self.visible.rate):
            raise FusionError(f"{ir}: has {counts[0]} frames, but {visible} has {counts[1]}")
        if abs(counts[0] - counts[1]) > 1 / self.step + 1:
            options.note(f"{ir} and {visible} differ in length; the result ends with the shorter.")

    def __iter__(self) -> Iterator[Pair]:
        return zip(_retimed(self.ir.frames(), self.step), self.visible.frames(), strict=False)

    def samples(self) -> Iterator[Pair]:
        """A few pairs from the first 300, to calibrate on."""
        every = max(min(self.count, 300) // CALIBRATION_FRAMES, 1)
        return itertools.islice(self, 0, every * CALIBRATION_FRAMES, every)
