"""Where a camera's own tags put the thermal frame in the photograph."""

import contextlib
import math
from datetime import datetime
from fractions import Fraction

import numpy as np

from common import pixels
from common.frame import Frame
from common.geometry import Size
from common.io.tags import Tags
from mjgan.registration.transform import Transform
from mjgan.thermal.thermogram import Thermogram

MAX_SECONDS_APART = 2  # Between the files that one press of the shutter writes.


def centred(ir: Size, visible: Size, zoom: float, shift: tuple[float, float] = (0, 0)) -> Transform:
    """`zoom` and `shift` are in the visible frame's pixels."""
    left, top = (np.array(visible) - 1 - zoom * (np.array(ir) - 1)) / 2 + shift
    return Transform(np.array([[zoom, 0, left], [0, zoom, top], [0, 0, 1]]), ir, visible)


def is_same_moment(first: str | None, second: str | None, form: str) -> bool:
    """Two times that are both missing count as one."""
    with contextlib.suppress(ValueError):
        one, other = (datetime.strptime(text or "", form) for text in (first, second))
        return abs((one - other).total_seconds()) <= MAX_SECONDS_APART
    return first == second


def _number(tags: Tags, name: str) -> float:
    try:
        return float(Fraction(tags.exif.get(f"Exif.Photo.{name}", "0")))
    except ValueError, ZeroDivisionError:
        return 0


def _focal_length(frame: Frame, tags: Tags, is_cropped: bool) -> float:
    """In pixels, but for a constant: a 35 mm equivalent goes by the diagonal."""
    crop = max(_number(tags, "DigitalZoomRatio"), 1) if is_cropped else 1
    return _number(tags, "FocalLengthIn35mmFilm") * crop * math.hypot(*pixels.size(frame.pixels))


def from_lenses(
    ir: Thermogram, ir_tags: Tags, visible: Frame, visible_tags: Tags
) -> Transform | None:
    """For one maker's two cameras that shot together, and so look the same way."""
    make, time, other_make, other_time = (
        tags.exif.get(key)
        for tags in (ir_tags, visible_tags)
        for key in ("Exif.Image.Make", "Exif.Photo.DateTimeOriginal")
    )
    is_apart = time and other_time and not is_same_moment(time, other_time, "%Y:%m:%d %H:%M:%S")
    # Digital zoom crops a picture, but not the counts in a radiometric file.
    own = _focal_length(ir, ir_tags, is_cropped=not ir.is_radiometric)
    other = _focal_length(visible, visible_tags, is_cropped=True)
    if not make or make != other_make or is_apart or min(own, other) <= 0:
        return None
    return centred(pixels.size(ir.pixels), pixels.size(visible.pixels), other / own)
