"""FLIR's radiometric JPEGs, which DJI's XT and XT2 also write.

Their APP1 segments join into an FFF file: a directory, and records. flyr reads the records and
turns counts into degrees. The directory and the counts are read here, because flyr misses a
directory's last two entries, knows only one byte order, and loops over the pixels in Python.
"""

import io
import logging
import operator
import struct
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import cv2
import numpy as np

from common import parallel, pixels
from common.errors import FusionError
from common.frame import Frame
from mjgan.registration.transform import Transform
from mjgan.thermal import geometry, intake
from mjgan.thermal.thermogram import CELSIUS, Shot, Thermogram

log = logging.getLogger(__name__)

_COUNTS, _PHOTOGRAPH, _CAMERA, _PLACEMENT, _POSITION = 0x01, 0x0E, 0x20, 0x2A, 0x2B
_PIXELS_AT = 32  # In a record that holds a picture.
_PNG = b"\x89PNG"
_WHOLE = (0, 0, 0, 0)  # To flyr's parsers: the record begins where the stream does.
_UNREADABLE = (ArithmeticError, LookupError, ValueError, struct.error, cv2.error)


def chunks(segments: Sequence[tuple[str, bytes]]) -> list[bytes]:
    """Empty if the file has no thermal frame, like a photograph that a FLIR saves by itself."""
    parts = [data for marker, data in segments if marker == "APP1" and data.startswith(b"FLIR\0")]
    try:
        records = _records(parts) if parts else {}
        is_sound = 0 < max(records, default=0) < 0x100  # No kind of record has a higher number.
        return [] if is_sound and _COUNTS not in records else parts
    except _UNREADABLE:
        return parts  # `read` says what is wrong with them.


def _records(parts: Sequence[bytes]) -> dict[int, bytes]:
    numbered = {part[6]: part[8:] for part in parts}
    data = b"".join(numbered[number] for number in range(parts[0][7] + 1))
    order = ">" if 100 <= int.from_bytes(data[20:24]) < 200 else "<"  # The format's version.
    start, count = struct.unpack_from(f"{order}2I", data, 24)
    entries = struct.iter_unpack(f"{order}H10x2I12x", data[start : start + 32 * count])
    return {kind: data[at : at + length] for kind, at, length in reversed(list(entries))}


def _byte_order(record: bytes) -> str:
    """Each record has its own, which shows in the small number that it opens with."""
    return ">" if record[1] else "<"


def _counts(record: bytes) -> np.ndarray:
    order = _byte_order(record)
    width, height = struct.unpack_from(f"{order}2H", record, 2)
    if not record.startswith(_PNG, _PIXELS_AT):
        plain = np.frombuffer(record, f"{order}u2", width * height, _PIXELS_AT)
        return plain.reshape(height, width).astype(np.uint16)
    counts = cv2.imdecode(np.frombuffer(record, np.uint8, offset=_PIXELS_AT), cv2.IMREAD_UNCHANGED)
    if counts is None or counts.dtype != np.uint16 or counts.shape != (height, width):
        raise ValueError("not the picture that its record describes")
    # Most models write their PNG in the wrong byte order, and nothing in the file says which do.
    return min(counts.byteswap(), counts, key=intake.roughness)


