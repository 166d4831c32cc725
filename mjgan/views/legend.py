"""The scale, and the marks on the hottest and coldest spots. They hide as little as they can."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from mjgan.thermal.levels import Range
from mjgan.thermal.thermogram import CELSIUS, COUNTS, DEGREES

_SIGNS = {CELSIUS: " °C", DEGREES: "°", COUNTS: " counts"}
_TITLES = {CELSIUS: "°C", DEGREES: "degrees", COUNTS: "counts"}
_WHITE, _DARK, _HOT, _COLD = (255, 255, 255), (30, 30, 30), (255, 60, 50), (80, 200, 255)
_SMALLEST = 160  # Pixels on the short side. A picture below that has no room for a legend.
Box = tuple[int, int, int, int]  # Left, top, right and bottom.


class Spot(NamedTuple):
    x: float
    y: float
    value: float
    is_hottest: bool


class Scale(NamedTuple):
    colours: np.ndarray  # N x 3, from the low end.
    span: Range
    unit: str
    above: np.ndarray | None = None  # The colour of what is far beyond the high end.

    def number(self, value: float) -> str:
        """To a tenth of a degree or a whole count, and finer only for a narrow range."""
        fewest, reach = int(self.unit != COUNTS), self.span[1] - self.span[0]
        places = max(
            fewest, math.ceil(math.log10((10 if fewest else 100) / reach) - 1e-3) if reach else 0
        )
        return f"{value:z.{min(places, 6)}f}".replace("-", "\N{MINUS SIGN}")

    def ticks(self) -> list[float]:
        """Both ends, and round values that are clear of them."""
        low, high = self.span
        if high <= low:
            return []
        power = 10 ** math.floor(math.log10((high - low) / 6))
        step = next(power * x for x in (1, 2, 5, 10) if power * x >= (high - low) / 6)
        gap = (high - low) / 12
        first, last = math.ceil((low + gap) / step), math.floor((high - gap) / step)
        return [low, *(n * step for n in range(first, last + 1)), high]


@functools.cache
def _font() -> Any:
    return cv2.FontFace("sans")


def _overlap(box: Box, others: Sequence[Box]) -> int:
    return sum(
        max(min(box[2], x[2]) - max(box[0], x[0]), 0)
        * max(min(box[3], x[3]) - max(box[1], x[1]), 0)
        for x in others
    )


class _Pen:
    """Draws on a picture in place. Its lengths are in units of the lettering's height."""

    def __init__(self, picture: np.ndarray) -> None:
        self.picture = picture
        self.height, self.width = picture.shape[:2]
        self.em = max(round(math.sqrt(self.width * self.height) / 39), 10)
        self.thin = max(round(self.em / 12), 1)

    def length(self, text: str) -> int:
        return cv2.getTextSize((0, 0), text, (0, 0), _font(), self.em, 500)[2]

    def write(self, text: str, left: int, middle: int) -> None:
        """White with a dark rim, which can be read on any colour."""
        start, top = max(left - self.em, 0), max(middle - self.em, 0)
        area = self.picture[top : middle + self.em, start : left + self.length(text) + self.em]
        ink = np.zeros(area.shape[:2], np.uint8)
        at = left - start, middle - top + round(0.36 * self.em)
        cv2.putText(ink, text, at, _WHITE, _font(), self.em, 500)
        nib = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(self.em / 9) + 1,) * 2)
        rim, share = (x[..., None] / 255 for x in (cv2.dilate(ink, nib), ink))
        area[:] = area * (1 - 0.85 * rim) * (1 - share) + 255 * share

    def scale(self, scale: Scale, avoided: Sequence[Box], heat: np.ndarray | None) -> Box:
        """At the right edge, unless a spot is there, or much more heat than elsewhere."""
        em, (low, high), title = self.em, scale.span, _TITLES[scale.unit]
        labels = {tick: scale.number(tick) for tick in scale.ticks()}
        pad, bar = round(0.4 * em), round(0.6 * em)
        width = 2 * pad + max(
            bar + pad + max(map(self.length, labels.values())), self.length(title)
        )
        height = min(17 * em, self.height - 2 * pad)
        places = [
            (left, top, left + width, top + height)
            for left in (self.width - pad - width, pad)
            for top in ((self.height - height) // 2, pad, self.height - pad - height)
        ]
        box = places[0]
        if heat is not None:
            hidden = {x: np.mean((heat[x[1] : x[3], x[0] : x[2]] / 255) ** 2) for x in places}
            box = min(
                places, key=lambda x: _overlap(x, avoided) + hidden[x] * (1 if x == box else 2)
            )
        left, top, bottom = box[0] + pad, box[1] + round(2.4 * em), box[3] - round(0.8 * em)
        self.write(title, (box[0] + box[2] - self.length(title)) // 2, box[1] + round(0.9 * em))
        ramp = np.linspace(len(scale.colours) - 1, 0, bottom - top + 1).round().astype(int)
        self.picture[top : bottom + 1, left : left + bar] = scale.colours[ramp, None]
        cv2.rectangle(self.picture, (left - 1, top - 1), (left + bar, bottom + 1), _DARK)
        cv2.rectangle(self.picture, (left - 2, top - 2), (left + bar + 1, bottom + 2), _WHITE)
        if scale.above is not None:
            cap = np.array(
                [(left, top - 2), (left + bar - 1, top - 2), (left + bar // 2, top - bar)]
            )
            cv2.fillConvexPoly(self.picture, cap, scale.above.tolist(), cv2.LINE_AA)
        for tick, label in labels.items():
            y = round(bottom - (tick - low) / (high - low) * (bottom - top))
            cv2.line(self.picture, (left + bar, y), (left + bar + pad // 2, y), _WHITE, self.thin)
            self.write(label, box[2] - pad - self.length(label), y)
        return box

    def ring_box(self, spot: Spot) -> Box:
        x, y, reach = round(spot.x), round(spot.y), round(0.8 * self.em)
        return x - reach, y - reach, x + reach, y + reach

    def mark(self, spot: Spot, text: str, avoided: Sequence[Box]) -> Box:
        """A ring, so that the spot itself stays in view, and its value on the side with room."""
        at, radius = (round(spot.x), round(spot.y)), round(0.55 * self.em)
        for colour, thickness in ((_DARK, 4), (_HOT if spot.is_hottest else _COLD, 2)):
            cv2.circle(self.picture, at, radius, colour, thickness * self.thin, cv2.LINE_AA)
        ring, pad = self.ring_box(spot), round(0.3 * self.em)
        width, height = self.length(text) + 2 * pad, round(1.4 * self.em)
        corners = [(x, at[1] - height // 2) for x in (ring[2], ring[0] - width)]
        corners += [(at[0] - width // 2, y) for y in (ring[1] - height, ring[3])]
        inside = np.clip(corners, 0, (self.width - width, self.height - height)).tolist()
        places = [(x, y, x + width, y + height) for x, y in inside]
        box = min(places, key=lambda place: _overlap(place, avoided))
        self.write(text, box[0] + pad, box[1] + height // 2)
        return box


def draw(
    picture: np.ndarray,
    scale: Scale,
    spots: Sequence[Spot],
    heat: np.ndarray | None,
    outline: np.ndarray | None = None,
) -> None:
    """In place, on 8-bit RGB. `outline` is that of the thermal view, as N x 2 points.

    The scale keeps clear of `heat`, an 8-bit map. Without one it stays put, as it must in a clip.
    """
    if min(picture.shape[:2]) < _SMALLEST or max(picture.shape[:2]) < 1.5 * _SMALLEST:
        return
    pen = _Pen(picture)
    if outline is not None:
        corners = [np.rint(outline).astype(np.int32)]
        for colour, thickness in ((_DARK, 2), (_WHITE, 1)):
            cv2.polylines(picture, corners, True, colour, thickness * pen.thin, cv2.LINE_AA)
    taken = [pen.ring_box(spot) for spot in spots]
    if scale.ticks():
        taken.append(pen.scale(scale, taken, heat))
    for spot in spots:
        text = f"{'max' if spot.is_hottest else 'min'} {scale.number(spot.value)}"
        taken.append(pen.mark(spot, text + _SIGNS[scale.unit], taken))
