"""Reading and writing video, through OpenCV's FFmpeg."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from common import pixels
from common.errors import FusionError
from common.io import files

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".m4v": "mp4v", ".avi": "MJPG", ".mkv": "FFV1"}
WRITTEN = frozenset(_CODECS)
SUFFIXES = WRITTEN | {".webm", ".mpg", ".mpeg", ".mts", ".wmv"}


class Video:
    """A file's frames, upright, as 8-bit RGB. It can be read any number of times."""

    def __init__(self, path: Path) -> None:
        self.path = path
        capture = self._open()
        self.rate = capture.get(cv2.CAP_PROP_FPS)
        self.stated_count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))

    def _open(self) -> cv2.VideoCapture:
        files.check_input(self.path)
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise FusionError(f"{self.path}: is not a readable video")
        return capture

    def _grabs(self) -> Iterator[cv2.VideoCapture]:
        capture, count = self._open(), 0
        while capture.grab():
            count += 1
            ended = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 * self.rate + 1
            yield capture
        # The stated count can be a duration times a rate, so compare times, and loosely.
        if not count or max(count, ended) < 0.9 * self.stated_count - 2:
            raise FusionError(f"{self.path}: is truncated or damaged after {count} frames")

    def frames(self, every: int = 1) -> Iterator[np.ndarray]:
        for index, capture in enumerate(self._grabs()):
            if index % every == 0:
                yield cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)

    @functools.cached_property
    def count(self) -> int:
        return sum(1 for _ in self._grabs())


def write(path: Path, frames: Iterable[np.ndarray], rate: float) -> None:
    """Writes atomically. An odd width or height gains a repeated line, as codecs need even ones."""
    codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()])
    with files.atomic(path) as draft:
        writer, count = cv2.VideoWriter(), 0
        try:
            for count, frame in enumerate(frames, 1):
                shown = pixels.padded(pixels.rgb(pixels.to_depth(frame, np.uint8)), 2)
                if count == 1:
                    size = pixels.size(shown)
                    if not writer.open(str(draft.resolve()), cv2.CAP_FFMPEG, codec, rate, size):
                        raise OSError("the encoder would not start")
                elif pixels.size(shown) != size:
                    raise FusionError(f"{path}: frame {count} has another size than the first")
                writer.write(cv2.cvtColor(shown, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
        # OpenCV does not report a failed write, so look for the signs of one.
        files.check_room(draft)
        capture = cv2.VideoCapture(str(draft.resolve()), cv2.CAP_FFMPEG)
        saved = sum(1 for _ in iter(capture.grab, False))
        capture.release()
        if saved < count:
            raise OSError("it came out incomplete; is the disk full?")
