"""Arrays in, one sharp array out."""

import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from common.errors import FusionError
from common.frame import Frame
from common.io import files
from common.io.frames import FrameSource, LazyFrame
from common.models import runtime
from msgan import projection
from msgan.paper.inference import Paper
from msgan.plus.inference import Plus
from msgan.spool import Spool
from msgan.stacking import Handling, Model, Stack, Stacked

_HELD = list, tuple, np.ndarray  # These have all their frames in memory already.
_MODELS: dict[str, Callable[[runtime.ExportedModel], Model]] = {"paper": Paper, "plus": Plus}


def load(name: str | Path, needs_depth: str = "") -> Model:
    """`name` is "plus", "paper" or a run folder. `needs_depth` names the option that does."""
    exported = runtime.load("msgan", name)
    model = _MODELS[exported.flags["model"]](exported)
    if needs_depth and not model.has_depth:
        raise FusionError(
            f"{needs_depth}: the paper model paints new pixels, and has no depth to give"
        )
    return model


def _lazy_frames(frames: Iterable[np.ndarray]) -> Iterator[LazyFrame]:
    if isinstance(frames, np.ndarray) and (
        frames.ndim < 3 or frames.shape[2:] in [(1,), (3,), (4,)]
    ):
        raise FusionError(f"frames: shape {frames.shape} is one image, not a stack")
    spool = Spool()
    for index, image in enumerate(frames):
        read = functools.partial(Frame.of, image, f"frame {index}")
        # A generator gives each frame once, and may fill the same buffer again, as a camera's does.
        yield LazyFrame(read if isinstance(frames, _HELD) else spool.put_frame(read()))


def _fuse(frames: Iterable[np.ndarray], model: Model, how: Handling, with_depth: bool) -> Stacked:
    stack = Stack(list(_lazy_frames(frames)), how)
    stack.align()
    stack.say_what_is_left_out()
    return stack.fuse(model, with_depth)


def fuse_stack(
    frames: Iterable[np.ndarray],
    model: str | Path = "plus",
    align: bool = True,
    *,
    reference: int | None = None,
    motion: str = "auto",
    match_exposure: bool = True,
    crop: bool = False,
) -> np.ndarray:
    """Fuses frames focused at different depths. Arrays are H x W or RGB, and keep their depth.

    `model` is "plus", "paper" or a run folder. The result has the geometry of frame `reference`,
    by default the middle one of those that hold anything. `motion` is "auto", "shift" or "none",
    and `crop` cuts the result to the area that every frame covers.
    """
    how = Handling(align, reference, motion, match_exposure, crop)
    return _fuse(frames, load(model), how, with_depth=False).image.pixels


def fuse_stack_with_depth(
    frames: Iterable[np.ndarray],
    model: str | Path = "plus",
    align: bool = True,
    *,
    z_step: float = 1.0,
    **options: Any,
) -> tuple[np.ndarray, np.ndarray]:
    """As `fuse_stack`, and also where each pixel came from: the frame's number times `z_step`."""
    image, depth = _fuse(frames, load(model, "depth"), Handling(align, **options), with_depth=True)
    assert depth is not None
    return image.pixels, depth * np.float32(z_step)


class FusedHyperstack(NamedTuple):
    image: np.ndarray  # T x C x H x W, and x 3 for RGB planes.
    depth: np.ndarray | None  # T x C x H x W, with one channel if one decides. `paper` has none.
    unit: str  # Of the depth: the file's, or "plane" if it gives no Z step.


def fuse_hyperstack(
    path: str | Path,
    model: str | Path = "plus",
    align: bool = True,
    *,
    focus_channel: int | None = None,
    image: int = 0,
    **options: Any,
) -> FusedHyperstack:
    """Fuses an ImageJ or OME-TIFF file along Z. `image` chooses among an OME file's positions."""
    from common.io import hyperstack  # Imported late: arrays should not wait for the TIFF library.

    loaded = load(model, "" if focus_channel is None else "focus_channel")
    found = hyperstack.find(FrameSource.open(files.expanded(path)).paths)
    if not found:
        raise FusionError(f"{path}: is not an ImageJ or OME hyperstack; use fuse_stack")
    if not 0 <= image < len(found):
        raise FusionError(f"{path}: has no image {image} among {len(found)}")
    source, how = found[image], Handling(align, **options)
    planes, depths, _ = projection.project(source, loaded, how, focus_channel, loaded.has_depth)
    fused = np.array([[source.as_stored(plane()) for plane in time] for time in planes])
    depth, known = np.array([[x().pixels for x in time] for time in depths]), source.calibration
    depth = depth * np.float32(known.z_step or 1)
    return FusedHyperstack(fused, depth if loaded.has_depth else None, known.z_unit or "plane")
