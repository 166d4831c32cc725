"""What is particular to TIFF, through tifffile: pages, axes, masks and rarer compressions."""

import contextlib
import functools
import logging
import lzma
import math
import struct
from compression import zstd
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from common import hardware
from common.errors import FusionError
from common.io import files, microscope

# OpenImageIO's builds decode these, and tifffile the others.
_COMMON = {"NONE", "CCITTRLE", "CCITTFAX3", "CCITTFAX4", "CCITT_T4", "CCITT_T6", "LZW", "OJPEG"}
_COMMON |= {"JPEG", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "SGILOG", "SGILOG24"}
_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)

tifffile.logger().setLevel(logging.CRITICAL)  # What matters to us is raised.


class Page(NamedTuple):
    number: int  # Among all the file's pages.
    mask: int | None  # The page that says which of its pixels are valid.
    white_is_zero: bool
    is_common: bool  # In its compression.


@dataclass(frozen=True)
class Layout:
    frames: list[Page]
    axes: dict[str, int]  # The lengths of T, C and Z, where the file names them, slowest first.
    is_contiguous: bool  # ImageJ's large files have one page, and all the planes after it.
    no_data: float | None
    white: float | None
    georeference: tuple[tuple[int, int, int, Any], ...]  # Each tag's code, type, count and value.
    pixels_in_a_cm: tuple[float, float] | None  # Where ImageJ's or OME's description gives them.


def _is_smaller_copy(page: Any, largest: Any) -> bool:
    zoom = page.imagewidth / largest.imagewidth
    has_same_shape = abs(page.imagelength - zoom * largest.imagelength) <= max(
        1, page.imagelength / 50
    )
    return has_same_shape and 2 * page.imagewidth <= largest.imagewidth + 1


def _frames(pages: list[Any]) -> list[Page]:
    largest = max(pages, key=lambda page: (not page.is_mask, page.imagewidth * page.imagelength))
    kept = [page for page in pages if not page.is_mask and not page.is_reduced] or [largest]
    # Thumbnails and pyramid levels are often not marked. Every picture then has as many of them,
    # whereas one small page among many is a frame of the wrong size.
    full = [page for page in kept if not _is_smaller_copy(page, largest)] or kept
    kept = kept if len(kept) % len(full) else full
    masks = [x.index for x in pages if x.is_mask and x.imagewidth == largest.imagewidth]
    ends = [*(page.index for page in kept[1:]), len(pages)]
    return [
        Page(
            page.index,
            next((mask for mask in masks if page.index < mask < end), None),
            page.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
            getattr(page.compression, "name", "NONE") in _COMMON,
        )
        for page, end in zip(kept, ends, strict=True)
    ]


def _read_layout(file: Any) -> Layout:
    pages = [page.aspage() for page in file.pages]
    # Readers take a break in the chain of pages for its end, which would drop frames unseen.
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise ValueError("the chain of pages is broken")
    frames, imagej = _frames(pages), file.imagej_metadata or {}
    first = pages[frames[0].number]
    planes = imagej.get("images", 1) if len(pages) == 1 and first.is_final else 1
    # Tools that cut one plane from a stack often leave the stack's description in it.
    is_contiguous = planes > 1 and file.filehandle.size > 2 * first.nbytes
    if is_contiguous:
        if file.filehandle.size < first.dataoffsets[0] + planes * first.nbytes:
            raise ValueError("planes are missing")
        frames = [frames[0]._replace(number=plane) for plane in range(planes)]
    axes = {}
    if len(frames) > 1:
        with contextlib.suppress(IndexError):
            series = file.series[0]
            axes = {x: n for x, n in zip(series.axes, series.shape, strict=True) if x in "TCZ"}
    no_data, top = (
        first.tags.valueof("GDAL_NODATA"),
        np.max(first.tags.valueof("MaxSampleValue", 0)),
    )
    return Layout(
        frames,
        axes if math.prod(axes.values()) == len(frames) else {},
        is_contiguous,
        float(no_data.replace(",", ".")) if no_data else None,
        # Some writers put the largest value that occurs here, which is not white.
        float(top) if first.bitspersample == 16 and top in (1023, 4095, 16383) else None,
        tuple((x.code, x.dtype, x.count, x.value) for x in first.tags if x.code in _GEOTIFF_TAGS),
        next((x.pixels_in_a_cm for x in microscope.of_file(file)), None),
    )


@functools.lru_cache(maxsize=16)
def _layout(path: Path, version: tuple[int, ...]) -> Layout:
    try:
        with tifffile.TiffFile(path) as file:
            return _read_layout(file)
    except (tifffile.TiffFileError, ValueError, IndexError, struct.error) as error:
        raise FusionError(f"{path}: is truncated or damaged") from error


def layout(path: Path) -> Layout:
    """Kept until the file changes, because a stack asks once for each of its pages."""
    return _layout(path, files.version(path))


def decode(path: Path, number: int) -> np.ndarray:
    """A page or plane that OpenImageIO cannot read, as H x W x C, its values as they are stored."""
    with tifffile.TiffFile(path) as file:
        is_contiguous = layout(path).is_contiguous
        page: Any = file.pages[0 if is_contiguous else number].aspage()
        try:
            if is_contiguous:
                dtype, start = file.byteorder + page.dtype.char, page.dataoffsets[0]
                image = np.fromfile(path, dtype, page.size, offset=start + number * page.nbytes)
            else:
                image = page.asarray(maxworkers=1)
        except (ImportError, ValueError, RuntimeError, lzma.LZMAError, zstd.ZstdError) as error:
            if isinstance(error, ImportError) or "imagecodecs" in str(error):
                raise FusionError(
                    f'{path}: {page.compression.name} compression needs: pip install ".[formats]"'
                ) from error
            raise FusionError(f"{path}: is truncated or damaged") from error
        image = image.reshape(page.shape).astype(page.dtype, copy=False)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            return (page.colormap.T[image] >> 8).astype(np.uint8)
        if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            raise FusionError(f"{path}: CMYK is not read in this compression; save it with LZW")
        return np.atleast_3d(np.moveaxis(image, 0, -1) if page.axes[0] == "S" else image)


def write(path: Path, image: np.ndarray, **tags: Any) -> None:
    """H x W x C, with alpha last if C is even."""
    channels = image.shape[2]
    tifffile.imwrite(
        path,
        image[..., 0] if channels == 1 else image,
        photometric="rgb" if channels > 2 else "minisblack",
        extrasamples=["unassalpha"] if channels % 2 == 0 else None,
        compression="zlib",
        compressionargs={"level": 1},
        predictor=image.dtype.kind == "u",  # Few programs read the one for floats.
        maxworkers=hardware.cores(),
        buffersize=2**24,
        metadata=None,
        **tags,
    )
