"""Writes video, with a source's sound, through PyAV."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import av.filter
import numpy as np
from av.video.reformatter import VideoReformatter

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import files, formats, video

_H264_SIDE = 16384
_SOUND_RATE = 48_000
_TICK = Fraction(1, 90_000)
# FFmpeg's codes for colour: BT.709's primaries, curve or matrix; none stated; JPEG's matrix; RGB.
_BT709, _UNSTATED, _BT601, _RGB = 1, 2, 5, 0
_LIMITED, _FULL = 1, 2


class Encoding(NamedTuple):
    container: str
    codec: str
    pixel_format: str
    matrix: int
    levels: int
    sound: str
    options: dict[str, str]


_H264 = Encoding(
    "mp4", "libx264", "yuv420p", _BT709, _LIMITED, "aac", {"preset": "ultrafast", "crf": "18"}
)
_ENCODINGS = {
    ".mp4": _H264,
    ".m4v": _H264,
    ".mov": _H264._replace(container="mov"),
    ".avi": Encoding("avi", "mjpeg", "yuvj420p", _BT601, _FULL, "pcm_s16le", {"qmax": "3"}),
    ".mkv": Encoding("matroska", "ffv1", "bgr0", _RGB, _FULL, "flac", {}),
}


def _heard(source: Any, track: Any) -> Iterator[Any]:
    for packet in source.demux(track):
        with contextlib.suppress(av.InvalidDataError):  # A cut often leaves half a packet.
            yield from packet.decode()


class _Sound:
    """Encodes a source's sound in step with the picture, and no further than it goes."""

    def __init__(self, source: Any, track: Any, start: float, output: Any, codec: str) -> None:
        self.output = output
        layout = "mono" if track.layout.nb_channels == 1 else "stereo"
        self.stream = output.add_stream(codec, rate=_SOUND_RATE, layout=layout)
        self.blocks, self.time = self._blocks(source, track, start), 0.0

    def _blocks(self, source: Any, track: Any, start: float) -> Iterator[Any]:
        """The sound from the first frame's time, with silence wherever the source has a gap."""
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_abuffer(template=track),
            graph.add("asetpts", f"PTS-({start})/TB"),
            graph.add("aresample", f"{_SOUND_RATE}:async=1:first_pts=0"),
            graph.add("abuffersink"),
        ).configure()
        for block in itertools.chain(_heard(source, track), [None]):
            graph.push(block)
            with contextlib.suppress(av.BlockingIOError, av.EOFError):
                while True:
                    yield graph.pull()

    def advance(self, time: float) -> None:
        while self.time < time and (block := next(self.blocks, None)):
            self.time = block.time + block.samples / _SOUND_RATE
            self.output.mux(self.stream.encode(block))


def _add_stream(
    output: Any, how: Encoding, size: tuple[int, int], rate: Fraction, source: Any
) -> Any:
    stream = output.add_stream(how.codec, rate=rate, options=how.options)
    codec = stream.codec_context
    codec.width, codec.height = size
    codec.pix_fmt, codec.colorspace, codec.color_range = how.pixel_format, how.matrix, how.levels
    codec.time_base = 1 / rate if how.container == "avi" else _TICK  # AVI has one fixed rate.
    codec.thread_count = 1  # The other cores are fusing.
    # Fusing changes neither the primaries nor the curve, so the source's still hold.
    stated = (source.primaries, source.transfer) if source else (_UNSTATED, _UNSTATED)
    codec.color_primaries, codec.color_trc = (_BT709 if x in (0, _UNSTATED) else x for x in stated)
    if source and source.pixel_shape:
        codec.sample_aspect_ratio = source.pixel_shape
    return stream


def _encode(
    output: Any, how: Encoding, frames: Iterable[Frame], rate: Fraction, source: video.Video | None
) -> None:
    converter, stream, sound, last = VideoReformatter(), None, None, -1
    with contextlib.ExitStack() as stack:
        for index, frame in enumerate(frames):
            shown = pixels.padded(pixels.rgb(frame.at_depth(np.uint8)), 2)
            if stream is None:
                size = pixels.size(shown)
                if how.codec == "libx264" and max(size) > _H264_SIDE:
                    raise OSError(f"{pixels.describe(shown)} is too large for H.264; write an .mkv")
                stream = _add_stream(output, how, size, rate, source)
                if source:
                    file = stack.enter_context(video.opened(source.path))
                    # Phones add a spatial track, which FFmpeg cannot decode.
                    if track := next((x for x in file.streams.audio if x.codec_context), None):
                        sound = _Sound(file, track, source.start, output, how.sound)
            elif pixels.size(shown) != size:
                raise FusionError(f"{frame.name}: has another size than the first frame")
            picture = converter.reformat(
                av.VideoFrame.from_numpy_buffer(shown, "rgb24"),
                format=how.pixel_format,
                dst_colorspace="ITU709" if how.matrix == _BT709 else None,
                dst_color_range=how.levels,
                threads=1,
            )
            time, tick = (
                float(index / rate) if frame.time is None else frame.time,
                stream.codec_context.time_base,
            )
            last = max(round(time / tick), last + 1)
            picture.pts, picture.time_base, picture.duration = last, tick, round(1 / rate / tick)
            output.mux(stream.encode(picture))
            if sound:
                sound.advance(time + 1 / rate)
        for encoder in output.streams:
            output.mux(encoder.encode(None))


def write(
    path: Path, frames: Iterable[Frame], rate: float, source: video.Video | None = None
) -> None:
    """Writes 8-bit frames atomically, each at its own time or else at `rate`.

    `source` gives the sound and the colour tags. An odd width or height gains a repeated line,
    as codecs need even ones.
    """
    how = _ENCODINGS[formats.suffix(path)]
    options = {"movflags": "+faststart"} if how.codec == "libx264" else {}  # Plays as it loads.
    with files.atomic(path) as draft:
        try:
            with av.open(str(draft.absolute()), "w", how.container, options) as output:
                _encode(output, how, frames, Fraction(rate).limit_denominator(1001), source)
        except av.FFmpegError as error:
            raise OSError(error.errno, error.strerror) from error
