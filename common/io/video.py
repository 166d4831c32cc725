"""Reads video, through PyAV."""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from common import hardware, pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import files, formats

_USUAL_RATE = 30.0  # For a stream that states none.
_UNKNOWN = 2**30  # What a streamed AVI gives as its number of frames.
_LEEWAY = 0.1  # Seconds, beyond one frame, by which a whole file's stated length may be out.


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    files.check_input(path)
    try:
        # The whitelist stops a playlist under a video's name from reaching for the network.
        options = {"protocol_whitelist": "file"}
        container = av.open(str(path.absolute()), options=options)
    except av.FFmpegError as error:
        raise FusionError(f"{path}: is not a readable video, or is truncated") from error
    with container:
        yield container


def _whole_pictures(container: Any, stream: Any) -> Iterator[Any]:
    """A cut between key frames leaves pictures that cannot be shown. Any later fault is damage."""
    has_begun = False
    for packet in container.demux(stream):
        try:
            for picture in packet.decode():
                if not picture.is_corrupt:
                    has_begun = True
                    yield picture
                elif has_begun:
                    raise av.InvalidDataError(0, "a picture is incomplete")
        except av.InvalidDataError:
            if has_begun:
                raise


class Video:
    """A file's frames, upright, in grey or RGB at 8 or 16 bits. It can be read many times."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._converter, self._converter_lock = VideoReformatter(), threading.Lock()
        with opened(path) as container:
            if not (stream := container.streams.best("video")) or not stream.codec_context:
                raise FusionError(f"{path}: holds no video that can be read")
            codec = stream.codec_context
            formats.check_size(path, codec.width, codec.height)
            self.rate = float(stream.guessed_rate or stream.average_rate or _USUAL_RATE)
            self.primaries, self.transfer = codec.color_primaries, codec.color_trc
            self.pixel_shape = stream.sample_aspect_ratio
            self.start = float((stream.start_time or 0) * stream.time_base)
            self.packets, self.seconds = self._survey(container, stream)

    def _survey(self, container: Any, stream: Any) -> tuple[int, float]:
        """The picture's packets and length, without decoding. A file that ends early is refused.

        A stated frame count is no guide to that: a trimmed file holds frames that it does not
        show, and a streamed one states none.
        """
        count, ends = 0, defaultdict[int, float](float)
        try:
            for packet in container.demux():
                if packet.stream is stream and packet.size:
                    if packet.is_corrupt:
                        raise self._damaged(count)
                    count += not packet.is_discard
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = float((stamp + (packet.duration or 0)) * packet.time_base)
                    ends[packet.stream_index] = max(ends[packet.stream_index], end)
        except av.FFmpegError as error:
            raise self._damaged(count) from error
        stated = (container.duration or 0) / av.time_base
        if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to fit.
            stated = float(stream.frames * stream.time_base) if stream.frames < _UNKNOWN else 0
        if not count or 0 < max(ends.values(), default=0) < stated - 1 / self.rate - _LEEWAY:
            raise self._damaged(count)
        return count, max(ends[stream.index] - self.start, 0) or count / self.rate

    def _damaged(self, count: int) -> FusionError:
        return FusionError(f"{self.path}: is truncated or damaged after {count} frames")

    def decoded(self) -> Iterator[tuple[float, Any]]:
        """Each frame's time in seconds from the first, and the picture to give to `convert`."""
        with opened(self.path) as container:
            stream = container.streams.best("video")
            stream.codec_context.thread_count = hardware.cores()
            first, time, count = None, -1 / self.rate, 0
            try:
                for picture in _whole_pictures(container, stream):
                    first = picture.time if first is None else first
                    # AVI has no time stamps but a frame's place, which B-frames put out of order.
                    is_stamped = picture.time is not None and picture.time - first > time
                    if container.format.name == "avi" and stream.codec_context.has_b_frames:
                        is_stamped = False
                    time = picture.time - first if is_stamped else time + 1 / self.rate
                    count += 1
                    yield time, picture
            except av.FFmpegError as error:
                raise self._damaged(count) from error
            if not count:
                raise self._damaged(count)

    @functools.cached_property
    def count(self) -> int:
        """Exact, which takes a decoding; `packets` is nearly always the same."""
        return sum(1 for _ in self.decoded())

    def convert(self, picture: Any, name: str, time: float) -> Frame:
        bits, is_grey = picture.format.components[0].bits, picture.format.name.startswith("gray")
        if is_grey:  # Deep grey is a sensor's counts, which must not be scaled.
            form = "gray" if bits <= 8 else f"gray{bits}le" if bits <= 16 else "gray16le"
        else:
            form = "rgb24" if bits <= 8 else "rgb48le"
        with self._converter_lock:  # One converter for all frames, since it is slow to set up.
            image = self._converter.reformat(picture, format=form, threads=1).to_ndarray()
        image = pixels.as_image(np.rot90(image, round(picture.rotation / 90)), name)
        white: float | None = pixels.dtype_max(image.dtype)
        if is_grey and bits > 8:
            white = 2**bits - 1 if bits < 16 else None
        return Frame(image, name, stated_white=white, time=time)
