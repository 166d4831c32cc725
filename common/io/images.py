"""Reads and writes single pictures."""

import os
import zlib
from pathlib import Path

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import decoding, files, formats, profiles
from common.io import tags as tagging

# What we write names its maker, so that a later run does not take it for a frame.
RESULT, ALIGNED = "image-fusion", "image-fusion, aligned frame"


def read(path: Path) -> np.ndarray:
    """The upright picture at its own depth, grey or RGB."""
    return decoding.read_frame(path).pixels


def software(path: Path) -> str:
    """The program that a file says made it."""
    if formats.suffix(path) == ".bmp" and path.is_file():  # It has no tags, so we sign its end.
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - len(ALIGNED), 0))
            end = file.read().decode("latin-1")
        return next((mark for mark in (RESULT, ALIGNED) if end.endswith(mark)), "")
    return decoding.text(decoding.header(path), "Software") if path.is_file() else ""


def is_ours(path: Path) -> bool:
    return software(path) in (RESULT, ALIGNED)


def _planes(frame: Frame, form: formats.Output, needs_colour: bool) -> np.ndarray:
    """H x W x C. Values change only where the format lacks their depth."""
    image = frame.pixels
    if image.itemsize > np.dtype(form.deepest).itemsize:
        image = frame.at_depth(form.deepest)
    image = np.atleast_3d(pixels.rgb(image) if needs_colour else image)
    if frame.valid is None:
        return image
    image = image * frame.valid[..., None]
    alpha = frame.valid * image.dtype.type(pixels.dtype_max(image.dtype))
    return np.dstack([image, alpha]) if form.has_alpha else image


def _encode(
    draft: Path, image: np.ndarray, frame: Frame, icc: bytes | None, tags: tagging.Tags, maker: str
) -> bool:
    oiio = decoding.oiio()
    form, is_png = formats.output_format(draft), formats.suffix(draft) == ".png"
    spec = oiio.ImageSpec(*pixels.size(image), image.shape[2], oiio.TypeDesc(image.dtype.name))
    if image.shape[2] == 2:
        spec.channelnames, spec.alpha_channel = ("Y", "A"), 1
    if is_png and (gamma := frame.profile.gamma):
        spec.attribute("oiio:ColorSpace", f"Gamma{gamma}")
        spec.attribute("oiio:Gamma", gamma)
    elif icc:
        spec.attribute("ICCProfile", oiio.TypeDesc(f"uint8[{len(icc)}]"), np.frombuffer(icc, "u1"))
        spec.attribute("oiio:ColorSpace", "unknown")  # Or a PNG would claim to be sRGB as well.
    # JPEG's own header counts pixels in 16 bits; EXIF has any value exactly.
    if tags.resolution and (is_png or max(tags.resolution) < 2**16):
        across, down, unit = tags.resolution
        spec.attribute("XResolution", across)
        spec.attribute("YResolution", down)
        spec.attribute("ResolutionUnit", "cm" if unit == 3 else "inch" if is_png else "in")
    if maker:
        spec.attribute("Software", maker)
    spec.attribute("Compression", form.compression)
    spec.attribute("jpeg:subsampling", "4:4:4")
    spec.attribute("oiio:UnassociatedAlpha", 1)
    # The JPEG encoder ends the whole process if a write fails, so it must not come to that.
    files.check_room(draft, image.nbytes if form.compression.startswith("jpeg") else 0)
    with files.utf8_name(draft) as name:
        file = oiio.ImageOutput.create(name)
        written = file.open(name, spec) and file.write_image(image) and file.close()
    file.geterror()
    if formats.suffix(draft) == ".bmp":
        with draft.open("ab") as end:
            end.write(maker.encode())
    return written


def _encode_tiff(
    draft: Path, image: np.ndarray, icc: bytes | None, tags: tagging.Tags, maker: str
) -> None:
    from common.io import tiff

    *resolution, unit = tags.resolution or (1, 1, 1)
    tiff.write(
        draft,
        image,
        resolution=tuple(resolution),
        resolutionunit=unit,
        iccprofile=icc,
        software=maker or False,
        extratags=tags.georeference,
    )


def _png_is_whole(path: Path) -> bool:
    """Its chunks' checksums show that without the cost of decoding it."""
    with path.open("rb") as file:
        file.seek(8)
        while length := file.read(4):
            chunk = file.read(4 + int.from_bytes(length))
            if zlib.crc32(chunk).to_bytes(4) != file.read(4):
                break
            if chunk == b"IEND":
                return True
    return False


def _is_whole(path: Path) -> bool:
    if formats.suffix(path) == ".png":
        return _png_is_whole(path)
    try:
        read(path)
    except FusionError:
        return False
    return True


def write(
    path: Path, picture: Frame | np.ndarray, tags: tagging.Tags | None = None, maker: str = RESULT
) -> None:
    """Writes atomically. Invalid pixels are black, and transparent where the format allows."""
    frame, tags = Frame.of(picture, str(path)), tags or tagging.Tags()
    form, suffix = formats.output_format(path, pixels.size(frame.pixels)), formats.suffix(path)
    image = _planes(frame, form, needs_colour=suffix == ".webp")
    icc = profiles.as_icc(frame.profile)
    if icc and not profiles.describes(icc, image if image.shape[2] > 2 else image[..., 0]):
        icc = None
    with files.atomic(path) as draft:
        written = True
        if suffix in formats.TIFF:
            _encode_tiff(draft, image, icc, tags, maker)
        else:
            written = _encode(draft, image, frame, icc, tags, maker)
        if written:
            tagging.write(draft, tags, path)
        # Some of the encoders do not report a failed write.
        if not written or not _is_whole(draft):
            raise OSError("it came out incomplete; is the disk full?")
