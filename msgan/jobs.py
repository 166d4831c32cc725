"""Fuses a stack's files, and writes the result, its depth map and its aligned frames."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import formats, images, tags
from common.io.frames import FrameSource
from common.result import Result
from msgan.stacking import Handling, Model, Stack


@dataclass(frozen=True)
class Outputs:
    image: Path
    depth: Path | None = None
    aligned: Path | None = None  # A folder.

    def aligned_files(self, owners: Sequence[Path]) -> list[Path]:
        """`owners` has each frame's file."""
        if not self.aligned:
            return []
        return [self.aligned / f"{n:03}_{path.stem}.tif" for n, path in enumerate(owners)]

    def files(self, owners: Sequence[Path]) -> list[Path]:
        paths = [self.image, *filter(None, [self.depth]), *self.aligned_files(owners)]
        for path in paths:
            formats.output_format(path)
        return paths


def frame_number(owners: Sequence[Path], reference: str) -> int | None:
    """Of a frame that is given by name or by number."""
    if not reference:
        return None
    for index, path in enumerate(owners):
        if reference == path.name or Path(reference).resolve() == path.resolve():
            return index
    if reference.isdecimal() and int(reference) < len(owners):
        return int(reference)
    raise FusionError(f"--reference={reference}: is not a frame, or a number below {len(owners)}")


def depth_picture(depth: np.ndarray, count: int) -> Frame:
    """From frame numbers to 16 bits: black is the first of `count` frames, and white the last."""
    return Frame(pixels.rescale(depth, 65535 / (count - 1), np.uint16), stated_white=65535)


def save_aligned(stack: Stack, owners: Sequence[Path], paths: Sequence[Path]) -> None:
    """A frame that is left out is saved as it is, so that there is a file for every frame."""
    if not paths:
        return
    georeference = _tags(stack, owners).georeference

    def save(number: int, frame: Frame) -> None:
        moved = dataclasses.replace(tags.read(owners[number]), georeference=georeference)
        images.write(paths[number], frame.cut(stack.area), moved, images.ALIGNED)

    for number, frame in zip(stack.numbers, stack.aligned(), strict=True):
        save(number, frame)
    for number, lazy in enumerate(stack.frames if len(stack) < len(paths) else []):
        if number not in stack.numbers:
            save(number, lazy.read())


def samples(stack: Stack, owners: Sequence[Path], image: Frame) -> list[Frame]:
    """For a report: the first, middle and last frames, aligned, and shown as bright as `image`."""
    share, found = image.white / pixels.dtype_max(image.pixels.dtype), []
    for index, frame in enumerate(stack.aligned()):
        if index in (0, len(stack) // 2, len(stack) - 1):
            number, white = stack.numbers[index], share * pixels.dtype_max(frame.pixels.dtype)
            name = f"{owners[number].name} (frame {number})"
            found.append(Frame(frame.pixels, name, stated_white=white).cut(stack.area))
    return found


def _tags(stack: Stack, owners: Sequence[Path]) -> tags.Tags:
    """The reference frame's. A position on the ground is untrue once the corner is cut off."""
    own = tags.read(owners[stack.numbers[stack.reference]])
    return dataclasses.replace(own, georeference=()) if any(x.start for x in stack.area) else own


def fuse_files(
    frames: FrameSource, outputs: Outputs, model: Model, handling: Handling, keep_sources: bool
) -> Result:
    """With `keep_sources`, the result holds the `samples`."""
    frames.check_one_axis()
    stack, owners = Stack(frames, handling), frames.owners
    stack.align()
    image, depth = stack.fuse(model, with_depth=bool(outputs.depth))
    formats.output_format(outputs.image, pixels.size(image.pixels))  # Before anything is written.
    if outputs.depth and depth is not None:
        images.write(outputs.depth, depth_picture(depth, len(frames)))
    save_aligned(stack, owners, outputs.aligned_files(owners))
    images.write(outputs.image, image, _tags(stack, owners))
    stack.say_what_is_left_out()
    title = f"{outputs.image.name}, from {len(stack)} frames"
    sources = samples(stack, owners, image) if keep_sources else []
    return Result(title, image, model.exported.label, "focus", sources)
