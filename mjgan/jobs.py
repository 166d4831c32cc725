"""Fuses files: a thermal file, with or without a photograph; or clips."""

import dataclasses
import logging
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from common import parallel, pixels
from common.errors import FusionError
from common.frame import Frame
from common.geometry import Size
from common.io import frames, images, tags
from common.result import Result
from mjgan import tagging
from mjgan.fusion import Fuser
from mjgan.registration import calibration
from mjgan.registration.transform import ASSUMED, Transform
from mjgan.sources import Footage, ThermalClip
from mjgan.thermal import geometry, intake, levels, reading
from mjgan.thermal.levels import Range
from mjgan.thermal.thermogram import UNIT_NAMES, Shot, Thermogram
from mjgan.views import painter

log = logging.getLogger(__name__)

VIEWS = ("natural", "heat", "overlay")
_CALIBRATION_PAIRS, _CALIBRATION_WINDOW = 8, 300  # So many, from a clip's first so many frames.
_FOR_CLIPS = "name a video as the output"


@dataclass(frozen=True)
class Method:
    """How to fuse."""

    model: str | Path = "plus"
    align: bool = True
    transform: Transform | None = None  # Used in place of aligning.
    ir_range: Range | None = None
    view: str = "auto"
    palette: str = "iron"
    legend: bool = True
    emissivity: float | None = None

    def view_of(self, thermal: Frame, has_photograph: bool) -> str:
        if self.view == "auto":
            is_radiometric = isinstance(thermal, Thermogram) and thermal.is_radiometric
            return "heat" if is_radiometric or not has_photograph else "natural"
        if self.view != "heat" and not has_photograph:
            raise FusionError(
                f"{thermal.name}: holds no photograph, which --view={self.view} needs; "
                "give --visible, or use --view=heat"
            )
        return self.view

    def maker(
        self, view: str, transform: Transform | None
    ) -> Fuser | painter.Heat | painter.Overlay:
        if view == "natural":
            return Fuser(self.model, transform, self.ir_range)
        kind = painter.Heat if view == "heat" else painter.Overlay
        return kind(transform, self.ir_range, self.palette, self.legend)


class Outputs(NamedTuple):
    image: Path
    transform: Path | None = None
    thermal: Path | None = None


@dataclass(frozen=True, kw_only=True)
class PairResult(Result):
    transform: Transform | None


def _fuse(
    maker: Any, ir: Thermogram, visible: Frame | None, title: str, keep_sources: bool
) -> PairResult:
    fused = maker.fuse_frames(ir, visible)
    sources = []
    if keep_sources:
        shown = pixels.to_depth(fused.thermal, np.uint8, pixels.dtype_max(fused.thermal.dtype))
        sources = [Frame(shown, "Infrared")]
        sources += [dataclasses.replace(fused.visible, name="Visible")] if fused.visible else []
    if isinstance(maker, Fuser):
        label = maker.model.exported.label
    else:
        label = f"mjgan's {type(maker).__name__.lower()} view, in {UNIT_NAMES[ir.unit]}"
    return PairResult(title, fused.image, label, "ir", sources, transform=fused.transform)


def _ir_size(transform: Transform | None) -> Size | None:
    return transform.ir_size if transform else None


def _say_registered(transform: Transform, name: str) -> Transform:
    if not transform.is_plain:
        log.info("%s: registered to the visible frame.", name)
    return transform


def _register(
    ir: Thermogram, photograph: Frame, start: Transform | None, is_own: bool, is_needed: bool
) -> Transform | None:
    """None if a heat view is better off without the photograph that was taken with it.

    `is_own` says that the photograph is inside the file, so `start` is the camera's own.
    """
    try:
        transform = calibration.register(ir, photograph, start, ir.name)
    except FusionError:
        if is_needed:
            raise
        transform = None
    if transform and transform.is_assumed and not is_needed:
        transform = None
    if transform and (transform is not start or is_own):
        return transform if is_own else _say_registered(transform, ir.name)
    if transform and is_needed:
        log.warning(
            "%s: placed by its lenses alone, which the pictures could not confirm.", ir.name
        )
        return transform
    log.warning("%s: shown without its photograph, which could not be registered to it.", ir.name)
    return None


def _finished(result: PairResult, outputs: Outputs, name: str) -> PairResult:
    """For when the image is written, so that a refusal stays one line."""
    if result.transform and outputs.transform:
        result.transform.save(outputs.transform)
    if result.transform and result.transform.is_assumed:
        log.warning("%s: %s", name, ASSUMED)
    return result


