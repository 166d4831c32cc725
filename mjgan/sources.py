"""Clips, and the pairing of their infrared and visible frames by time."""

import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from common import parallel
from common.errors import FusionError
from common.frame import Frame
from common.io import folders
from common.io.frames import FrameSource, LazyFrame
from mjgan import pairing
from mjgan.thermal import grids, intake, reading

log = logging.getLogger(__name__)

DEFAULT_RATE = 30.0
Pair = tuple[Frame, Frame]


def _without_data(frame: LazyFrame, visible: LazyFrame) -> Frame:
    thermal = intake.accept(frame.read(), visible.read())
    nothing = np.zeros_like(thermal.pixels)
    return dataclasses.replace(thermal, pixels=nothing, valid=nothing.astype(bool), chosen=None)


def thermal_source(path: Path) -> FrameSource:
    """A file or a folder, which may hold grids of temperatures in place of pictures."""
    if path.is_dir() and not any(map(folders.is_still, folders.entries(path))):
        found = folders.stills(path, or_else=grids.SUFFIXES)
        return FrameSource(found) if found else FrameSource.open(path)
    return FrameSource.open(path)


class Clip:
    """A video, which has its own times, or a sequence, which is given a rate."""

    def __init__(self, source: FrameSource, sequence_rate: float) -> None:
        source.check_one_axis()
        self.source, self.video = source, next(iter(source.videos.values()), None)
        self.files = source.paths
        self.count = self.video.packets if self.video else len(source)
        self.rate = self.video.rate if self.video else sequence_rate
        self.seconds = self.video.seconds if self.video else self.count / self.rate

    def __iter__(self) -> Iterator[LazyFrame]:
        for index, frame in enumerate(self.source):
            yield frame if self.video else frame._replace(time=index / self.rate)


class ThermalClip(Clip):
    """Its files are read for their own data, where they hold more than a picture."""

    def __init__(self, source: FrameSource, sequence_rate: float, emissivity: float | None) -> None:
        super().__init__(source, sequence_rate)
        self.emissivity = emissivity

    def _read(self, frame: LazyFrame) -> Frame:
        shot = None
        if frame.path and not self.video:
            shot = reading.read_own_data(frame.path, self.emissivity)
        thermal = shot.thermal if shot else frame.read()
        reading.check_emissivity(self.emissivity, thermal)
        return dataclasses.replace(thermal, time=frame.time)

    def __iter__(self) -> Iterator[LazyFrame]:
        return (x._replace(read=functools.partial(self._read, x)) for x in super().__iter__())


class Footage:
    """Two videos, folders or multi-page files, as pairs of frames at the visible one's times."""

    def __init__(
        self,
        ir: Path,
        visible: Path,
        fps: float | None = None,
        ir_delay: float = 0.0,
        emissivity: float | None = None,
    ) -> None:
        """`fps` is the rate of whichever is not a video. The infrared clip starts `ir_delay`
        seconds after the visible one.
        """
        are_folders = ir.is_dir() and visible.is_dir()
        paired = pairing.pair_files(ir, visible, in_order=True) if are_folders else {}
        sources = [FrameSource(paths) for paths in zip(*paired.values(), strict=True)]
        sources = sources or [thermal_source(ir), FrameSource.open(visible)]
        videos = [video for source in sources for video in source.videos.values()]
        sequence_rate = fps or (videos[0].rate if videos else DEFAULT_RATE)
        self.ir = ThermalClip(sources[0], sequence_rate, emissivity)
        self.visible, self._delay = Clip(sources[1], sequence_rate), ir_delay
        self.files = [path for source in sources for path in source.paths]
        self.rate, self.count = self.visible.rate, self.visible.count
        self._by_time = len(videos) + bool(fps) > 1 or bool(ir_delay)
        if self._by_time:
            ir_end = self.ir.seconds + ir_delay
            if not (ir_end > 0 and ir_delay < self.visible.seconds):
                raise FusionError(f"--ir_delay={ir_delay:g}: leaves no moment that both clips show")
            self.count = min(self.count, round(self.count * ir_end / self.visible.seconds))
            if abs(ir_end - self.visible.seconds) > 1 / self.ir.rate + 1 / self.rate:
                log.info(
                    "%s and %s differ in length; the result ends with the shorter.", ir, visible
                )
        elif abs(self.ir.count - self.count) > (2 if videos else 0):
            advice = "; give the sequence's rate with --fps" if videos else ""
            raise FusionError(
                f"{ir}: has {self.ir.count} frames, but {visible} has {self.count}{advice}"
            )

    def _showing(self, lead_in: bool) -> Iterator[tuple[LazyFrame, LazyFrame]]:
        """With each visible frame, the infrared one that is showing at its time."""
        slack = max(
            0.25 / max(self.rate, self.ir.rate), 0.00051
        )  # Time stamps are rounded, often to 1 ms.
        # An infrared frame may serve several visible ones, and is converted once.
        frames = (x._replace(read=functools.cache(x.read)) for x in self.ir)
        current, coming = next(frames), next(frames, None)
        for visible in self.visible:
            time = visible.time - self._delay + slack
            if time < 0:
                if lead_in:
                    yield LazyFrame(functools.partial(_without_data, current, visible)), visible
                continue
            while coming and coming.time <= time:
                current, coming = coming, next(frames, None)
            if not coming and time >= max(self.ir.seconds, current.time + 1 / self.ir.rate):
                return
            yield current, visible

    def pairs(
        self, every: int = 1, limit: int | None = None, lead_in: bool = False
    ) -> Iterator[Pair]:
        """Every so many of the first `limit`. Only those are converted.

        With `lead_in`, visible frames from before the infrared clip are paired with an empty one.
        """

        def read(pair: tuple[LazyFrame, LazyFrame]) -> Pair:
            ir, visible = pair
            time = visible.time if self._by_time or not self.ir.video else ir.time
            return ir.read(), dataclasses.replace(visible.read(), time=time)

        found = (
            self._showing(lead_in) if self._by_time else zip(self.ir, self.visible, strict=False)
        )
        chosen = itertools.islice(found, 0, limit, every)
        # A video's frames are decoded already; only files are worth reading on other threads.
        return (
            map(read, chosen)
            if self.ir.video and self.visible.video
            else parallel.ordered_map(read, chosen)
        )
