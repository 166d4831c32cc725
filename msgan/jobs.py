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
from msgan.stacking import Stack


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


def _position(frames: FrameSource, reference: str) -> int:
    """Of a frame that is given by name or by number; by default, the middle one."""
    if not reference:
        return len(frames) // 2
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
    align: bool = True,
    reference: str = "",
    keep_sources: bool = False,
) -> StackResult:
    """With `keep_sources`, the result holds the first, middle and last frames, aligned."""
    frames.check_one_axis()
    if len(frames) < 2:
        raise FusionError(f"{frames.paths[0]}: a stack needs two frames or more, and this is one")
    loaded, position = fusion.load(model), _position(frames, reference)
    stack = Stack(frames, position, align)
    image, depth = stack.fuse(loaded, with_depth=bool(outputs.depth))
    formats.output_format(outputs.image, pixels.size(image.pixels))  # Before anything is written.
    own_tags, saved = tags.read(frames.owners[position]), outputs.aligned_files(frames)
    if outputs.depth and depth is not None:
        levels = pixels.rescale(depth, 65535, np.uint16)
        images.write(outputs.depth, Frame(levels, stated_white=65535))
    shown, sources = {0, len(frames) // 2, len(frames) - 1} if keep_sources else set(), []
    for index, frame in enumerate(stack.aligned() if saved or shown else []):
        path = frames.owners[index]
        if saved:  # Its pixels now lie where the reference's do.
            moved = dataclasses.replace(tags.read(path), georeference=own_tags.georeference)
            images.write(saved[index], frame, moved, images.ALIGNED)
        if index in shown:
            white = (
                image.white
                * pixels.dtype_max(frame.pixels.dtype)
                / pixels.dtype_max(image.pixels.dtype)
            )
            sources.append(Frame(frame.pixels, f"{path.name} (frame {index})", stated_white=white))
    images.write(outputs.image, image, own_tags)
    title = f"{outputs.image.name}, from {len(frames)} frames"
    return StackResult(title, image, loaded.exported.label, "focus", sources, depth=depth)
