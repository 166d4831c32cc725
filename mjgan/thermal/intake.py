"""Checks a thermal frame as it comes from a camera, and keeps the part that is a picture."""

import cv2
import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from mjgan.thermal import false_colour
from mjgan.thermal.thermogram import Thermogram

_MAX_TELEMETRY_ROWS = 4
_MIN_JUMP = 64  # Counts between neighbours. Noise is less.
_SENSORS = {
    (80, 60),
    (160, 120),
    (256, 192),
    (320, 240),
    (320, 256),
    (384, 288),
    (640, 480),
    (640, 512),
}


def roughness(counts: np.ndarray) -> float:
    return float(np.abs(np.diff(counts.astype(np.float32))).mean())


def _check_byte_order(ir: Frame) -> None:
    """A scene changes little from one pixel to the next, and its low byte changes a great deal."""
    rows = ir.pixels[:: 1 + len(ir.pixels) // 16]
    if roughness(rows) <= 8 * roughness(rows.byteswap()):
        return
    low_bytes = ir.pixels[(ir.pixels > 0) & (ir.pixels < 65535)] % 256
    # If that byte never changes, a swap only scales the values, and the picture is the same.
    if low_bytes.size and np.ptp(low_bytes):
        raise FusionError(
            f"{ir.name}: its two bytes seem to be swapped; save it in the other byte order"
        )


def _telemetry_rows(counts: np.ndarray) -> tuple[int, int]:
    """How many rows at the top, and at the bottom, hold a camera's status words and padding."""
    depth = _MAX_TELEMETRY_ROWS + 1

    def count(rows: np.ndarray) -> int:
        values = rows.astype(np.float32)
        steps = np.abs(values - np.roll(values, 1, 1))
        if np.mean((steps[0] > _MIN_JUMP) | (values[0] == 0)) <= 0.5:
            return 0  # As in nearly every frame, so the scene need not be measured.
        low, high = np.percentile(pixels.sample(counts[depth:-depth]), (1, 99))
        jumps = steps > max(high - low, _MIN_JUMP)
        is_data = (jumps | (values == 0)).mean(1) > 0.5
        found = int(is_data.argmin())  # 0 if all are: then it is the scene, or a border.
        return found if jumps[:found].any() else 0  # Zeros alone are a dark edge.

    return count(counts[:depth]), count(counts[: -depth - 1 : -1])


def _without_telemetry(ir: Frame, expected_size: tuple[int, int] | None) -> Frame:
    top, bottom = _telemetry_rows(ir.pixels)
    if not top and not bottom:
        return ir
    width, height = pixels.size(ir.pixels)
    rows = np.s_[top : height - bottom]
    if (width, height - top - bottom) in _SENSORS and (width, height) != expected_size:
        return Frame.of(ir.pixels[rows], ir.name, None if ir.valid is None else ir.valid[rows])
    valid = np.zeros((height, width), bool)
    valid[rows] = True if ir.valid is None else ir.valid[rows]
    return Frame.of(ir.pixels, ir.name, valid)


def accept(
    ir: Frame, visible: Frame | None = None, expected_size: tuple[int, int] | None = None
) -> Thermogram:
    """The frame's one channel. Telemetry is cut off, unless the whole has the expected size.

    What it returns passes through again at no cost, and is measured and repaired only once.
    """
    if isinstance(ir, Thermogram):
        return ir
    ir = Thermogram.from_frame(false_colour.to_levels(ir, visible), time=ir.time)
    if ir.pixels.dtype != np.uint16 or min(ir.pixels.shape) < 32 or ir.is_picture:
        return ir
    _check_byte_order(ir)
    whole = expected_size or (pixels.size(visible.pixels) if visible else None)
    return Thermogram.from_frame(_without_telemetry(ir, whole), time=ir.time)


def seen_area(ir: Frame) -> np.ndarray | None:
    """255 where the frame has data, or None if it has everywhere. A few bad pixels are no gap."""
    if ir.valid is None:
        return None
    seen = cv2.morphologyEx(ir.valid * np.uint8(255), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return None if seen.all() else seen
