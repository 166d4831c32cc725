"""Tells a sensor's dead pixels from small targets, and measures the scene without either."""

from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.frame import Frame

Range = tuple[float, float]
_TAILS = (0.05, 99.95)  # Percentiles that become black and white.
_CEILINGS = (16383, 65535)  # Where sensors of 14 and 16 bits saturate.
_HALO = 0.1  # A lens spreads at least this share of a point's heat onto the pixels beside it.
_AROUND = np.array([(y, x) for y in range(3) for x in range(3) if (y, x) != (1, 1)]).T


class Scene(NamedTuple):
    values: np.ndarray  # Float32, with dead pixels filled from their neighbours.
    span: Range  # Of nearly all of them.
    bulk: Range  # The same without small targets, and never narrower than the noise.


def _span(values: np.ndarray, counted: np.ndarray) -> Range:
    known = pixels.sample(values)[pixels.sample(counted)]
    low, high = np.percentile(known, _TAILS) if known.size else (0, 0)
    return float(low), float(high)


def _at_limits(counts: np.ndarray) -> np.ndarray:
    """Where counts are at either end of the sensor's scale, so stuck or saturated."""
    if counts.dtype != np.uint16:
        return np.zeros(counts.shape, bool)
    top = counts.max()
    return (counts == 0) | (counts == top) if top in _CEILINGS else counts == 0


def _dead(values: np.ndarray, median: np.ndarray, stuck: np.ndarray, bulk: Range) -> np.ndarray:
    """Pixels far out of the scene that fill no 2 x 2 square, and have no halo from the lens."""
    low, high = bulk
    reach = high - low
    odd = (values < low - reach / 2) | (values > median + 3 * reach)
    odd |= stuck & (values > high + reach / 2)
    if not odd.any():
        return odd
    squares = cv2.erode(odd.view(np.uint8), np.ones((2, 2), np.uint8), borderValue=0)
    odd &= cv2.dilate(squares, np.ones((4, 4), np.uint8), anchor=(1, 1)) == 0
    rows, columns = np.nonzero(odd)
    beside = rows[:, None] + _AROUND[0], columns[:, None] + _AROUND[1]
    ground = median[odd][:, None]
    excess = np.pad(np.where(stuck, np.nan, values), 1, constant_values=np.nan)[beside] - ground
    own = values[odd][:, None] - ground
    odd[rows, columns] = (excess * np.sign(own) > _HALO * np.abs(own)).sum(1) < 2
    return odd


def survey(ir: Frame, may_have_dead_pixels: bool = True) -> Scene:
    """Areas at the sensor's limits are kept, but set the range only if nothing else has one."""
    values, stuck = ir.pixels.astype(np.float32), _at_limits(ir.pixels)
    valid = np.ones(values.shape, bool) if ir.valid is None else ir.valid
    # Mirrored, since a repeated rim would give a bad pixel in a corner nine votes.
    median = cv2.medianBlur(cv2.copyMakeBorder(values, 2, 2, 2, 2, cv2.BORDER_REFLECT_101), 5)
    median = median[2:-2, 2:-2]
    counted = valid
    if stuck.any():  # Their rims are part saturated.
        counted = valid & (cv2.dilate(stuck.view(np.uint8), np.ones((5, 5), np.uint8)) == 0)
    low, high = _span(median, counted if counted.any() else valid)
    noise = float(np.median(np.abs(values[::4, ::4] - median[::4, ::4])))
    bulk = low - 4 * noise, high + 4 * noise
    if may_have_dead_pixels:
        np.copyto(values, median, where=_dead(values, median, stuck, bulk))
    span = _span(values, valid & ~stuck)
    return Scene(values, span if span[0] < span[1] else _span_of_all(values[valid]), bulk)


def _span_of_all(values: np.ndarray) -> Range:
    return (float(values.min()), float(values.max())) if values.size else (0, 0)
