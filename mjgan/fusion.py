"""Infrared and visible arrays in, a fused array out."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common import buffers, pixels, tiles
from common.frame import Frame
from common.models import runtime
from mjgan import colour
from mjgan.model import GreyPair, Model
from mjgan.paper.inference import Paper
from mjgan.plus.inference import Plus
from mjgan.registration.transform import Transform
from mjgan.smoothing import Smoother
from mjgan.thermal import intake, levels
from mjgan.thermal.thermogram import Thermogram

_MODELS: dict[str, Callable[[runtime.ExportedModel], Model]] = {"paper": Paper, "plus": Plus}


def load(name: str | Path) -> Model:
    """`name` is "plus", "paper" or a run folder."""
    exported = runtime.load("mjgan", name)
    return _MODELS[exported.flags["model"]](exported)


class Fused(NamedTuple):
    image: Frame
    thermal: np.ndarray  # The infrared picture that was fused, on the image's pixels.
    visible: Frame | None  # Likewise the photograph, if there was one.
    transform: Transform | None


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
        levels.check_range(ir_range)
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
        floor = None if (glow := levels.glow(ir)) is None else transform.apply(glow * thermal)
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
        fused, valid = self._blend(thermal, shown, white, coverage, floor, masks), None
        if shown is not visible.pixels:
            fused += visible.pixels - shown
        if visible.valid is not None:
            valid = _show_thermal_in_gaps(fused, thermal, white, visible.valid, coverage)
        image = Frame(fused, visible.name, valid, white, visible.profile, visible.time)
        return Fused(image, thermal, visible, transform)

    def _blend(
        self,
        ir: np.ndarray,
        visible: np.ndarray,
        white: float,
        coverage: np.ndarray | None,
        floor: np.ndarray | None,
        masks: tuple[np.ndarray | None, np.ndarray | None],
    ) -> np.ndarray:
        """`floor` is the least brightness: a model would take a tiny target for noise."""
        extras = {k: x for k, x in (("coverage", coverage), ("floor", floor)) if x is not None}
        grey = pixels.grey(visible)
        tiling, source, fuse = self.model.prepare(GreyPair(ir, grey, white, masks), self._smoother)

        def fuse_tile(
            source: np.ndarray, grey: np.ndarray, visible: np.ndarray, *others: np.ndarray
        ) -> np.ndarray:
            extra = dict(zip(extras, others, strict=True))
            luma = pixels.rescale(grey, 1 / white, np.float32, out=buffers.FUSING("luma", grey))
            fused = fuse(source, luma)
            if "floor" in extra:
                fused = np.maximum(fused, extra["floor"])
            if "coverage" in extra:
                fused = luma + (fused - luma) * pixels.to_depth(extra["coverage"], np.float32)
            return colour.recolour(fused, visible, luma, white, buffers.FUSING)

        return tiles.apply(
            fuse_tile, [source, grey, visible, *extras.values()], tiling, threads=None
        )

    def _thermal_picture(self, ir: Thermogram) -> np.ndarray:
        span = levels.shown_range(ir, self.ir_range, self._smoother)
        is_as_wanted = ir.is_picture and self.ir_range is None
        return ir.pixels if is_as_wanted else levels.scaled(ir.repaired, span)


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
