"""Which suffix means which kind of file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from common.errors import FusionError

MAX_PIXELS = 250_000_000


class Output(NamedTuple):
    deepest: type
    compression: str  # As OpenImageIO names it.
    longest_side: int = 2**31
    has_alpha: bool = True


_TIFF, _JPEG = Output(np.float32, "zip"), Output(np.uint8, "jpeg:95", 65500, has_alpha=False)
WRITTEN = {
    ".png": Output(np.uint16, "pngfast", 1_000_000),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".bmp": Output(np.uint8, "none", has_alpha=False),
    ".webp": Output(np.uint8, "lossless:20", 16383),
}

TIFF = frozenset({".tif", ".tiff", ".btf", ".tf8"})
HEIF = frozenset({".heic", ".heif", ".hif"})
RAW = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".iiq", ".nef"}
    | {".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".srw"}
)
STILLS = frozenset(
    {*WRITTEN, *TIFF, *HEIF, *RAW, ".avif", ".exr", ".jfif", ".jp2", ".jxl", ".tga"}
    | {".pbm", ".pfm", ".pgm", ".pnm", ".ppm"}
)
VIDEO = frozenset(
    {
        ".avi",
        ".m2ts",
        ".m4v",
        ".mkv",
        ".mov",
        ".mp4",
        ".mpeg",
        ".mpg",
        ".mts",
        ".ts",
        ".webm",
        ".wmv",
    }
)
WRITTEN_VIDEO = (".mp4", ".m4v", ".mov", ".avi", ".mkv")

_FROM_MICROSCOPE = "export it as TIFF or OME-TIFF, with the microscope's software or Fiji"
_FROM_THERMAL = "export its frames as 16-bit or float TIFF with the camera's software"
UNREAD = {  # Pictures that we know of but cannot read: what each is, and the way on.
    ".czi": ("a Zeiss CZI file", _FROM_MICROSCOPE),
    ".zvi": ("a Zeiss ZVI file", _FROM_MICROSCOPE),
    ".lsm": ("a Zeiss LSM file", _FROM_MICROSCOPE),
    ".nd2": ("a Nikon ND2 file", _FROM_MICROSCOPE),
    ".lif": ("a Leica LIF file", _FROM_MICROSCOPE),
    ".oib": ("an Olympus OIB file", _FROM_MICROSCOPE),
    ".oif": ("an Olympus OIF file", _FROM_MICROSCOPE),
    ".oir": ("an Olympus OIR file", _FROM_MICROSCOPE),
    ".vsi": ("an Olympus VSI file", _FROM_MICROSCOPE),
    ".ims": ("an Imaris file", _FROM_MICROSCOPE),
    ".dv": ("a DeltaVision file", _FROM_MICROSCOPE),
    ".mrc": ("an MRC file", _FROM_MICROSCOPE),
    ".dm3": ("a Gatan DM3 file", _FROM_MICROSCOPE),
    ".dm4": ("a Gatan DM4 file", _FROM_MICROSCOPE),
    ".dcm": ("a DICOM file", "export it as TIFF"),
    ".seq": ("a FLIR SEQ file", _FROM_THERMAL),
    ".csq": ("a FLIR CSQ file", _FROM_THERMAL),
    ".is2": ("a Fluke IS2 file", _FROM_THERMAL),
    ".irb": ("an InfraTec IRB file", _FROM_THERMAL),
    ".bmt": ("a Testo BMT file", _FROM_THERMAL),
    ".x3f": ("a Sigma X3F file", "develop it to 16-bit TIFF"),
}


def suffix(path: Path) -> str:
    return path.suffix.lower()


def is_video(path: Path) -> bool:
    return suffix(path) in VIDEO and not path.is_dir()


def check_readable(path: Path) -> None:
    if known := UNREAD.get(suffix(path)):
        raise FusionError(f"{path}: is {known[0]}, which is not read; {known[1]}")


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FusionError(f"{path}: {width} x {height} is over {MAX_PIXELS // 10**6} megapixels")


def output_format(path: Path, size: tuple[int, int] = (1, 1)) -> Output:
    """The format that the name asks for, which must hold an image of this size."""
    if not (found := WRITTEN.get(suffix(path))):
        raise FusionError(f"{path}: the name must end in one of {' '.join(WRITTEN)}")
    if max(size) > found.longest_side:
        raise FusionError(
            f"{path}: {size[0]} x {size[1]} is too large for this format, which holds "
            f"{found.longest_side} pixels a side; write a .tif"
        )
    return found
