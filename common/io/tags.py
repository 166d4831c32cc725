"""Carries a source's EXIF, XMP, IPTC, pixel size and GeoTIFF position over to a result.

Exiv2 reads and writes them. What describes the source's file, not the scene, is left behind.
"""

import contextlib
import logging
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from common.io import decoding, files, formats

log = logging.getLogger(__name__)

_TEXTS = ("Make", "Model", "DateTime", "Artist", "Copyright", "ImageDescription")
# TIFF and RAW files keep their layout in Exif.Image, so what is wanted from there is listed.
_KEPT_EXIF = re.compile(
    rf"Exif\.Image\.({'|'.join(_TEXTS)}|DocumentName|HostComputer|Rating.*|XP.*)"
    r"|Exif\.Image\.(DateTimeOriginal|ExposureTime|FNumber|FocalLength|ISOSpeedRatings|Flash)"
    r"|Exif\.(Photo|GPSInfo)\.(?!0x)\w+|Exif\.Iop\.InteroperabilityIndex"
)
_STALE_EXIF = re.compile(
    r".*\.(MakerNote|InteroperabilityTag|Pixel[XY]Dimension|ComponentsConfiguration"
    r"|CompressedBitsPerPixel|CFAPattern|ImageUniqueID|SubjectArea|SubjectLocation)"
)
# Orientation and size; a RAW converter's settings; and pointers to data after the source's pixels.
_STALE_XMP = re.compile(
    r"Xmp\.(tiff\.(?!Make|Model|Artist|Copyright|ImageDescription|[XY]?Resolution)"
    r"|exif\.Pixel[XY]Dimension|dc\.format|xmp\.Thumbnails|xmpNote\.|crs\.|darktable\."
    r"|GCamera\.|G?Container\.|GDepth\.|GImage\.|hdrgm\.)"
)
_STACK_LAYOUT = re.compile(r'ImageJ=|SCIFIO=|shape=|\{"shape"|.*<OME\b', re.S)
_UNITS = {"in": 2, "inch": 2, "cm": 3}  # TIFF's codes.
_BYTES = "latin-1"  # Lets text through byte for byte, whatever its encoding.
_exiv2_lock = threading.Lock()  # Its Python binding has global state.


@dataclass(frozen=True)
class Tags:
    exif: dict[str, str] = field(default_factory=dict)
    iptc: dict[str, Any] = field(default_factory=dict)
    xmp: str = ""
    stale_xmp: tuple[str, ...] = ()  # The keys to take out of `xmp`.
    resolution: tuple[float, float, int] | None = None  # Pixels across and down in a TIFF unit.
    georeference: tuple[Any, ...] = ()  # As in `tiff.Layout`.
    fault: str = ""  # Why some could not be read. It matters only if a result is written.


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with _exiv2_lock:
        import pyexiv2

        pyexiv2.set_log_level(4)
        with pyexiv2.Image(os.fsencode(path.absolute()).decode(_BYTES), _BYTES) as file:
            yield file


def _as_bytes(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(_BYTES)


def _resolution(spec: Any, layout: Any) -> tuple[float, float, int] | None:
    across, down = (spec.get_float_attribute(f"{axis}Resolution") for axis in "XY")
    unit = _UNITS.get(decoding.text(spec, "ResolutionUnit"))
    if layout and layout.pixels_in_a_cm:
        (across, down), unit = layout.pixels_in_a_cm, _UNITS["cm"]
    if spec.get_int_attribute("Orientation", 1) > 4:
        across, down = down, across
    return (
        (across, down, unit)
        if unit and 0 < min(across, down) <= max(across, down) < 2**32
        else None
    )


def read(path: Path) -> Tags:
    """Those of a file's tags that are still true of a picture made on its upright pixels."""
    if formats.is_video(path):
        return Tags()
    spec, layout = decoding.header(path), decoding.tiff_layout(path)
    # These also come from PNG's text and from BigTIFF, which Exiv2 does not read.
    exif = {f"Exif.Image.{x}": _as_bytes(decoding.text(spec, x)) for x in _TEXTS}
    iptc, xmp, stale, fault = {}, "", [], ""
    try:
        with _opened(path) as file:
            iptc, xmp = file.read_iptc(_BYTES), file.read_raw_xmp(_BYTES)
            stale = [key for key in file.read_xmp(_BYTES) if _STALE_XMP.match(key)]
            exif |= file.read_exif(_BYTES)
    except (RuntimeError, ValueError) as error:
        if "unknown image type" not in str(error):  # Such a format has no tags to lose.
            fault = f"{path}: some of its tags cannot be read, and are not copied: {error}"
    exif = {
        key: value if isinstance(value, str) else value[0]
        for key, value in exif.items()
        if value and _KEPT_EXIF.fullmatch(key) and not _STALE_EXIF.fullmatch(key)
    }
    if _STACK_LAYOUT.match(exif.get("Exif.Image.ImageDescription", "")):
        del exif["Exif.Image.ImageDescription"]
    if formats.suffix(path) in formats.RAW:  # We develop to sRGB, whatever the camera was set to.
        exif |= {"Exif.Photo.ColorSpace": "1", "Exif.Iop.InteroperabilityIndex": "R98"}
    is_turned = spec.get_int_attribute("Orientation", 1) != 1
    georeference = layout.georeference if layout and not is_turned else ()
    return Tags(exif, iptc, xmp, tuple(stale), _resolution(spec, layout), georeference, fault)


def _exif_resolution(across: float, down: float, unit: int) -> dict[str, str]:
    def ratio(value: float) -> str:
        return "{}/{}".format(
            *Fraction(value).limit_denominator(max(int(1e9 / value), 1)).as_integer_ratio()
        )

    values = {"XResolution": ratio(across), "YResolution": ratio(down), "ResolutionUnit": str(unit)}
    return {f"Exif.Image.{name}": value for name, value in values.items()}


def write(draft: Path, tags: Tags, path: Path) -> None:
    """Adds the tags to a written draft of `path`, as far as its format holds them."""
    suffix = formats.suffix(path)
    if tags.fault:
        log.warning("%s", tags.fault)

    def add_exif(file: Any) -> None:
        resolution = _exif_resolution(*tags.resolution) if tags.resolution else {}
        file.modify_exif(tags.exif | resolution, _BYTES)

    def add_xmp(file: Any) -> None:
        file.modify_raw_xmp(tags.xmp, _BYTES)
        if tags.stale_xmp:
            file.modify_xmp(dict.fromkeys(reversed(tags.stale_xmp)), _BYTES)

    steps = (
        ("EXIF", tags.exif or tags.resolution, add_exif),
        ("IPTC", tags.iptc and suffix != ".webp", lambda x: x.modify_iptc(tags.iptc, _BYTES)),
        ("XMP", tags.xmp, add_xmp),
    )
    for kind, is_wanted, add in steps:
        if is_wanted and suffix != ".bmp":
            try:
                with _opened(draft) as file:
                    add(file)
            except RuntimeError as error:
                files.check_room(draft)
                log.warning(
                    "%s: lacks the source's %s, which could not be copied: %s", path, kind, error
                )
