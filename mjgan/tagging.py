"""Which of the two sources' tags a result takes."""

import dataclasses
from pathlib import Path

from common.io import formats, tags
from common.io.tags import Tags
from mjgan.thermal import grids, reading
from mjgan.thermal.thermogram import Shot, Thermogram

_DESCRIPTION, _POSITION = "Exif.Image.ImageDescription", "Exif.GPSInfo.GPSLatitude"
_TIME = "Exif.Photo.DateTimeOriginal"


def _with_time_and_place(own: dict[str, str], other: dict[str, str]) -> dict[str, str]:
    """Either comes whole from `other`, if `own` lacks it."""
    if _POSITION not in own and _POSITION in other:
        own = own | {key: value for key, value in other.items() if ".GPSInfo." in key}
    if _TIME not in own:
        own = own | {key: value for key, value in other.items() if key.endswith("TimeOriginal")}
    return own


def of_thermal(path: Path, shot: Shot) -> Tags:
    if formats.suffix(path) in grids.SUFFIXES:
        return Tags()
    found = tags.read(path)
    exif = _with_time_and_place(found.exif, dict(shot.exif))
    if isinstance(shot.thermal, Thermogram):  # Its description names a palette, or a unit.
        exif.pop(_DESCRIPTION, None)
    return dataclasses.replace(found, exif=exif)


def of_result(ir: Tags, visible: Tags | None, view: str, has_ir_size: bool) -> Tags:
    """Those of the frame whose view it shows, with a time and place from either."""
    own, other = (visible, ir) if visible and view != "heat" else (ir, visible or Tags())
    if own is ir and not has_ir_size:
        own = dataclasses.replace(own, resolution=None, georeference=())
    return dataclasses.replace(own, exif=_with_time_and_place(own.exif, other.exif))


def of_values(ir: Tags, unit: str) -> Tags:
    return dataclasses.replace(ir, exif=ir.exif | {_DESCRIPTION: reading.description(unit)})
