"""A stack: frames that are read a few at a time, on one scale, with where each lies."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from common import hardware, parallel, pixels
from common.errors import FusionError
from common.frame import Frame
from common.io.frames import FrameSource, LazyFrame
from common.models.runtime import ExportedModel
from msgan.alignment import plan, pyramids
from msgan.alignment.plan import Placement
from msgan.alignment.scales import CommonScale

MAX_AHEAD = 4  # Frames being read or scored at once, however many cores there are.
Outcome = TypeVar("Outcome")


class Stacked(NamedTuple):
    image: Frame
    depth: np.ndarray | None = None  # Where each pixel came from: 0 is the first frame, 1 the last.


class Model(Protocol):
    """What a stack needs of a focus model. `paper.inference` and `plus.inference` provide it."""

    exported: ExportedModel
    has_depth: bool

    def fuse(self, stack: "Stack", with_depth: bool) -> Stacked: ...


class Stack:
    """Frames and where they lie. To be aligned, `frames` must allow being read more than once."""

    def __init__(self, frames: Iterable[LazyFrame], reference: int, align: bool) -> None:
        """The result takes its geometry, scale and colour profile from frame `reference`."""
        self.frames, self.reference = frames, reference
        # A video's frames are all on one scale, and its first costs nothing to reach.
        is_video = isinstance(frames, FrameSource) and len(frames.paths) == len(frames.videos) == 1
        index = 0 if is_video else reference
        if isinstance(frames, Iterator):
            head = list(itertools.islice(frames, index + 1))
            self.frames, frames = itertools.chain(head, frames), head
        if not (standard := next(itertools.islice(frames, index, None), None)):
            raise FusionError("frames: a stack needs two frames or more")
        self.scale = CommonScale(standard, index)
        self.placements: Sequence[Placement] = []
        if align:
            self.placements = plan.plan(self.map(self._pyramid), reference)

    def map(self, work: Callable[[Frame], Outcome]) -> Iterator[Outcome]:
        """`work(frame)` for each frame, a few at a time. The frames must make a stack."""

        def read(item: tuple[int, LazyFrame]) -> tuple[str, np.ndarray, Outcome]:
            frame = self.scale.read(*item)
            return frame.name, np.broadcast_to(0, frame.pixels.shape), work(frame)

        shapes, threads = [], min(hardware.cores(), MAX_AHEAD)
        for name, shape, result in parallel.ordered_map(read, enumerate(self.frames), threads):
            shapes.append((shape, name))
            pixels.check_size(shape, name, *shapes[0])
            yield result
        if len(shapes) < 2:
            raise FusionError(f"{shapes[0][1]}: a stack needs two frames or more")

    def _pyramid(self, frame: Frame) -> pyramids.Pyramid:
        dtype = frame.pixels.dtype
        return pyramids.build_pyramid(
            frame, self.scale.reference.white if dtype.kind == "f" else pixels.dtype_max(dtype)
        )

    def placement(self, index: int) -> Placement:
        return self.placements[index] if self.placements else Placement()

    def aligned(self) -> Iterator[Frame]:
        """Each frame on the reference's pixels, which shows where the frame does not reach."""
        behind = None
        if any(placement.matrix is not None for placement in self.placements):
            frame = next(itertools.islice(self.frames, self.reference, None)).read()
            behind = plan.placed(frame, self.placement(self.reference), None)
        for index, frame in enumerate(self.map(lambda frame: frame)):
            yield plan.placed(frame, self.placement(index), behind)

    def fuse(self, model: Model, with_depth: bool = False) -> Stacked:
        image, depth = model.fuse(self, with_depth)
        return Stacked(dataclasses.replace(image, profile=self.scale.reference.profile), depth)
