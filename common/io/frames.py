"""One lazy sequence of frames for a file, a folder, TIFF pages, RAW and video."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from common.errors import FusionError
from common.frame import Frame
from common.io import decoding, files, folders, formats, raw

if TYPE_CHECKING:
    from common.io.video import Video


class LazyFrame(NamedTuple):
    """A frame that is not decoded until it is wanted. Any thread may `read` it."""

    read: Callable[[], Frame]
    path: Path | None = None
    time: float = 0.0  # As in `Frame`, for a video.


def _open_video(path: Path) -> Video:
    from common.io.video import Video  # Imported late: stills should not wait for FFmpeg to load.

    return Video(path)


class FrameSource:
    """The frames of some files, in order. Each pass over them reads them afresh."""

    def __init__(self, paths: Sequence[Path]) -> None:
        for path in paths:
            files.check_input(path)
            formats.check_readable(path)
        self.paths = list(paths)
        self.videos = {path: _open_video(path) for path in paths if formats.is_video(path)}
        layouts = {path: layout for path in paths if (layout := decoding.tiff_layout(path))}
        self._pages = {path: len(layout.frames) for path, layout in layouts.items()}
        # For each file that names them, the lengths of its axes: time (T), channel (C), depth (Z).
        self.axes: dict[Path, dict[str, int]] = {
            path: layout.axes for path, layout in layouts.items() if layout.axes
        }
        raws = [path for path in paths if formats.suffix(path) in formats.RAW]
        self._white_balance = raw.white_balance(raws[len(raws) // 2]) if raws else []

    @classmethod
    def open(cls, *inputs: Path) -> FrameSource:
        """From files, which are always used, and folders, whose earlier results are not."""

        def inside(folder: Path) -> list[Path]:
            if not (paths := folders.stills(folder, prefer_raw=True)):
                deeper = [x for x in folders.entries(folder) if x.is_dir() or formats.is_video(x)]
                hint = f"; give what is inside it, such as {deeper[0]}" if deeper else ""
                raise FusionError(f"{folder}: holds no images{hint}")
            return folders.without_earlier_results(paths)

        return cls([x for path in inputs for x in (inside(path) if path.is_dir() else [path])])

    def check_one_axis(self) -> None:
        """Refuses a file whose pages are not one sequence, since they would be mixed up."""
        for path, axes in self.axes.items():
            if len(axes) > 1:
                shape = " x ".join(f"{length} {axis}" for axis, length in axes.items())
                raise FusionError(
                    f"{path}: has several axes ({shape}); save each channel or time as its own file"
                )

    @functools.cached_property
    def owners(self) -> list[Path]:
        """Each frame's file."""
        counts = self._pages | {path: video.count for path, video in self.videos.items()}
        return [path for path in self.paths for _ in range(counts.get(path, 1))]

    def __len__(self) -> int:
        return len(self.owners)

    def __iter__(self) -> Iterator[LazyFrame]:
        for path in self.paths:
            if video := self.videos.get(path):
                for index, (time, picture) in enumerate(video.decoded()):
                    name = f"{path}, frame {index}"
                    yield LazyFrame(
                        functools.partial(video.convert, picture, name, time), path, time
                    )
            elif formats.suffix(path) in formats.RAW:
                yield LazyFrame(functools.partial(raw.develop, path, self._white_balance), path)
            else:
                for page in range(count := self._pages.get(path, 1)):
                    name = f"{path}, page {page}" if count > 1 else str(path)
                    yield LazyFrame(functools.partial(decoding.read_frame, path, page, name), path)


def read_single(path: Path, advice: str = "save each as a file") -> Frame:
    """The one frame of a file. `advice` says what to do with a file that has more."""
    source = FrameSource([path])
    if source.videos or len(source) > 1:
        raise FusionError(f"{path}: has several frames; {advice}")
    return next(iter(source)).read()
