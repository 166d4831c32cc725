"""Chooses which of a thermal frame's values become black and white."""

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from mjgan.smoothing import Smoother
from mjgan.thermal.repair import Range as Range
from mjgan.thermal.thermogram import Thermogram


def check_range(chosen: Range | None) -> None:
    if chosen is not None and not -np.inf < chosen[0] < chosen[1] < np.inf:
        raise FusionError(f"ir_range: {chosen[0]} is not below {chosen[1]}")


def check_unit(chosen: Range, ir: Thermogram) -> None:
    """Refuses a range in degrees for counts or kelvins, and one in counts for degrees.

    A range that merely misses the scene is allowed: it may be waiting for something hot.
    """
    found = (0.0, 255.0) if ir.pixels.dtype == np.uint8 else ir.scene.span
    is_far_below = found[0] > max(2 * chosen[1], chosen[1] + 150)
    is_far_above = chosen[0] > max(4 * found[1], 1000)
    if found != (0, 0) and (is_far_below or is_far_above):  # A blank frame has no unit.
        raise FusionError(
            "{}: its values run from {:g} to {:g}, so ir_range {:g},{:g} is in another unit; "
            "give it in the file's own".format(ir.name, *found, *chosen)
        )


def _own_range(ir: Thermogram) -> Range:
    """The operator's, unless it misses most of the scene, or the scene fills little of it."""
    if ir.chosen:
        (low, high), values = ir.chosen, ir.sample()
        is_inside = (values >= low) & (values <= high)
        if is_inside.mean() > 0.5 and np.ptp(ir.pixels) > (high - low) / 3:
            return ir.chosen
    return ir.scene.span


def shown_range(ir: Thermogram, fixed: Range | None, smoother: Smoother) -> Range:
    """The values that become black and white. Call it once for each frame of a clip, in order."""
    smoother.notice(ir)
    if fixed:
        check_unit(fixed, ir)
        return fixed
    if ir.is_picture:
        return 0, pixels.dtype_max(ir.pixels.dtype)
    return smoother.follow_range(_own_range(ir))


def scaled(values: np.ndarray, span: Range) -> np.ndarray:
    """The range from black to white. With no range to speak of, the frame is mid-grey."""
    low, high = span
    if high <= low:
        return np.full(values.shape, 0.5, np.float32)
    return np.clip((values - np.float32(low)) / np.float32(high - low), 0, 1)


def glow(ir: Thermogram) -> np.ndarray | None:
    """From 0 to 1, how far above the scene its hot targets and saturated areas are, if any."""
    if ir.is_picture:
        return None
    values, _, (low, high) = ir.scene
    reach = high - low
    if values.max() <= high + reach / 2:
        return None
    return np.clip((values - np.float32(high + reach / 2)) / np.float32(reach / 2 or 1e-6), 0, 1)


def to_display(image: Frame | np.ndarray) -> np.ndarray:
    """One grey frame on its own range, as float32 from 0 to 1."""
    ir = image if isinstance(image, Thermogram) else Thermogram.from_frame(Frame.of(image, "ir"))
    if ir.is_picture:
        return pixels.to_depth(ir.pixels, np.float32, pixels.dtype_max(ir.pixels.dtype))
    return scaled(ir.repaired, _own_range(ir))
