"""Infrared and visible arrays in, a fused array out."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common import buffers, pixels, tiles
from common.errors import FusionError
from common.frame import Frame
from common.models import runtime
from mjgan import colour
from mjgan.model import GreyPair, Model
from mjgan.paper.inference import Paper
from mjgan.plus.inference import Plus
from mjgan.registration.transform import Transform
from mjgan.smoothing import Smoother
from mjgan.thermal import intake, levels

_MODELS: dict[str, Callable[[runtime.ExportedModel], Model]] = {"paper": Paper, "plus": Plus}


def load(name: str | Path) -> Model:
    """`name` is "plus", "paper" or a run folder."""
    exported = runtime.load("mjgan", name)
    return _MODELS[exported.flags["model"]](exported)


class Fused(NamedTuple):
    image: Frame
    thermal: np.ndarray  # The infrared picture that was fused, on the visible frame's pixels.
    transform: Transform


def _show_thermal_in_gaps(
    fused: np.ndarray,
    thermal: np.ndarray,
    white: float,
    valid: np.ndarray,
    coverage: np.ndarray | None,
) -> np.ndarray | None:
    """Paints over where the visible frame has no data. Returns where either frame has some."""
    values = np.clip(thermal[~valid] / pixels.dtype_max(thermal.dtype), 0, 1) * white
    np.atleast_3d(fused)[~valid] = values[:, None]
    if coverage is None or (valid := valid | (coverage > 0)).all():
        return None
    fused[~valid] = 0
    return valid


class Fuser:
    """Fuses a camera's frames one after another: `fused = fuser(ir, visible)`.

    Whatever is measured over a whole frame (the thermal range, means and deviations) follows
    slowly, so that a hot object which enters does not make the rest of the picture flicker.
    """

    def __init__(
        self,
        model: str | Path = "plus",
        transform: Transform | None = None,
        ir_range: levels.Range | None = None,
    ) -> None:
        if ir_range is not None and not -np.inf < ir_range[0] < ir_range[1] < np.inf:
            raise FusionError(f"ir_range: {ir_range[0]} is not below {ir_range[1]}")
        self.model = load(model)
        self.transform, self.ir_range = transform, ir_range
        self._smoother = Smoother()

    def __call__(self, ir: np.ndarray, visible: np.ndarray, name: str = "ir") -> np.ndarray:
        """The result has the visible frame's size, channels and depth. `name` is for messages."""
        return self.fuse_frames(Frame.of(ir, name), Frame.of(visible, "visible")).image.pixels

    def fuse_frames(self, ir: Frame, visible: Frame) -> Fused:
        """Where only one of the frames has data, the result shows that one."""
        visible.check_not_signed()
        ir = intake.accept(ir, visible, self.transform.ir_size if self.transform else None)
        transform = Transform.between(ir.pixels, visible.pixels, ir.name, self.transform)
        thermal = self._thermal_picture(ir)
        if not transform.is_plain or transform.ir_size != transform.visible_size:
            thermal = transform.apply(
                pixels.to_depth(thermal, np.float32, pixels.dtype_max(thermal.dtype))
            )
        coverage, ir_mask = None if transform.is_plain else transform.coverage, None
        if (seen := intake.seen_area(ir)) is not None:
            coverage = ir_mask = transform.coverage_of(seen)
        white = self._smoother.white(visible)
        shown = visible.without_highlights(white)
        masks = ir_mask, None if visible.valid is None else visible.valid.view(np.uint8)
        fused, valid = self._blend(thermal, shown, white, coverage, masks), None
        if shown is not visible.pixels:
            fused += visible.pixels - shown
        if visible.valid is not None:
            valid = _show_thermal_in_gaps(fused, thermal, white, visible.valid, coverage)
        image = Frame(fused, visible.name, valid, white, visible.profile, visible.time)
        return Fused(image, thermal, transform)

    def _blend(
        self,
        ir: np.ndarray,
        visible: np.ndarray,
        white: float,
        coverage: np.ndarray | None,
        masks: tuple[np.ndarray | None, np.ndarray | None],
    ) -> np.ndarray:
        grey = pixels.grey(visible)
        tiling, source, fuse = self.model.prepare(GreyPair(ir, grey, white, masks), self._smoother)

        def fuse_tile(
            source: np.ndarray,
            grey: np.ndarray,
            visible: np.ndarray,
            coverage: np.ndarray | None = None,
        ) -> np.ndarray:
            luma = pixels.rescale(grey, 1 / white, np.float32, out=buffers.FUSING("luma", grey))
            fused = fuse(source, luma)
            if coverage is not None:
                fused = luma + (fused - luma) * pixels.to_depth(coverage, np.float32)
            return colour.recolour(fused, visible, luma, white, buffers.FUSING)

        planes = [source, grey, visible] + ([] if coverage is None else [coverage])
        return tiles.apply(fuse_tile, planes, tiling, threads=None)

    def _thermal_picture(self, ir: Frame) -> np.ndarray:
        if self.ir_range is None and levels.is_display_ready(ir):
            return ir.pixels
        if self.ir_range is None:
            values, span = levels.repair(ir)
            return levels.scaled(values, self._smoother.follow_range(span))
        is_8_bit = ir.pixels.dtype == np.uint8  # It has no dead pixels to speak of.
        values, span = (ir.pixels, (0.0, 255.0)) if is_8_bit else levels.repair(ir)
        if span != (0, 0):  # A blank frame has no unit.
            levels.check_unit(self.ir_range, span, ir.name)
        return levels.scaled(values, self.ir_range)


def fuse_pair(
    ir: np.ndarray,
    visible: np.ndarray,
    model: str | Path = "plus",
    *,
    transform: Transform | None = None,
    ir_range: levels.Range | None = None,
) -> np.ndarray:
    """Fuses a registered pair, or one that `transform` registers. Arrays are H x W or RGB.

    `model` is "plus", "paper" or a run folder. `ir` may be smaller than `visible`, and may hold
    counts or temperatures; `ir_range` fixes the two that become black and white.
    """
    return Fuser(model, transform, ir_range)(ir, visible)