def _read(ir: Path, visible: Path | None, emissivity: float | None) -> Shot:
    """A photograph from another file takes the place of any inside the thermal one."""
    if visible is None:
        return reading.read(ir, emissivity, _FOR_CLIPS)
    if reading.is_radiometric(visible):
        raise FusionError(f"{visible}: is a thermal camera's file; are --ir and --visible swapped?")
    readers: list[Callable[[], Any]] = [
        lambda: reading.read(ir, emissivity, _FOR_CLIPS),
        lambda: frames.read_single(visible, _FOR_CLIPS),
    ]
    shot, photograph = parallel.ordered_map(operator.call, readers)
    return shot._replace(photograph=photograph, placement=None)


def fuse_files(
    ir: Path,
    visible: Path | None,
    outputs: Outputs,
    method: Method,
    keep_sources: bool = False,
    is_from_card: bool = False,
) -> PairResult:
    """Without `visible`, the photograph is the one inside `ir`, if it has one."""
    if visible and visible.resolve() == ir.resolve() and reading.is_radiometric(ir):
        visible = None
    shot = _read(ir, visible, method.emissivity)
    photograph, start = shot.photograph, shot.placement
    thermal = intake.accept(shot.thermal, photograph, _ir_size(method.transform))
    view = method.view_of(thermal, photograph is not None)
    if method.ir_range:  # Before the work of registering.
        levels.check_unit(method.ir_range, thermal)
    ir_tags, visible_tags = tagging.of_thermal(ir, shot), tags.read(visible) if visible else None
    if photograph and visible_tags:
        start = geometry.from_lenses(thermal, ir_tags, photograph, visible_tags)
    transform = (method.transform or start) if photograph else None
    if photograph and method.align and not method.transform:
        # A photograph that the user named may be of another scene, and must then be refused.
        is_needed = view != "heat" or bool(visible and not is_from_card and not start)
        transform = _register(thermal, photograph, start, not visible, is_needed)
        photograph = photograph if transform else None
    if outputs.transform and not photograph:
        raise FusionError(f"{ir}: has no registered photograph, so there is no transform to save")
    title = f"{ir.name} and {visible.name}" if visible else ir.name
    result = _fuse(method.maker(view, transform), thermal, photograph, title, keep_sources)
    has_ir_size = pixels.size(result.image.pixels) == pixels.size(shot.thermal.pixels)
    result_tags = tagging.of_result(ir_tags, visible_tags, view, has_ir_size)
    images.write(outputs.image, result.image, result_tags)
    if outputs.thermal:
        images.write(
            outputs.thermal, Frame(thermal.measured), tagging.of_values(ir_tags, thermal.unit)
        )
    return _finished(result, outputs, str(ir))


def _calibrate(footage: Footage, method: Method) -> Transform | None:
    if method.transform or not method.align:
        return method.transform
    every = max(min(footage.count, _CALIBRATION_WINDOW) // _CALIBRATION_PAIRS, 1)
    pairs, name = footage.pairs(every, every * _CALIBRATION_PAIRS), str(footage.files[0])
    return _say_registered(calibration.calibrate(pairs, name), name)


def fuse_video(
    footage: Footage | ThermalClip, outputs: Outputs, method: Method, keep_sources: bool = False
) -> PairResult:
    from common.io import video_writing  # Imported late: stills should not wait for FFmpeg to load.

    pairs: Iterable[tuple[Frame, Frame | None]]
    if isinstance(footage, Footage):
        transform, sound = _calibrate(footage, method), footage.visible.video
        pairs = footage.pairs(lead_in=True)
    else:
        transform, sound = None, footage.video
        pairs = ((frame.read(), None) for frame in footage)
    makers: list[Any] = []
    results: list[PairResult] = []

    def fuse(pair: tuple[Frame, Frame | None]) -> Frame:
        if results:
            return makers[0].fuse_frames(*pair).image
        ir, visible = intake.accept(*pair, _ir_size(transform)), pair[1]
        makers.append(method.maker(method.view_of(ir, visible is not None), transform))
        results.append(_fuse(makers[0], ir, visible, f"{outputs.image}, first frame", keep_sources))
        return results[0].image

    # One frame at a time and in order, but beside the decoding and encoding of its neighbours.
    fused = parallel.progress(parallel.ordered_map(fuse, pairs, 1), "frame", total=footage.count)
    video_writing.write(outputs.image, fused, footage.rate, sound)
    return _finished(results[0], outputs, str(footage.files[0]))
