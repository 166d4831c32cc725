"""Pairs infrared frames with visible ones: by name in folders, by time in clips."""

import dataclasses
import functools
import itertools
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from common import parallel
from common.errors import FusionError
from common.frame import Frame
from common.io import folders
from common.io.frames import FrameSource, LazyFrame

log = logging.getLogger(__name__)

DEFAULT_RATE = 30.0
Pair = tuple[Frame, Frame]
# A drone names its cameras' files alike, but for the last letter and up to a second in the time.
_DRONE_NAME = re.compile(r"(?P<start>.*?)(?:(?P<time>\d{14})_)?(?P<number>\d+)_(?P<camera>[TVWZ])")
_VISIBLE_CAMERAS = "VWZ"  # The only one, the wide one, the zoom: the first that is there is used.
_MAX_SECONDS_APART = 2


def _seconds_apart(first: str | None, second: str | None) -> float:
    if first == second:
        return 0
    try:
        times = [datetime.strptime(text or "", "%Y%m%d%H%M%S") for text in (first, second)]
    except ValueError:
        return float("inf")
    return abs((times[0] - times[1]).total_seconds())


def _drone_pairs(ir: Path, visible: Path) -> dict[str, list[Path]]:
    def named(folder: Path, cameras: str) -> list[tuple[re.Match[str], Path]]:
        paths = filter(folders.is_still, folders.entries(folder))
        found = ((_DRONE_NAME.fullmatch(path.stem.upper()), path) for path in paths)
        return [(name, path) for name, path in found if name and name["camera"] in cameras]

    photographs = defaultdict(list)
    for name, path in named(visible, _VISIBLE_CAMERAS):
        photographs[name["start"], name["number"]].append((name["camera"], name["time"], path))
    usable = {*folders.stills(ir), *folders.stills(visible)} if photographs else set()
    paired = {}
    for name, path in named(ir, "T"):
        shots = [
            (camera, shot)
            for camera, time, shot in photographs.get((name["start"], name["number"]), ())
            if {path, shot} <= usable and _seconds_apart(time, name["time"]) <= _MAX_SECONDS_APART
        ]
        if shots:
            paired[path.stem[:-2]] = [path, min(shots)[1]]
    used = {path.stem[:-2] for pair in paired.values() for path in pair}
    for path in sorted(usable, key=folders.natural_order) if paired else ():
        if path.stem[:-2] not in used:
            log.warning("%s: has no partner", path)
    return paired


def pair_files(ir: Path, visible: Path) -> dict[str, list[Path]]:
    """Two folders' pictures that belong together, by name. Those that are left over are logged."""
    if paired := _drone_pairs(ir, visible):
        return paired
    return {} if ir.samefile(visible) else folders.pair_folders([ir, visible])


class _Clip:
    """A video, which has its own times, or a sequence, which is given a rate."""

    def __init__(self, source: FrameSource, sequence_rate: float) -> None:
        source.check_one_axis()
        self.source, self.video = source, next(iter(source.videos.values()), None)
        self.count = self.video.packets if self.video else len(source)
        self.rate = self.video.rate if self.video else sequence_rate
        self.seconds = self.video.seconds if self.video else self.count / self.rate

    def __iter__(self) -> Iterator[LazyFrame]:
        for index, frame in enumerate(self.source):
            yield frame if self.video else frame._replace(time=index / self.rate)


class Footage:
    """Two videos, folders or multi-page files, as pairs of frames at the visible one's times."""

    def __init__(self, ir: Path, visible: Path, fps: float | None = None) -> None:
        """`fps` is the rate of whichever is not a video."""
        paired = pair_files(ir, visible) if ir.is_dir() and visible.is_dir() else {}
        sources = [FrameSource(paths) for paths in zip(*paired.values(), strict=True)]
        sources = sources or [FrameSource.open(path) for path in (ir, visible)]
        videos = [video for source in sources for video in source.videos.values()]
        sequence_rate = fps or (videos[0].rate if videos else DEFAULT_RATE)
        self.ir, self.visible = (_Clip(source, sequence_rate) for source in sources)
        self.files = [path for source in sources for path in source.paths]
        self.rate, self.count = self.visible.rate, self.visible.count
        self._by_time = len(videos) + bool(fps) > 1
        if self._by_time:
            self.count = min(self.count, round(self.count * self.ir.seconds / self.visible.seconds))
            if abs(self.ir.seconds - self.visible.seconds) > 1 / self.ir.rate + 1 / self.rate:
                log.info(
                    "%s and %s differ in length; the result ends with the shorter.", ir, visible
                )
        elif abs(self.ir.count - self.count) > (2 if videos else 0):
            advice = "; give the sequence's rate with --fps" if videos else ""
            raise FusionError(
                f"{ir}: has {self.ir.count} frames, but {visible} has {self.count}{advice}"
            )

    def _showing(self) -> Iterator[tuple[LazyFrame, LazyFrame]]:
        """With each visible frame, the infrared one that is showing at its time."""
        slack = max(
            0.25 / max(self.rate, self.ir.rate), 0.00051
        )  # Time stamps are rounded, often to 1 ms.
        # An infrared frame may serve several visible ones, and is converted once.
        frames = (x._replace(read=functools.cache(x.read)) for x in self.ir)
        current, coming = next(frames), next(frames, None)
        for visible in self.visible:
            time = visible.time + slack
            while coming and coming.time <= time:
                current, coming = coming, next(frames, None)
            if not coming and time >= max(self.ir.seconds, current.time + 1 / self.ir.rate):
                return
            yield current, visible

    def pairs(self, every: int = 1, limit: int | None = None) -> Iterator[Pair]:
        """Every so many of the first `limit`. Only those are converted."""

        def read(pair: tuple[LazyFrame, LazyFrame]) -> Pair:
            ir, visible = pair
            time = visible.time if self._by_time or not self.ir.video else ir.time
            return ir.read(), dataclasses.replace(visible.read(), time=time)

        found = self._showing() if self._by_time else zip(self.ir, self.visible, strict=False)
        chosen = itertools.islice(found, 0, limit, every)
        # A video's frames are decoded already; only files are worth reading on other threads.
        return (
            map(read, chosen)
            if self.ir.video and self.visible.video
            else parallel.ordered_map(read, chosen)
        )
