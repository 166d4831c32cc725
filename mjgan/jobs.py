"""Fuses files: a pair of pictures, or two clips."""

import dataclasses
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import parallel, pixels
from common.frame import Frame
from common.io import frames, images, tags
from common.result import Result
from mjgan.fusion import Fuser
from mjgan.registration import calibration
from mjgan.registration.transform import Transform
from mjgan.sources import Footage, Pair
from mjgan.thermal.levels import Range

log = logging.getLogger(__name__)

_CALIBRATION_PAIRS, _CALIBRATION_WINDOW = 8, 300  # So many, from a clip's first so many frames.


@dataclass(frozen=True)
class Method:
    """How to fuse."""

    model: str | Path = "plus"
    align: bool = True
    transform: Transform | None = None  # Used in place of aligning.
    ir_range: Range | None = None

    def fuser(self, pairs: Iterator[Pair], name: str) -> Fuser:
        transform = self.transform
        if self.align and not transform:
            transform = calibration.calibrate(pairs, name)
            if not transform.is_plain:
                log.info("%s: registered to the visible frame.", name)
        return Fuser(self.model, transform, self.ir_range)


@dataclass(frozen=True, kw_only=True)
class PairResult(Result):
    transform: Transform


def _fuse(fuser: Fuser, pair: Pair, title: str, keep_sources: bool) -> PairResult:
    fused = fuser.fuse_frames(*pair)
    sources = []
    if keep_sources:
        shown = pixels.to_depth(fused.thermal, np.uint8, pixels.dtype_max(fused.thermal.dtype))
        sources = [Frame(shown, "Infrared"), dataclasses.replace(pair[1], name="Visible")]
    return PairResult(
        title, fused.image, fuser.model.exported.label, "ir", sources, transform=fused.transform
    )


def fuse_files(
    ir: Path,
    visible: Path,
    output: Path,
    method: Method,
    save_transform: Path | None = None,
    keep_sources: bool = False,
) -> PairResult:
    def read(path: Path) -> Frame:
        return frames.read_single(path, "name a video as the output")

    thermal, photograph = parallel.ordered_map(read, [ir, visible])
    fuser = method.fuser(iter([(thermal, photograph)]), str(ir))
    result = _fuse(fuser, (thermal, photograph), f"{ir.name} and {visible.name}", keep_sources)
    images.write(output, result.image, tags.read(visible))
    if save_transform:
        result.transform.save(save_transform)
    return result


def fuse_video(
    footage: Footage,
    output: Path,
    method: Method,
    save_transform: Path | None = None,
    keep_sources: bool = False,
) -> PairResult:
    from common.io import video_writing  # Imported late: stills should not wait for FFmpeg to load.

    every = max(min(footage.count, _CALIBRATION_WINDOW) // _CALIBRATION_PAIRS, 1)
    fuser = method.fuser(footage.pairs(every, every * _CALIBRATION_PAIRS), str(footage.files[0]))
    results: list[PairResult] = []

    def fuse(pair: Pair) -> Frame:
        if results:
            return fuser.fuse_frames(*pair).image
        results.append(_fuse(fuser, pair, f"{output}, first frame", keep_sources))
        return results[0].image

    # One frame at a time and in order, but beside the decoding and encoding of its neighbours.
    fused = parallel.progress(
        parallel.ordered_map(fuse, footage.pairs(), 1), footage.count, "frame"
    )
    video_writing.write(output, fused, footage.rate, footage.visible.video)
    if save_transform:
        results[0].transform.save(save_transform)
    return results[0]
