"""What an ImageJ or OME file says of its pixels, planes and channels.

Only what is still true once the planes are fused into one is kept.
"""

import re
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import numpy as np

_MICRON = "\N{MICRO SIGN}m"
_IN_A_CM = {"m": 0.01, "cm": 1, "mm": 10, _MICRON: 1e4, "nm": 1e7, "pm": 1e10, "\xc5": 1e8}
_IMAGEJ_KEPT = ("unit", "yunit", "tunit", "finterval", "fps", "xorigin", "yorigin", "mode")
_IMAGEJ_VALUES = re.compile(r"min|max|Ranges|LUTs|cf|c\d|vunit|zeroclip")
_OME_KEPT = re.compile(r"(PhysicalSize[XY]|TimeIncrement)(Unit)?")
_OME_PLANE = re.compile(r"(DeltaT|ExposureTime|Position[XY])(Unit)?")

Colour = tuple[float, ...]  # Red, green and blue, from 0 to 1.


@dataclass(frozen=True)
class Calibration:
    z_step: float | None = None  # From one plane to the next, in `z_unit`.
    z_unit: str = ""
    pixels_in_a_cm: tuple[float, float] | None = None  # Across and down.
    colours: list[Colour] = field(default_factory=list)  # In which the channels are shown.
    # As tifffile writes them: what holds for any image on these pixels, and for these values.
    geometry: dict[str, Any] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)


def escaped(text: str) -> str:
    """As ImageJ writes what is not ASCII."""
    return "".join(x if x.isascii() else f"\\u{ord(x):04X}" for x in text)


def _unit(name: Any) -> str:
    """Not `escaped`, and with one name for the micron."""
    name = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda found: chr(int(found[1], 16)), str(name))
    return _MICRON if re.fullmatch("microns?|microm.*|[u\u03bc]m", name) else name


def of_imagej(metadata: dict[str, Any], resolution: tuple[float, float]) -> Calibration:
    """`resolution` is that of the TIFF tags, which count pixels in ImageJ's unit."""
    across, down, deep = (_unit(metadata.get(f"{x}unit", metadata.get("unit", ""))) for x in "xyz")
    step, density = metadata.get("spacing"), None
    if across in _IN_A_CM and down in _IN_A_CM:
        density = resolution[0] * _IN_A_CM[across], resolution[1] * _IN_A_CM[down]
    is_physical = isinstance(step, int | float) and step and not re.fullmatch("(pixels?)?", deep)
    luts = np.reshape(metadata.get("LUTs", []), (-1, 3, 256))
    return Calibration(
        abs(metadata["spacing"]) if is_physical else None,
        deep if is_physical else "",
        density,
        [tuple(lut[:, -1] / 255) for lut in luts],
        {key: metadata[key] for key in _IMAGEJ_KEPT if key in metadata},
        {key: value for key, value in metadata.items() if _IMAGEJ_VALUES.fullmatch(key)},
    )


def _matching(pattern: re.Pattern[str], element: ElementTree.Element) -> dict[str, str]:
    return {key: value for key, value in element.items() if pattern.fullmatch(key)}


def _of_ome_image(image: ElementTree.Element, pixels: ElementTree.Element) -> Calibration:
    sizes = [abs(float(pixels.get(f"PhysicalSize{axis}", 0))) for axis in "XYZ"]
    units = [_unit(pixels.get(f"PhysicalSize{axis}Unit", _MICRON)) for axis in "XYZ"]
    density = None
    if all(sizes[:2]) and {*units[:2]} <= _IN_A_CM.keys():
        density = _IN_A_CM[units[0]] / sizes[0], _IN_A_CM[units[1]] / sizes[1]
    channels = [dict(x.attrib) for x in pixels.iterfind("{*}Channel")]
    codes = [int(x.get("Color", -1)) % 2**32 for x in channels]  # RGBA, as a signed number.
    values: dict[str, Any] = {"Channel": channels} if channels else {}
    values |= {key: pixels.get(key) for key in ("SignificantBits",) if pixels.get(key)}
    # Each fused plane takes the time and the place of the first plane that went into it.
    firsts = {
        (int(x.get("TheT", 0)), int(x.get("TheC", 0))): _matching(_OME_PLANE, x)
        for x in pixels.iterfind("{*}Plane[@TheZ='0']")
    }
    if len(firsts) == int(pixels.get("SizeT", 1)) * len(channels) > 0:
        values["Plane"] = [firsts[key] for key in sorted(firsts)]
    about = {"Name": image.get("Name"), "AcquisitionDate": image.findtext("{*}AcquisitionDate")}
    return Calibration(
        sizes[2] or None,
        units[2] if sizes[2] else "",
        density,
        [tuple(x / 255 for x in code.to_bytes(4)[:3]) for code in codes],
        _matching(_OME_KEPT, pixels) | {key: value for key, value in about.items() if value},
        values,
    )


def of_ome(xml: str) -> list[Calibration]:
    """One for each image that the XML describes. None at all if it is malformed."""
    try:
        images = ElementTree.fromstring(xml).iterfind("{*}Image")
        return [_of_ome_image(x, pixels) for x in images for pixels in x.iterfind("{*}Pixels")]
    except ElementTree.ParseError, ValueError:
        return []


def of_file(file: Any) -> list[Calibration]:
    """For each image of an open `tifffile.TiffFile`, if it is of either kind."""
    if file.is_ome:
        return of_ome(file.ome_metadata)
    if not file.is_imagej:
        return []
    return [of_imagej(file.imagej_metadata or {}, file.pages.first.resolution)]
