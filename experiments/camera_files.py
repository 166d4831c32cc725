"""Writes files laid out as thermal cameras' are, for the samples, the tests and the benchmark."""

import io
import struct
from collections.abc import Mapping

import cv2
import numpy as np
from PIL import Image

from common import pixels

_SEGMENT = 65_524
_R1, _R2, _B, _OFFSET = 15_000.0, 0.0125, 1400.0, -6000  # A made-up camera's Planck constants.
_ROOM = 293.15


def _radiance(kelvins: np.ndarray | float) -> np.ndarray:
    return _R1 / (_R2 * (np.exp(_B / kelvins) - 1)) - _OFFSET


def _pieces(data: bytes) -> list[bytes]:
    return [data[at : at + _SEGMENT] for at in range(0, len(data), _SEGMENT)]


def jpeg(image: np.ndarray, segments: bytes = b"", exif: Image.Exif | None = None) -> bytes:
    """With further segments after the EXIF."""
    saved = io.BytesIO()
    Image.fromarray(image).save(saved, "JPEG", quality=92, exif=exif or b"", extra=segments)
    return saved.getvalue()


def _segment(number: int, data: bytes) -> bytes:
    return struct.pack(">2BH", 0xFF, 0xE0 + number, len(data) + 2) + data


def _preview(values: np.ndarray) -> np.ndarray:
    return pixels.rescale(pixels.stretch(values.astype(np.float32)), 255, np.uint8)


def _picture_record(order: str, kind: int, image: np.ndarray, data: bytes) -> bytes:
    return struct.pack(f"{order}3H26x", kind, *pixels.size(image)) + data


def flir(
    celsius: np.ndarray,
    photograph: np.ndarray | None = None,
    real_to_ir: float = 1.0,
    offset: tuple[int, int] = (0, 0),
    *,
    emissivity: float = 0.95,
    chosen: tuple[float, float] | None = None,
    order: str = "<",
    png_order: str = "",
    exif: Image.Exif | None = None,
    more: Mapping[int, bytes] | None = None,
) -> bytes:
    """Of a scene at no distance, in a room at 20 degrees. `more` holds further records.

    With `png_order`, the counts are a PNG in that byte order, and the photograph a PNG too.
    """

    def counts_of(degrees: np.ndarray) -> np.ndarray:
        own, reflected = _radiance(degrees + 273.15), _radiance(_ROOM)
        return np.rint(emissivity * own + (1 - emissivity) * reflected).astype(np.uint16)

    counts, camera = counts_of(np.asarray(celsius, float)), bytearray(0x470)
    low, high = counts_of(np.array(chosen or (celsius.min(), celsius.max()), float)).tolist()
    for at, form, values in (
        (0, "H", (2,)),
        (0x20, "6f4xf", (emissivity, 0, _ROOM, _ROOM, _ROOM, 1, 0.5)),
        (0x58, "3f12x5f", (_R1, _B, 1, 0.006569, 0.01262, -0.002276, -0.00667, 1.9)),
        (0x308, "if", (_OFFSET, _R2)),
        (0x338, "2i", ((low + high) // 2, high - low)),
        (0x384, "2Ih", (1_700_000_000, 0, -60)),
    ):
        struct.pack_into(order + form, camera, at, *values)
    data = counts.astype(f"{order}u2").tobytes()
    if png_order:
        data = cv2.imencode(".png", counts.byteswap() if png_order == "<" else counts)[1].tobytes()
    records = {0x20: bytes(camera), 0x01: _picture_record(order, 2, counts, data)}
    if photograph is not None:
        data = jpeg(photograph)
        if png_order:  # OpenCV writes Y, Cb and Cr from Cr, Cb and Y.
            planes = cv2.cvtColor(photograph, cv2.COLOR_RGB2YCrCb)[..., [1, 2, 0]]
            data = cv2.imencode(".png", planes)[1].tobytes()
        records[0x0E] = _picture_record(order, 3, photograph, data)
        width, height = pixels.size(counts)
        records[0x2A] = struct.pack("<f6h", real_to_ir, *offset, 0, width, 0, height)
    records |= more or {}
    directory, at = b"", 64 + 32 * len(records)
    for number, (kind, record) in enumerate(records.items(), 1):
        directory += struct.pack(">2H4I12x", kind, 1, 100, number, at, len(record))
        at += len(record)
    head = struct.pack(">4s16x3I32x", b"FFF", 100, 64, len(records))
    pieces = _pieces(head + directory + b"".join(records.values()))
    marked = (b"FLIR\0\1" + bytes([n, len(pieces) - 1]) + x for n, x in enumerate(pieces))
    return jpeg(_preview(counts), b"".join(_segment(1, x) for x in marked), exif)


def dji(counts: np.ndarray, exif: Image.Exif, marker: int = 3, preview_zoom: int = 1) -> bytes:
    segments = b"".join(_segment(marker, x) for x in _pieces(counts.astype("<u2").tobytes()))
    preview = cv2.resize(_preview(counts), None, fx=preview_zoom, fy=preview_zoom)
    return jpeg(preview, segments, exif)
