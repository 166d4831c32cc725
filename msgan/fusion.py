"""Arrays in, one sharp array out."""

import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from common.errors import FusionError
from common.frame import Frame
from common.io.frames import LazyFrame
from common.models import runtime
from msgan.paper.inference import Paper
from msgan.plus.inference import Plus
from msgan.stacking import Model, Stack

_HELD = list, tuple, np.ndarray  # These have all their frames in memory already.
_MODELS: dict[str, Callable[[runtime.ExportedModel], Model]] = {"paper": Paper, "plus": Plus}


def load(name: str | Path) -> Model:
    """`name` is "plus", "paper" or a run folder."""
    exported = runtime.load("msgan", name)
    return _MODELS[exported.flags["model"]](exported)


def _lazy_frames(frames: Iterable[np.ndarray]) -> Iterator[LazyFrame]:
    if isinstance(frames, np.ndarray) and (
        frames.ndim < 3 or frames.shape[2:] in [(1,), (3,), (4,)]
    ):
        raise FusionError(f"frames: shape {frames.shape} is one image, not a stack")
    # A generator may fill the same buffer again, as a camera's does, before we have used it.
    own = np.asarray if isinstance(frames, _HELD) else np.array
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
    loaded = load(model)
    if not align and not isinstance(frames, _HELD):
        return Stack(_lazy_frames(frames), 0, align).fuse(loaded).image.pixels
    held = list(_lazy_frames(frames))
    reference = len(held) // 2 if reference is None else reference
    if held and not 0 <= reference < len(held):
        raise FusionError(f"reference: there is no frame {reference} among {len(held)}")
    return Stack(held, reference, align).fuse(loaded).image.pixels
