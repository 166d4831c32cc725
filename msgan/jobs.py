"""Fuses a stack's files, and writes the result, its depth map and its aligned frames."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import formats, images, tags
from common.io.frames import FrameSource
from common.result import Result
from msgan import fusion
from msgan.stacking import Handling, Stack


@dataclass(frozen=True)
class Outputs:
    image: Path
    depth: Path | None = None
    aligned: Path | None = None  # A folder.

    def aligned_files(self, frames: FrameSource) -> list[Path]:
        if not self.aligned:
            return []
        return [self.aligned / f"{n:03}_{path.stem}.tif" for n, path in enumerate(frames.owners)]

    def files(self, frames: FrameSource) -> list[Path]:
        paths = [self.image, *filter(None, [self.depth]), *self.aligned_files(frames)]
        for path in paths:
            formats.output_format(path)
        return paths


@dataclass(frozen=True, kw_only=True)
class StackResult(Result):
    depth: np.ndarray | None  # As in `stacking.Stacked`; only if a depth map was asked for.


def frame_number(frames: FrameSource, reference: str) -> int | None:
    """Of a frame that is given by name or by number."""
    if not reference:
        return None
    for index, path in enumerate(frames.owners):
        if reference == path.name or Path(reference).resolve() == path.resolve():
            return index
    if reference.isdecimal() and int(reference) < len(frames):
        return int(reference)
    raise FusionError(f"--reference={reference}: is not a frame, or a number below {len(frames)}")


def fuse_files(
    frames: FrameSource,
    outputs: Outputs,
    model: str | Path = "plus",
    handling: Handling = Handling(),  # noqa: B008
    keep_sources: bool = False,
) -> StackResult:
    """With `keep_sources`, the result holds the first, middle and last frames, aligned."""
    frames.check_one_axis()
    loaded, stack = fusion.load(model), Stack(frames, handling)
    stack.align()
    image, depth = stack.fuse(loaded, with_depth=bool(outputs.depth))
    formats.output_format(outputs.image, pixels.size(image.pixels))  # Before anything is written.
    stack.say_what_is_left_out()
    own_tags = tags.read(frames.owners[stack.numbers[stack.reference]])
    saved = outputs.aligned_files(frames)
    if outputs.depth and depth is not None:
        levels = pixels.rescale(depth, 65535 / (len(frames) - 1), np.uint16)
        images.write(outputs.depth, Frame(levels, stated_white=65535))
    shown, sources = {0, len(stack) // 2, len(stack) - 1} if keep_sources else set(), []
    for index, whole in enumerate(stack.aligned() if saved or shown else []):
        number, frame = stack.numbers[index], whole.cut(stack.area)
        path = frames.owners[number]
        if saved:  # Its pixels now lie where the reference's do.
            moved = dataclasses.replace(tags.read(path), georeference=own_tags.georeference)
            images.write(saved[number], frame, moved, images.ALIGNED)
        if index in shown:
            white = (
                image.white
                * pixels.dtype_max(frame.pixels.dtype)
                / pixels.dtype_max(image.pixels.dtype)
            )
            sources.append(Frame(frame.pixels, f"{path.name} (frame {number})", stated_white=white))
    images.write(outputs.image, image, own_tags)
    title = f"{outputs.image.name}, from {len(stack)} frames"
    return StackResult(title, image, loaded.exported.label, "focus", sources, depth=depth)
