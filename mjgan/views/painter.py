"""Paints a thermal frame in a palette: by itself, or over the photograph where it is hot."""

import cv2
import numpy as np

from common import pixels
from common.frame import Frame
from common.geometry import Size, projected, scaling
from mjgan.fusion import Fused
from mjgan.registration.transform import Transform
from mjgan.smoothing import Smoother
from mjgan.thermal import intake, levels, palettes
from mjgan.thermal.thermogram import Thermogram
from mjgan.views import detail, legend

MIN_WIDTH = 640
_NO_DATA = 96  # The grey of what was not measured.
_TOP = 236  # The level at which the scale ends, if there is to be room above it.
_HOT_PART = slice(100, _TOP)  # Of a palette: vivid enough to tell from a photograph.
_FADE = 0.15  # Of an overlay's range: how gently its colour sets in.


def _with_room(values: np.ndarray, span: levels.Range) -> np.ndarray:
    """What lies above the range runs on towards 1, so the hottest target is still the brightest."""
    over = np.maximum(values - np.float32(span[1]), 0) * np.float32(4 / (span[1] - span[0]))
    return (_TOP * levels.scaled(values, span) + (255 - _TOP) * over / (1 + over)) / 255


def _spots(ir: Thermogram, seen: np.ndarray | None) -> list[legend.Spot]:
    """The hottest and coldest, in the frame's pixels. A flat area is marked in its middle."""
    values = ir.repaired
    mask = np.ones(values.shape, bool) if ir.valid is None else ir.valid
    mask = mask if seen is None else mask & seen
    low, high = cv2.minMaxLoc(values, mask.view(np.uint8))[:2]
    spots = []
    for value in (high, low) if high > low else (high,) * bool(mask.any()):
        equal = np.pad((values == value) & mask, 1).view(np.uint8)
        x, y = cv2.minMaxLoc(cv2.distanceTransform(equal, cv2.DIST_L1, 3))[3]
        spots.append(legend.Spot(x - 1, y - 1, value, value == high))
    return spots


def _moved(spots: list[legend.Spot], points: np.ndarray) -> list[legend.Spot]:
    return [spot._replace(x=x, y=y) for spot, (x, y) in zip(spots, points.tolist(), strict=True)]


def _points(spots: list[legend.Spot]) -> np.ndarray:
    return np.array([spot[:2] for spot in spots], float).reshape(-1, 2)


def _rim(size: Size) -> np.ndarray:
    """Points around a frame, close enough to follow a lens's curve."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * size - 0.5
    return np.linspace(corners[:-1], corners[1:], 16, False, axis=1).reshape(-1, 2)


def _grey(photograph: Frame) -> np.ndarray:
    return pixels.to_depth(pixels.grey(photograph.without_highlights()), np.uint8, photograph.white)


def _mixed(over: np.ndarray, under: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Three 8-bit pictures, the last of one channel."""
    weights = pixels.rgb(share)
    parts = (cv2.multiply(x, w, scale=1 / 255) for x, w in ((over, weights), (under, ~weights)))
    return cv2.add(*parts)


class Painter:
    """Paints one frame, or a clip's frames in order. The transform is to the photograph, if any."""

    def __init__(
        self,
        transform: Transform | None = None,
        ir_range: levels.Range | None = None,
        palette: str = "iron",
        with_legend: bool = True,
    ) -> None:
        self.transform, self.ir_range = transform, ir_range
        self.palette, self.with_legend = palette, with_legend
        self._smoother = Smoother()

    def _accept(self, ir: Frame, visible: Frame | None) -> tuple[Thermogram, levels.Range]:
        ir = intake.accept(ir, visible, self.transform.ir_size if self.transform else None)
        return ir, levels.shown_range(ir, self.ir_range, self._smoother)

    def _with_detail(self, picture: np.ndarray, lines: np.ndarray) -> np.ndarray:
        strength = self._smoother.follow("detail", np.array(detail.strength(picture, lines)), 5)
        return detail.drawn(picture, lines, float(strength))


