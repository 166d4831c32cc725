"""Proposes where an infrared frame may lie, by trying it everywhere at every zoom."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common import parallel
from common.geometry import scaling, warp
from mjgan.registration import edges
from mjgan.registration.pyramid import Pair
from mjgan.registration.transform import Transform


class Span(NamedTuple):
    """What to try. A zoom is how many times wider the visible camera's view is."""

    least_zoom: float
    most_zoom: float
    rolls: Sequence[float]  # In degrees, and within 45 of one quarter turn.


_ZOOM_STEP = 1.04
_LEAN = 0.92  # Most cameras are level, so a roll's correlation counts for so much.
_WIDTH = 64  # At which the infrared frame is held.
_OVERHANG = 0.3  # The share of its width or height that may lie beyond the visible frame.
_APART = 0.06  # Of its width. Proposals that are nearer to each other are the same one.


def _spectrum(plane: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    below, right = np.subtract(shape, plane.shape)
    padded = cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_CONSTANT)
    return cv2.dft(padded, nonzeroRows=len(plane))


class _Sweep:
    def __init__(self, pairs: Sequence[Pair], span: Span) -> None:
        self.pairs, self.span = pairs, span
        ir_size, self.visible_size = pairs[0].ir.size, pairs[0].visible.size
        self.upright = ir_size[::-1] if round(span.rolls[0] / 90) % 2 else ir_size
        self.zoom = edges.zoom_to(ir_size, _WIDTH)
        self.size = edges.size_at(self.upright, self.zoom)
        self.margins = [round(side * _OVERHANG) for side in self.size]
        fine, small = (edges.size_at(x, self.zoom * edges.FINER) for x in (self.upright, ir_size))
        frames = [pair.ir.resized(small) for pair in pairs]
        self.templates = []
        for roll in span.rolls:
            turn = np.vstack(
                [cv2.getRotationMatrix2D((np.array(small) - 1) / 2, roll, 1), [0, 0, 1]]
            )
            turn[:2, 2] += np.subtract(fine, small) / 2
            matrix = scaling(fine, self.size) @ turn
            inside = cv2.warpAffine(np.ones_like(frames[0]), matrix[:2], self.size)[..., None]
            turned = (warp(x, np.linalg.inv(turn), fine, cv2.INTER_CUBIC) for x in frames)
            planes = [
                x for frame in turned for x in cv2.split(edges.field(frame, self.size) * inside)
            ]
            self.templates.append((planes, matrix @ scaling(ir_size, small)))

    def scales(self) -> np.ndarray:
        """Visible pixels to an infrared one. The zooms are spanned both across and down."""
        fills = np.divide(self.visible_size, self.upright)
        # Not all the way for a panorama, which would take long.
        least = max(fills.min(), np.sqrt(fills.prod()) / 1.2) / self.span.most_zoom
        most = fills.max() / self.span.least_zoom * _ZOOM_STEP
        return np.exp(np.arange(np.log(least), np.log(most), np.log(_ZOOM_STEP)))

    def best_at(self, scale: float) -> list[tuple[float, np.ndarray]]:
        """For each roll, the two best places' correlations and matrices."""
        size = edges.size_at(self.visible_size, self.zoom / scale)
        (across, down), (width, height) = self.margins, self.size
        columns, rows = size[0] + 2 * across - width + 1, size[1] + 2 * down - height + 1
        if min(columns, rows) < 1:
            return []
        planes: list[np.ndarray] = []
        for pair in self.pairs:
            found = edges.field(pair.visible.resized(edges.size_at(size, edges.FINER)), size)
            planes += cv2.split(cv2.copyMakeBorder(found, down, 0, across, 0, cv2.BORDER_CONSTANT))
        # The correlation wraps round, so the margins above and left serve below and right too.
        shape = tuple(map(cv2.getOptimalDFTSize, np.maximum(planes[0].shape, (height, width))))
        spectra = [_spectrum(plane, shape) for plane in planes]
        power = np.pad(sum(plane * plane for plane in planes), [(0, down), (0, across)])
        power = cv2.blur(power, self.size, anchor=(0, 0))[:rows, :columns]
        # A place that is nearly blank or outside must not win on the little that it has.
        spread = np.sqrt(power + 0.3 * power.max() + 1e-9)
        best = []
        for roll, (template, matrix) in zip(self.span.rolls, self.templates, strict=True):
            product = sum(
                cv2.mulSpectrums(spectrum, _spectrum(plane, shape), 0, conjB=True)
                for spectrum, plane in zip(spectra, template, strict=True)
            )
            sums = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
            scores = sums[:rows, :columns] / spread * (_LEAN if roll % 90 else 1)
            for _ in range(2):  # The second shows up a scene that repeats, as solar panels do.
                _, score, _, (x, y) = cv2.minMaxLoc(scores)
                cv2.circle(scores, (x, y), 4, 0, -1)
                place = np.array([[1, 0, x - across], [0, 1, y - down], [0, 0, 1]])
                best.append((score, scaling(size, self.visible_size) @ place @ matrix))
        return best


class Proposal(NamedTuple):
    transform: Transform
    standing: float  # Its correlation, over that of the middling proposal.


def proposals(pairs: Sequence[Pair], spans: Sequence[Span], count: int) -> list[Proposal]:
    """So many distinct places, the likeliest first."""
    found = []
    for span in spans:
        sweep = _Sweep(pairs, span)
        found += [x for best in parallel.ordered_map(sweep.best_at, sweep.scales()) for x in best]
    kept: list[tuple[float, Transform]] = []
    for score, matrix in sorted(found, key=lambda x: -x[0]):
        new = Transform(matrix, pairs[0].ir.size, pairs[0].visible.size)
        if all(new.distance(old) > _APART for _, old in kept):
            kept.append((score, new))
        if len(kept) == count:
            break
    return [Proposal(place, score / (kept[len(kept) // 2][0] + 1e-6)) for score, place in kept]
