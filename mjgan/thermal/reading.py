"""Reads any thermal file: a camera's radiometric JPEG, a grid of temperatures, or a picture."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from common.errors import FusionError
from common.frame import Frame
from common.io import decoding, files, formats, frames, jpeg
from mjgan.thermal import dji, flir, grids, intake
from mjgan.thermal.thermogram import CELSIUS, COUNTS, UNIT_NAMES, Shot, Thermogram


class Thermal(NamedTuple):
    values: np.ndarray  # Float32, H x W. NaN where there is no data.
    unit: str  # "celsius", "degrees" of a scale that the file does not name, or "counts".
    photograph: np.ndarray | None  # RGB.


def description(unit: str) -> str:
    """What a TIFF that we save says of its values, and is known by when it is read again."""
    return f"Thermal values in {UNIT_NAMES[unit]}"


def is_radiometric(path: Path) -> bool:
    header = jpeg.header(path) if path.is_file() else None
    return bool(header and (flir.chunks(header.segments) or dji.payload(header)))


def read_own_data(path: Path, emissivity: float | None = None) -> Shot | None:
    """None for a file that is only a picture."""
    files.check_input(path)
    if formats.suffix(path) in grids.SUFFIXES:
        return Shot(grids.read(path))
    if header := jpeg.header(path):
        if parts := flir.chunks(header.segments):
            return flir.read(parts, str(path), emissivity)
        if data := dji.payload(header):
            return dji.read(data, header, str(path))
    return None


def _with_unit(frame: Frame, path: Path) -> Frame:
    if formats.suffix(path) not in formats.TIFF or frame.pixels.ndim == 3:
        return frame
    said = decoding.text(decoding.header(path), "ImageDescription")
    unit = next((unit for unit in UNIT_NAMES if said == description(unit)), COUNTS)
    return frame if unit == COUNTS else Thermogram.from_frame(frame, unit=unit)


def check_emissivity(emissivity: float | None, thermal: Frame | None = None) -> None:
    """Refuses one that is impossible, or that cannot be applied to the frame."""
    if emissivity is not None and not 0 < emissivity <= 1:
        raise FusionError(f"emissivity: {emissivity:g} must be above 0, and at most 1")
    is_flir = isinstance(thermal, Thermogram) and thermal.is_radiometric and thermal.unit == CELSIUS
    if emissivity is not None and thermal and not is_flir:
        raise FusionError(
            f"{thermal.name}: holds no FLIR calibration, so an emissivity cannot be applied to it"
        )


def read(path: Path, emissivity: float | None = None, advice: str = "save each as a file") -> Shot:
    """`advice` says what to do with a file of several frames."""
    check_emissivity(emissivity)
    shot = read_own_data(path, emissivity) or Shot(
        _with_unit(frames.read_single(path, advice), path)
    )
    check_emissivity(emissivity, shot.thermal)
    return shot


def read_thermal(path: str | Path, emissivity: float | None = None) -> Thermal:
    """A thermal file's values, their unit, and the photograph inside it if there is one.

    `emissivity` replaces the one in a FLIR file.
    """
    shot = read(files.expanded(path), emissivity)
    thermal = intake.accept(shot.thermal)
    return Thermal(thermal.measured, thermal.unit, shot.as_stored)
