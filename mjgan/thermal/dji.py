"""DJI's R-JPEGs. They hold counts; only DJI's closed library can turn those into degrees."""

from collections.abc import Sequence

import numpy as np

from common.errors import FusionError
from common.io.jpeg import Header
from mjgan.thermal.thermogram import Shot, Thermogram

_MARKERS = "APP3", "APP4"  # Most models use the first, and the XT S the second.
_FEWEST_BYTES = 2 * 256 * 192


def payload(header: Header) -> bytes:
    """What may be the counts: the longest run of segments of one kind. Empty if there is none."""

    def joined(marker: str) -> bytes:
        return b"".join(data for kind, data in header.segments if kind == marker)

    data = max(map(joined, _MARKERS), key=len)
    # Other makers keep other things there, so theirs must fit the picture to the byte.
    is_plausible = b"DJI\0" in joined("APP1") or len(data) == 2 * header.size[0] * header.size[1]
    return data if is_plausible and len(data) >= _FEWEST_BYTES else b""


def _shape(count: float, aspects: Sequence[float]) -> tuple[int, int] | None:
    for aspect in aspects:
        height = round((count / aspect) ** 0.5)
        if height * round(height * aspect) == count:
            return height, round(height * aspect)
    return None


def read(data: bytes, header: Header, name: str) -> Shot:
    """From the file's `payload`. The preview may be enlarged, or cut from the 5:4 sensor."""
    if not (shape := _shape(len(data) / 2, (header.size[0] / header.size[1], 5 / 4))):
        raise FusionError(
            f"{name}: its DJI thermal data is damaged, or in a form that is not read; "
            "export it as TIFF with DJI's Thermal SDK"
        )
    counts = np.frombuffer(data, "<u2").reshape(shape).astype(np.uint16)
    return Shot(Thermogram(counts, name, is_radiometric=True))
