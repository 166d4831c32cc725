"""Turns one picture in a file into a `Frame`: upright, at its own depth, as a viewer shows it."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from common import hardware, pixels
from common.errors import FusionError
from common.frame import Frame, Profile, opaque
from common.io import files, formats, heif, jpeg, profiles, raw

if TYPE_CHECKING:
    from OpenImageIO import ImageInput, ImageSpec


@functools.cache
def oiio() -> Any:
    """OpenImageIO, loaded on first use: it takes 30 MB, and fusing video does not need it."""
    import OpenImageIO

    for name in ("threads", "exr_threads"):
        OpenImageIO.attribute(name, hardware.cores())
    return OpenImageIO


def _open(name: str, path: Path) -> ImageInput:
    hints = oiio().ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio().ImageInput.open(name, hints)
    if file is None:
        oiio().geterror()
        raise FusionError(f"{path}: is not a readable image")
    return file


def tiff_layout(path: Path) -> Any:
    """The `tiff.Layout` of a file that is a TIFF by name and by content; otherwise None."""
    if formats.suffix(path) not in formats.TIFF:
        return None
    with path.open("rb") as file:
        if file.read(2) not in (b"II", b"MM"):
            return None
    from common.io import tiff  # Imported late: it takes as long as fusing a small pair.

    return tiff.layout(path)


def header(path: Path) -> ImageSpec:
    """The first picture's size and attributes. It is empty if OpenImageIO cannot open the file."""
    with files.utf8_name(path) as name:
        try:
            return oiio().ImageSpec(_open(name, path).spec())
        except FusionError:
            return oiio().ImageSpec()


def text(spec: ImageSpec, name: str) -> str:
    try:
        return spec.get_string_attribute(name)
    except UnicodeDecodeError:
        return ""


def _upright(image: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(0, 1)
    rows, columns = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return image[:: -1 if rows else 1, :: -1 if columns else 1]


def _profile(spec: ImageSpec, kind: str) -> Profile:
    if (icc := spec.getattribute("ICCProfile")) is not None:
        return Profile(icc=bytes(icc))
    is_linear = re.match("lin|scene_linear", text(spec, "oiio:ColorSpace"), re.I)
    if kind == "openexr" or (kind == "png" and is_linear):
        return Profile(gamma=1.0)
    gamma = round(spec.get_float_attribute("oiio:Gamma", 2.2), 2)
    return Profile(gamma=gamma if kind == "png" and gamma != 2.2 else None)


def _frame(
    image: np.ndarray,
    name: str,
    profile: Profile,
    alpha: np.ndarray | None = None,
    valid: np.ndarray | None = None,
    white: float | None = None,
) -> Frame:
    image = pixels.as_image(image, name)
    if alpha is not None:
        valid = opaque(alpha) if valid is None else valid & opaque(alpha)
    if profile.icc and not profiles.describes(profile.icc, image):
        profile = Profile()
    if white and image.max() > white:
        white = None
    if profile.icc and image.dtype == np.uint16:  # A profile is made for the whole range.
        white = white or 65535.0
    return Frame.of(image, name, valid, white, profile)


def _colour_and_alpha(image: np.ndarray, spec: ImageSpec) -> tuple[np.ndarray, Any]:
    """Colour that is stored multiplied by alpha is divided by it again."""
    if not 0 < spec.alpha_channel < image.shape[2]:
        return image[..., :3], None
    colour, alpha = image[..., : min(spec.alpha_channel, 3)], image[..., spec.alpha_channel]
    is_multiplied = text(spec, "tiff:PhotometricInterpretation") or text(spec, "openexr:lineOrder")
    if is_multiplied and not spec.get_int_attribute("oiio:UnassociatedAlpha"):
        share = np.where(
            alpha > 0, alpha / np.float32(pixels.dtype_max(alpha.dtype)), np.float32(1)
        )
        dtype = colour.dtype if colour.dtype.type in pixels.DEPTHS else np.float32
        colour = pixels.rescale((colour / share[..., None]).astype(np.float32), 1, dtype)
    return colour, alpha


def _read_all(file: ImageInput, path: Path, number: int) -> np.ndarray:
    image = file.read_image(number, 0, 0, file.spec(number).nchannels, oiio().UNKNOWN)
    complaint = file.geterror()
    if image is None and "alloc" in complaint:
        raise MemoryError
    # A JPEG comes back with a complaint both when it is cut short and when it is merely odd.
    if image is None or (
        complaint and not (file.format_name() == "jpeg" and jpeg.is_whole(path, complaint))
    ):
        raise FusionError(f"{path}: is truncated or damaged")
    return image


def _tiff_page(file: ImageInput, path: Path, index: int, name: str) -> Frame:
    from common.io import tiff

    layout = tiff.layout(path)
    page = layout.frames[index]
    spec = file.spec(0 if layout.is_contiguous else page.number)
    formats.check_size(path, spec.width, spec.height)
    is_common = page.is_common and not layout.is_contiguous
    image = _read_all(file, path, page.number) if is_common else tiff.decode(path, page.number)
    orientation = spec.get_int_attribute("Orientation", 1)
    colour, alpha = _colour_and_alpha(_upright(image, orientation), spec)
    valid = None
    if page.mask is not None:
        valid = _upright(tiff.decode(path, page.mask)[..., 0] > 0, orientation)
    if layout.no_data is not None:
        with np.errstate(over="ignore"):
            has_data = (colour != layout.no_data).any(2)
        valid = has_data if valid is None else valid & has_data
    # OpenImageIO turns these round itself only at 8 bits and fewer.
    if page.white_is_zero and not (is_common and colour.itemsize == 1):
        top = layout.white or pixels.dtype_max(colour.dtype)
        colour = (top - colour.astype(np.float32)).astype(colour.dtype)
    return _frame(colour, name, _profile(spec, "tiff"), alpha, valid, layout.white)


def read_frame(path: Path, index: int = 0, name: str = "") -> Frame:
    """`index` counts a TIFF's frames, which leave out its thumbnails and masks."""
    files.check_input(path)
    formats.check_readable(path)
    name = name or str(path)
    if formats.suffix(path) in formats.RAW:
        return raw.develop(path, raw.white_balance(path))
    if formats.suffix(path) in heif.SUFFIXES:
        image, icc = heif.decode(path)
        image = np.atleast_3d(image)
        colour, alpha = (image, None) if image.shape[2] % 2 else (image[..., :-1], image[..., -1])
        return _frame(
            colour, name, Profile(icc or None), alpha, white=pixels.dtype_max(image.dtype)
        )
    with files.utf8_name(path) as plain_name:
        file = _open(plain_name, path)
        if tiff_layout(path):
            return _tiff_page(file, path, index, name)
        spec, kind = file.spec(0), file.format_name()
        formats.check_size(path, spec.width, spec.height)
        image = _upright(_read_all(file, path, 0), spec.get_int_attribute("Orientation", 1))
    colour, alpha = _colour_and_alpha(image, spec)
    return _frame(colour, name, _profile(spec, kind), alpha)
