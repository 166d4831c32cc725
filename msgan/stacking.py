"""Frames in, one sharp picture out."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from common import hardware, parallel, pixels, runtime
from common.errors import FusionError
from common.frame import Frame
from common.io.frames import FrameSource, LazyFrame
from msgan import alignment, blending, folding
from msgan.alignment import Placement
from msgan.scales import CommonScale

MOST_AHEAD = 4  # Frames being read or scored at once, however many cores there are.
Result = TypeVar("Result")


class Stacked(NamedTuple):
    image: Frame
    depth: np.ndarray | None = None  # Where each pixel came from: 0 is the first frame, 1 the last.


class Stack:
    """Frames and where they lie. To be aligned, `frames` must allow being read more than once."""

    def __init__(self, frames: Iterable[LazyFrame], reference: int, align: bool) -> None:
        """The result takes its geometry, scale and colour profile from frame `reference`."""
        self.frames, self.reference = frames, reference
        found = iter(frames)
        # A video's frames are all on one scale, and its first costs nothing to reach.
        is_video = isinstance(frames, FrameSource) and len(frames.paths) == len(frames.videos) == 1
        head = list(itertools.islice(found, 1 if is_video else reference + 1))
        if not head:
            raise FusionError("frames: a stack needs two frames or more")
        if found is frames:
            self.frames = itertools.chain(head, found)
        self.scale = CommonScale(head[-1], len(head) - 1)
        self.placements: Sequence[Placement] = []
        if align:
            self.placements = alignment.plan(self._each(self._sketch), reference)

    def _each(self, work: Callable[[Frame], Result]) -> Iterator[Result]:
        """`work(frame)` for each frame, a few at a time. The frames must make a stack."""

        def read(item: tuple[int, LazyFrame]) -> tuple[str, np.ndarray, Result]:
            frame = self.scale.read(*item)
            return frame.name, np.broadcast_to(0, frame.pixels.shape), work(frame)

        shapes, threads = [], min(hardware.cores(), MOST_AHEAD)
        for name, shape, result in parallel.ahead(read, enumerate(self.frames), threads):
            shapes.append((shape, name))
            pixels.check_size(shape, name, *shapes[0])
            yield result
        if len(shapes) < 2:
            raise FusionError(f"{shapes[0][1]}: a stack needs two frames or more")

    def _sketch(self, frame: Frame) -> alignment.Sketch:
        dtype = frame.pixels.dtype
        return alignment.sketch(
            frame, self.scale.reference.white if dtype.kind == "f" else pixels.unit(dtype)
        )

    def _placement(self, index: int) -> Placement:
        return self.placements[index] if self.placements else Placement()

    def aligned(self) -> Iterator[Frame]:
        """Each frame on the reference's pixels, which shows where the frame does not reach."""
        behind = None
        if any(placement.matrix is not None for placement in self.placements):
            frame = next(itertools.islice(self.frames, self.reference, None)).read()
            behind = alignment.placed(frame, self._placement(self.reference), None)
        for index, frame in enumerate(self._each(lambda frame: frame)):
            yield alignment.placed(frame, self._placement(index), behind)

    def fuse(self, model: runtime.Model, with_depth: bool = False) -> Stacked:
        if not model.is_plus:
            image, depth = (
                functools.reduce(functools.partial(folding.fuse, model), self.aligned()),
                None,
            )
        else:
            scored = self._each(lambda frame: (frame, blending.scores(frame.pixels, model)))
            for index, (frame, score) in enumerate(scored):
                if not index:
                    blend = blending.Softmax(frame.pixels, with_depth)
                blend.add(frame, score, self._placement(index))
            image, depth = blend.result(), None if blend.depth is None else blend.depth / index
        return Stacked(dataclasses.replace(image, profile=self.scale.reference.profile), depth)


def _lazy_frames(frames: Iterable[np.ndarray]) -> Iterator[LazyFrame]:
    if isinstance(frames, np.ndarray) and (
        frames.ndim < 3 or frames.shape[2:] in [(1,), (3,), (4,)]
    ):
        raise FusionError(f"frames: shape {frames.shape} is one image, not a stack")
    # A generator may fill the same buffer again, as a camera's does, before we have used it.
    own = np.asarray if isinstance(frames, list | tuple | np.ndarray) else np.array
    for index, image in enumerate(frames):
        yield LazyFrame(functools.partial(Frame.of, own(image), f"frame {index}"))


def fuse_stack(
    frames: Iterable[np.ndarray],
    model: str | Path = "plus",
    align: bool = True,
    *,
    reference: int | None = None,
) -> np.ndarray:
    """Fuses frames focused at different depths. Arrays are H x W or RGB, and keep their depth.

    `model` is "plus", "paper" or a run folder. The result has the geometry of frame `reference`,
    by default the middle one. Without `align`, an iterator's frames are used as they come and not
    kept; with it, they are all held.
    """
    loaded = runtime.load("msgan", model)
    if not align:
        return Stack(_lazy_frames(frames), 0, align).fuse(loaded).image.pixels
    held = list(_lazy_frames(frames))
    reference = len(held) // 2 if reference is None else reference
    if held and not 0 <= reference < len(held):
        raise FusionError(f"reference: there is no frame {reference} among {len(held)}")
    return Stack(held, reference, align).fuse(loaded).image.pixels