def _little_endian(record: bytes) -> bytes:
    """The camera's record. All that is read from it has four bytes."""
    return (
        np.frombuffer(record, f"{_byte_order(record)}u4", len(record) // 4).astype("<u4").tobytes()
    )


def _thermogram(records: dict[int, bytes], name: str, emissivity: float | None) -> Thermogram:
    import flyr  # Imported late: other files should not wait for it.

    counts = _counts(records[_COUNTS])
    camera = flyr.thermal.parse_camera_info(io.BytesIO(_little_endian(records[_CAMERA])), _WHOLE)
    if not min(camera[key] for key in ("planck_r1", "planck_r2", "planck_b")) > 0:
        return Thermogram(counts, name, is_radiometric=True)  # It was never calibrated.
    camera["emissivity"] = emissivity or camera["emissivity"]
    if camera["relative_humidity"] > 2:  # Some models give it in percent.
        camera["relative_humidity"] /= 100

    def celsius(raw: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            degrees = flyr.FlyrThermogram(raw, camera).celsius
        return np.where(degrees > -273.15, degrees, np.nan).astype(np.float32)

    frame = Frame.of(celsius(counts), name)
    if frame.valid is not None:
        problem = f"{name}: at emissivity {camera['emissivity']:.2g}, no temperature explains"
        if not frame.valid.any():
            raise FusionError(f"{problem} what the camera saw; give a higher --emissivity")
        log.warning("%s %d of its pixels, which are left blank.", problem, (~frame.valid).sum())
    ends = camera["raw_value_median"] + np.array([-0.5, 0.5]) * camera["raw_value_range"]
    low, high = celsius(ends).tolist()
    chosen = (low, high) if low < high else None
    return Thermogram.from_frame(frame, unit=CELSIUS, is_radiometric=True, chosen=chosen)


def _inside_surround(image: np.ndarray) -> np.ndarray | None:
    """Some models crop the photograph, and pad it with black on all four sides."""
    left, top, width, height = cv2.boundingRect(cv2.compare(pixels.grey(image), 12, cv2.CMP_GT))
    margins = left, top, image.shape[1] - left - width, len(image) - top - height
    if min(margins) < 8 or 3 * width * height < image.shape[0] * image.shape[1]:
        return None
    valid, rim = np.zeros(image.shape[:2], bool), 8  # A JPEG block, which the edge spoils.
    valid[top + rim : top + height - rim, left + rim : left + width - rim] = True
    return valid


def _photograph(record: bytes, name: str) -> np.ndarray | None:
    data = np.frombuffer(record[_PIXELS_AT:], np.uint8)
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    if (image := cv2.imdecode(data, flags) if data.size else None) is None:
        log.warning("%s: the photograph inside it cannot be read, and is left out.", name)
        return None
    if record.startswith(_PNG, _PIXELS_AT):  # It holds Y, Cb and Cr.
        image = cv2.cvtColor(image[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    return image


def _placement(record: bytes, thermal: Frame, photograph: Frame) -> Transform | None:
    from flyr.picture_in_picture import parse_pip_info

    if (
        len(record) < 16
        or not 0.2 < (pip := parse_pip_info(io.BytesIO(record), _WHOLE)).real_to_ir < 20
    ):
        return None
    ir, visible = pixels.size(thermal.pixels), pixels.size(photograph.pixels)
    zoom = visible[0] / pip.real_to_ir / ir[0]
    return geometry.centred(ir, visible, zoom, (pip.offset_x, pip.offset_y))


def _time_and_place(records: dict[int, bytes]) -> Iterator[tuple[str, str]]:
    camera, position = records[_CAMERA], records.get(_POSITION, b"")
    if len(camera) >= 0x38E:
        seconds, minutes_west = struct.unpack_from(f"{_byte_order(camera)}I4xh", camera, 0x384)
        local = datetime(1970, 1, 1) + timedelta(seconds=seconds, minutes=-minutes_west)
        if seconds:
            yield "Exif.Photo.DateTimeOriginal", f"{local:%Y:%m:%d %H:%M:%S}"
    if len(position) >= 32 and position[0] == 1:  # It had a fix.
        found: Any = zip(position[8:12:2], struct.unpack_from("<2d", position, 16), strict=True)
        for axis, sides, (side, angle) in zip(("Lat", "Long"), ("NS", "EW"), found, strict=True):
            key = f"Exif.GPSInfo.GPS{axis}itude"
            yield f"{key}Ref", sides[angle < 0 or chr(side) == sides[1]]
            yield key, f"{round(abs(angle) * 10**7)}/10000000 0/1 0/1"


def read(parts: Sequence[bytes], name: str, emissivity: float | None = None) -> Shot:
    """From the file's `chunks`."""
    try:
        records = _records(parts)
        tasks: list[Callable[[], Any]] = [
            lambda: _thermogram(records, name, emissivity),
            lambda: _photograph(records[_PHOTOGRAPH], name) if _PHOTOGRAPH in records else None,
        ]
        thermal, image = parallel.ordered_map(operator.call, tasks)
        exif = tuple(_time_and_place(records))
    except FusionError:
        raise
    except _UNREADABLE as error:
        raise FusionError(
            f"{name}: its FLIR data is damaged, or in a form that is not read; "
            "export its temperatures as CSV or TIFF with the camera's software"
        ) from error
    if image is None:
        return Shot(thermal, exif=exif)
    photograph = Frame.of(image, f"{name}, its photograph", _inside_surround(image))
    placement = _placement(records.get(_PLACEMENT, b""), thermal, photograph)
    return Shot(thermal, photograph, placement, exif, image)
