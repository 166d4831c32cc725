"""Where a camera's own tags put the thermal frame in the photograph."""

import contextlib
import math
from datetime import datetime
from fractions import Fraction

import numpy as np

from common.geometry import Size
from common.io.tags import Tags
from mjgan.registration.transform import Transform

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
    except (ValueError, ZeroDivisionError):
        return 0


def from_lenses(
    ir: Size, ir_tags: Tags, visible: Size, visible_tags: Tags, is_radiometric: bool
) -> Transform | None:
    """For two cameras in one housing, from their 35 mm focal lengths, which go by the diagonal.

    Digital zoom crops a picture, but not the counts in a radiometric file.
    """
    makes, times = (
        [tags.exif.get(key) for tags in (ir_tags, visible_tags)]
        for key in ("Exif.Image.Make", "Exif.Photo.DateTimeOriginal")
    )
    if (
        not makes[0]
        or makes[0] != makes[1]
        or not is_same_moment(*times[:2], form="%Y:%m:%d %H:%M:%S")
    ):
        return None

    def focal_length(size: Size, tags: Tags, is_cropped: bool) -> float:
        crop = max(_number(tags, "DigitalZoomRatio"), 1) if is_cropped else 1
        return _number(tags, "FocalLengthIn35mmFilm") * crop * math.hypot(*size)

    own = focal_length(ir, ir_tags, not is_radiometric)
    other = focal_length(visible, visible_tags, True)
    return centred(ir, visible, other / own) if own > 0 and other > 0 else None
