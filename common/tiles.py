"""Runs a local operation on a large image piece by piece, in bounded memory."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from common import parallel, pixels


class Tiling(NamedTuple):
    side: int  # An image that is no larger than a tile with its margins is done whole.
    margin: int  # How far the operation reaches; a multiple of `multiple`.
    multiple: int = 1  # Pieces start on multiples of this, and are mirrored out to one.

    def fits(self, image: np.ndarray) -> bool:
        return image.shape[0] * image.shape[1] <= (self.side + 2 * self.margin) ** 2


def _spans(length: int, tiling: Tiling, reduction: int) -> list[tuple[slice, slice, slice]]:
    """For each piece along a side: what it reads, what it keeps of that, and where that goes."""
    count = math.ceil(length / tiling.side)
    step = math.ceil(length / (count * tiling.multiple)) * tiling.multiple
    spans = []
    for start in range(0, length, step):
        stop, first = min(start + step, length), max(start - tiling.margin, 0)
        read = slice(first, stop + tiling.margin)
        start, stop, first = (math.ceil(at / reduction) for at in (start, stop, first))
        spans.append((read, slice(start - first, stop - first), slice(start, stop)))
    return spans


def apply(
    operation: Callable[..., np.ndarray],
    images: Sequence[np.ndarray],
    tiling: Tiling,
    threads: int | None = 1,
    reduction: int = 1,
) -> np.ndarray:
    """`operation(*images)`, whose result is `reduction` times smaller than the images each way."""
    height, width = (math.ceil(side / reduction) for side in images[0].shape[:2])
    if tiling.fits(images[0]):
        return operation(*(pixels.padded(x, tiling.multiple) for x in images))[:height, :width]

    def piece(spans: tuple[tuple[slice, ...], ...]) -> tuple[tuple[slice, slice], np.ndarray]:
        read, kept, place = zip(*spans, strict=True)
        return place, operation(*(pixels.padded(x[read], tiling.multiple) for x in images))[kept]

    grid = itertools.product(*(_spans(side, tiling, reduction) for side in images[0].shape[:2]))
    result = np.empty(0)
    for place, part in parallel.ordered_map(piece, grid, threads):
        if not result.size:
            result = np.empty((height, width, *part.shape[2:]), part.dtype)
        result[place] = part
    return result