class Heat(Painter):
    """The thermal camera's view. Colour is temperature, and the photograph adds only detail."""

    def fuse_frames(self, ir: Frame, visible: Frame | None) -> Fused:
        ir, span = self._accept(ir, visible)
        own, transform = pixels.size(ir.pixels), None
        if visible:
            transform = Transform.between(ir.pixels, visible.pixels, ir.name, self.transform)
        zoom = max(MIN_WIDTH / max(own[0], own[1] / 4), transform.zoom if transform else 1, 1)
        size = round(own[0] * zoom), round(own[1] * zoom)
        has_room = not (self.ir_range or ir.is_picture) and span[0] < span[1]
        shown = pixels.resized((_with_room if has_room else levels.scaled)(ir.repaired, span), size)
        thermal = pixels.rescale(shown, 255, np.uint8)
        picture, photograph = palettes.painted(thermal, self.palette), None
        if visible and transform:
            photograph = transform.pull(_grey(visible), size)
            line = max(0.8 * zoom / transform.zoom, min(zoom / 4, size[0] / 1000), 1)
            lines = detail.of(pixels.to_depth(photograph, np.float32), line)
            reached = transform.pulled_coverage(size)
            if visible.valid is not None:
                reached &= transform.pull(visible.valid * np.uint8(255), size)
            picture = self._with_detail(picture, np.where(reached == 255, lines, np.float32(0)))
        if (seen := intake.seen_area(ir)) is not None:
            picture[pixels.resized(seen, size) < 128] = _NO_DATA
        if self.with_legend:
            spots = _spots(ir, None)
            spots = _moved(spots, projected(_points(spots), scaling(own, size)))
            colours = palettes.colours(self.palette)
            scale = legend.Scale(colours, span, ir.unit)
            if has_room:
                scale = legend.Scale(colours[: _TOP + 1], span, ir.unit, colours[-1])
            legend.draw(picture, scale, spots, thermal if ir.time is None else None)
        image = Frame(picture, ir.name, time=visible.time if visible else ir.time)
        return Fused(image, thermal, None if photograph is None else Frame(photograph), transform)


class Overlay(Painter):
    """The whole photograph, in palette colours only where the scene is hot."""

    def _hot_range(self, ir: Thermogram, span: levels.Range) -> levels.Range:
        """The upper half of a fixed range. Otherwise, what stands out from most of the scene."""
        low, high = span
        if self.ir_range or not (values := ir.sample()).size:
            return (low + high) / 2, high
        usual, warm, top = np.percentile(values, (50, 75, 99.95))
        high = min(high, top) if ir.is_picture else max(high, top)
        start = max(usual + 0.35 * (high - usual), warm)
        ends = self._smoother.follow("hot", np.array([start, high]), high - low)
        return min(ends[0], ends[1] - (high - low) / 50), ends[1]

    def fuse_frames(self, ir: Frame, visible: Frame) -> Fused:
        ir, span = self._accept(ir, visible)
        transform = Transform.between(ir.pixels, visible.pixels, ir.name, self.transform)
        hot = self._hot_range(ir, span)
        heat = levels.scaled(ir.repaired, hot) * (hot[0] < hot[1])
        thermal = pixels.rescale(transform.apply(heat), 255, np.uint8)
        share = pixels.rescale(thermal, 1 / _FADE, np.uint8)
        seen = intake.seen_area(ir)
        if seen is not None or not transform.is_plain:
            coverage = transform.coverage if seen is None else transform.coverage_of(seen)
            share = cv2.multiply(share, coverage, scale=1 / 255)
        colours = palettes.colours(self.palette)[_HOT_PART]
        ramp = pixels.rescale(thermal, (len(colours) - 1) / 255, np.uint8, _HOT_PART.start)
        photograph = pixels.rgb(visible.at_depth(np.uint8))
        line = max(min(transform.zoom / 4, len(photograph) / MIN_WIDTH), 1)
        lines = detail.of(pixels.to_depth(pixels.grey(photograph), np.float32), line)
        picture = _mixed(
            detail.drawn(palettes.painted(ramp, self.palette), lines, 0.4), photograph, share
        )
        if visible.valid is not None:
            picture[~visible.valid & (share == 0)] = 0
        if self.with_legend:
            spots = _spots(ir, transform.pulled_coverage(transform.ir_size) > 0)[:1]
            spots = _moved(spots, transform.to_visible(_points(spots)))
            outline = None if transform.is_plain else transform.to_visible(_rim(transform.ir_size))
            legend.draw(
                picture,
                legend.Scale(colours, hot, ir.unit),
                spots,
                share if ir.time is None else None,
                outline,
            )
        image = Frame(picture, visible.name, profile=visible.profile, time=visible.time)
        shown = transform.apply(levels.scaled(ir.repaired, span))
        return Fused(image, shown, visible, transform)
