"""HEIC and AVIF, which OpenImageIO's builds lack. Both come out upright."""

from pathlib import Path

import numpy as np

from common.errors import FusionError
from common.io import formats

SUFFIXES = formats.HEIF | {".avif"}


def _heic(path: Path) -> tuple[np.ndarray, bytes | None]:
    try:
        import pillow_heif
    except ImportError as error:
        raise FusionError(f'{path}: HEIC files need: pip install ".[formats]"') from error
    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    formats.check_size(path, *file.size)
    return np.array(file), file.info.get("icc_profile")


def _avif(path: Path) -> tuple[np.ndarray, bytes | None]:
    from PIL import AvifImagePlugin, ImageOps

    with AvifImagePlugin.AvifImageFile(path) as file:
        formats.check_size(path, *file.size)
        return np.array(ImageOps.exif_transpose(file)), file.info.get("icc_profile")


def decode(path: Path) -> tuple[np.ndarray, bytes | None]:
    """The pixels, on the full scale of their type, and the ICC profile."""
    try:
        return _heic(path) if formats.suffix(path) in formats.HEIF else _avif(path)
    except FusionError:
        raise
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError) as error:
        raise FusionError(f"{path}: is truncated or damaged") from error
