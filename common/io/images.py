"""Reading and writing image files, through OpenImageIO."""

import logging
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from common import pixels
from common.errors import FusionError
from common.io import files

MOST_PIXELS = 250_000_000
SOFTWARE = "image-fusion"  # Tags our results, so that a later run does not take them for frames.

# By suffix: the deepest pixels that the format holds, and how it is compressed.
_FORMATS: dict[str, tuple[type, str]] = {
    ".png": (np.uint16, "pngfast"),
    ".tif": (np.float32, "zip:1"),
    ".tiff": (np.float32, "zip:1"),
    ".jpg": (np.uint8, "jpeg:95"),
    ".jpeg": (np.uint8, "jpeg:95"),
    ".bmp": (np.uint8, "none"),
    ".webp": (np.uint8, "lossless:20"),
}
SUFFIXES = frozenset(_FORMATS)
_KEPT_TAGS = (
    *("Exif:", "GPS:", "Make", "Model", "DateTime", "Artist", "Copyright", "ImageDescription"),
    *("ExposureTime", "FNumber", "XResolution", "YResolution", "ResolutionUnit"),
)

Tags = Mapping[str, Any]


@dataclass(frozen=True)
class Header:
    tags: Tags  # EXIF and the ICC profile, to hand on to `write`.
    is_result: bool


def _open(path: Path) -> oiio.ImageInput:
    files.check_input(path)
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(path), hints)
    if file is None:
        oiio.geterror()
        raise FusionError(f"{path}: is not a readable image")
    return file


def header(path: Path) -> Header:
    spec = _open(path).spec()
    tags = {
        tag.name: (tag.type, tag.value)
        for tag in spec.extra_attribs
        if tag.name.startswith(_KEPT_TAGS) or tag.name == "ICCProfile"
    }
    return Header(tags, spec.get_string_attribute("Software").startswith(SOFTWARE))


def pages(path: Path) -> list[int]:
    """The pages that are frames, not thumbnails. Only TIFF has more than one."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return [0]
    # OpenImageIO takes a break in the chain of pages for its end, which would drop frames unseen.
    import tifffile

    tifffile.logger().setLevel(logging.CRITICAL)
    _open(path)
    try:
        with tifffile.TiffFile(path) as file:
            found = [index for index, page in enumerate(file.pages) if not page.aspage().is_reduced]
            file.filehandle.seek(file.pages.next_page_offset or 0)
            if file.filehandle.read(file.tiff.offsetsize) == bytes(file.tiff.offsetsize):
                return found or [0]
    except (ValueError, struct.error):
        pass
    raise FusionError(f"{path}: is truncated or damaged")


def _upright(image: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(0, 1)
    rows, columns = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return image[:: -1 if rows else 1, :: -1 if columns else 1]


def read(path: Path, page: int = 0) -> np.ndarray:
    """The upright picture at its own depth, grey or RGB, without alpha."""
    file = _open(path)
    spec = file.spec(page)
    if spec.width * spec.height > MOST_PIXELS:
        raise FusionError(
            f"{path}: {spec.width} x {spec.height} is over {MOST_PIXELS // 10**6} megapixels"
        )
    image = file.read_image(page, 0, 0, 3 if spec.nchannels >= 3 else 1, oiio.UNKNOWN)
    if file.geterror() or image is None:  # A truncated JPEG comes back padded, with an error.
        raise FusionError(f"{path}: is truncated or damaged")
    return pixels.checked(_upright(image, spec.get_int_attribute("Orientation", 1)), str(path))


def _is_whole(path: Path) -> bool:
    try:
        read(path)
    except FusionError:
        return False
    return True


def check_format(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise FusionError(f"{path}: the name must end in one of {' '.join(_FORMATS)}")


def write(path: Path, image: np.ndarray, tags: Tags | None = None, result: bool = True) -> None:
    """Writes atomically, scaling the pixels down to the format's depth where it lacks theirs."""
    check_format(path)
    deepest, compression = _FORMATS[path.suffix.lower()]
    if image.itemsize > np.dtype(deepest).itemsize:
        image = pixels.to_depth(image, deepest)
    if path.suffix.lower() == ".webp":
        image = pixels.rgb(image)
    image = np.atleast_3d(image)
    depth = "float" if image.dtype == np.float32 else image.dtype.name
    spec = oiio.ImageSpec(*pixels.size(image), image.shape[2], oiio.TypeDesc(depth))
    colour_space = b"RGB " if image.shape[2] == 3 else b"GRAY"
    for name, (kind, value) in (tags or {}).items():
        if name != "ICCProfile" or bytes(value[16:20]) == colour_space:
            spec.attribute(name, kind, value)
    if result:
        spec.attribute("Software", SOFTWARE)
    spec.attribute("Compression", compression)
    spec.attribute("jpeg:subsampling", "4:4:4")
    spec.attribute("tiff:predictor", 1 if image.dtype == np.float32 else 2)  # 3 is little read.
    with files.atomic(path) as draft:
        # The JPEG encoder ends the whole process if a write fails, so it must not come to that.
        files.check_room(draft, image.nbytes if compression.startswith("jpeg") else 0)
        file = oiio.ImageOutput.create(str(draft))
        written = file.open(str(draft), spec) and file.write_image(image) and file.close()
        file.geterror()
        # Some of the encoders do not report a failed write.
        if not written or not _is_whole(draft):
            raise OSError("it came out incomplete; is the disk full?")
