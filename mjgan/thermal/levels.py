"""Chooses which of a thermal frame's values become black and white."""

import cv2
import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame

Range = tuple[float, float]
_TAILS = (0.05, 99.95)  # Percentiles that become black and white.


def is_display_ready(ir: Frame) -> bool:
    """Whether the frame was already scaled for the eye, rather than holding counts or degrees."""
    values = ir.pixels
    if values.dtype == np.uint16:
        return pixels.is_widened(ir.sample())
    return values.dtype == np.uint8 or bool(values.min() >= 0 and values.max() <= 1)


def _span(values: np.ndarray, valid: np.ndarray | None) -> Range:
    known = pixels.sample(values)
    if valid is not None:
        known = known[pixels.sample(valid)]
    low, high = np.percentile(known, _TAILS) if known.size else (0, 0)
    return float(low), float(high)


def repair(ir: Frame) -> tuple[np.ndarray, Range]:
    """Float32 with dead pixels filled from their neighbours, and the range of the rest."""
    values, stuck = ir.pixels.astype(np.float32), np.zeros(ir.pixels.shape, bool)
    if ir.pixels.dtype == np.uint16 and (stuck := (values == 0) | (values == 65535)).any():
        known = pixels.sample(values)[~pixels.sample(stuck)]
        values[stuck] = np.median(known) if known.size else 0
    median = cv2.medianBlur(values, 5)
    low, high = _span(median, ir.valid)
    # A real point of heat may be far above its surroundings; nothing real is that far below.
    span = high - low
    bad = stuck | (values < low - span / 2) | (values > median + 3 * span) if span else stuck
    np.copyto(values, median, where=bad)
    return values, _span(values, ir.valid)


def check_unit(chosen: Range, found: Range, name: str) -> None:
    """Refuses a range in degrees for counts or kelvins, and one in counts for degrees.

    A range that merely misses the scene is allowed: it may be waiting for something hot.
    """
    is_far_below = found[0] > max(2 * chosen[1], chosen[1] + 150)
    is_far_above = chosen[0] > max(4 * found[1], 1000)
    if is_far_below or is_far_above:
        raise FusionError(
            "{}: its values run from {:g} to {:g}, so ir_range {:g},{:g} is in another unit; "
            "give it in the file's own".format(name, *found, *chosen)
        )


def scaled(values: np.ndarray, span: Range) -> np.ndarray:
    """The range from black to white. With no range to speak of, the frame is mid-grey."""
    low, high = span
    if high <= low:
        return np.full(values.shape, 0.5, np.float32)
    return np.clip((values - np.float32(low)) / np.float32(high - low), 0, 1)


def to_display(image: Frame | np.ndarray) -> np.ndarray:
    """One grey frame on its own range, as float32 from 0 to 1."""
    ir = Frame.of(image, "ir")
    if is_display_ready(ir):
        return pixels.to_depth(ir.pixels, np.float32, pixels.dtype_max(ir.pixels.dtype))
    return scaled(*repair(ir))
