"""Frames in, one sharp picture out."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from common import hardware, parallel, pixels, runtime
from common.errors import FusionError
from msgan import alignment, blending, folding
from msgan.alignment import Placement

MOST_AHEAD = 4  # Frames being read or scored at once, however many cores there are.
Result = TypeVar("Result")


class Frame(NamedTuple):
    name: str
    read: Callable[[], np.ndarray]

    def image(self) -> np.ndarray:
        return pixels.clean(self.read(), self.name)


class Stacked(NamedTuple):
    image: np.ndarray
    depth: np.ndarray | None = None  # Where each pixel came from: 0 is the first frame, 1 the last.


def _each(work: Callable[[str, np.ndarray], Result], frames: Iterable[Frame]) -> Iterator[Result]:
    """`work(name, pixels)` for each frame, a few at a time. The frames must make a stack."""

    def read(frame: Frame) -> tuple[str, np.ndarray, Result]:
        image = frame.image()
        return frame.name, np.broadcast_to(0, image.shape), work(frame.name, image)

    shapes = []
    for name, shape, result in parallel.ahead(read, frames, min(hardware.cores(), MOST_AHEAD)):
        shapes.append((shape, name))
        pixels.check_size(shape, name, *shapes[0])
        yield result
    if len(shapes) < 2:
        raise FusionError(
            f"{shapes[0][1] if shapes else 'frames'}: a stack needs two frames or more"
        )


class Stack:
    """Frames and where they lie. To be aligned, `frames` must allow being read more than once."""

    def __init__(self, frames: Iterable[Frame], reference: int | None) -> None:
        """With no `reference`, the frames are taken as they are."""
        self.frames, self.reference = frames, reference
        self.placements: Sequence[Placement] = []
        if reference is not None:
            self.placements = alignment.plan(_each(alignment.sketch, frames), reference)

    def _placement(self, index: int) -> Placement:
        return self.placements[index] if self.placements else Placement()

    def aligned(self) -> Iterator[np.ndarray]:
        """Each frame on the reference's pixels, which shows where the frame does not reach."""
        behind = None
        if any(placement.matrix is not None for placement in self.placements):
            index, frame = next(x for x in enumerate(self.frames) if x[0] == self.reference)
            behind = alignment.exposed(frame.image(), self._placement(index).gain)
        for index, image in enumerate(_each(lambda _, image: image, self.frames)):
            yield alignment.placed(image, self._placement(index), behind)

    def fuse(self, model: runtime.Model, with_depth: bool = False) -> Stacked:
        if not model.is_plus:
            return Stacked(functools.reduce(functools.partial(folding.fuse, model), self.aligned()))
        scored = _each(lambda _, image: (image, blending.scores(image, model)), self.frames)
        for index, (image, score) in enumerate(scored):
            if not index:
                blend = blending.Softmax(image, with_depth)
            blend.add(image, score, self._placement(index))
        return Stacked(blend.result(), None if blend.depth is None else blend.depth / index)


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
    named: Iterable[Frame] = (
        Frame(f"frame {index}", functools.partial(np.asarray, image))
        for index, image in enumerate(frames)
    )
    if not align:
        return Stack(named, None).fuse(loaded).image
    named = list(named)
    reference = len(named) // 2 if reference is None else reference
    if named and not 0 <= reference < len(named):
        raise FusionError(f"reference: there is no frame {reference} among {len(named)}")
    return Stack(named, reference).fuse(loaded).image
