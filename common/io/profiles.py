"""Colour profiles, through Pillow's LittleCMS. It loads only when a profile is made or compared."""

import functools
import io
import struct

import numpy as np

from common.frame import Profile

_SAME_WITHIN = 4  # 8-bit levels. The many makers' sRGB profiles differ by less.


@functools.cache
def srgb() -> bytes:
    from PIL import ImageCms

    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def describes(icc: bytes, image: np.ndarray) -> bool:
    """Whether a profile is for this image's channels; a CMYK one is not, once they are RGB."""
    return icc[16:20] == (b"RGB " if image.ndim == 3 else b"GRAY")


def as_icc(profile: Profile) -> bytes | None:
    """A gamma becomes sRGB's profile with that power in place of its curve."""
    if profile.icc or not profile.gamma:
        return profile.icc
    icc = bytearray(srgb())
    # The curve is (a x + b) ** g from x = d up, with g, a, b, c and d in 16.16 fixed point.
    struct.pack_into(
        ">5i", icc, icc.index(b"para") + 12, round(profile.gamma * 2**16), 2**16, 0, 0, 0
    )
    old, new = "sRGB built-in", f"Gamma {profile.gamma:.2f}"
    return bytes(icc.replace(old.encode("utf-16-be"), new.ljust(len(old)).encode("utf-16-be")))


def _shown(profile: Profile, in_grey: bool) -> np.ndarray:
    """How a spread of colours, or of greys, looks under the profile, in sRGB."""
    from PIL import Image, ImageCms

    icc, levels = as_icc(profile) or srgb(), np.arange(0, 256, 17, dtype=np.uint8)
    colours = np.stack([levels] * 3 if in_grey else np.meshgrid(levels, levels, levels), -1)
    chart = Image.fromarray(colours.reshape(1, -1, 3)).convert(
        "L" if icc[16:20] == b"GRAY" else "RGB"
    )
    source, screen = io.BytesIO(icc), io.BytesIO(srgb())
    return np.asarray(ImageCms.profileToProfile(chart, source, screen, outputMode="RGB"), int)


@functools.lru_cache(maxsize=16)
def look_alike(first: Profile, second: Profile) -> bool:
    """Whether the same values are the same colours under both, whatever their bytes."""
    if first == second:
        return True
    from PIL import ImageCms

    in_grey = any(x.icc and x.icc[16:20] == b"GRAY" for x in (first, second))
    try:
        return bool(np.abs(_shown(first, in_grey) - _shown(second, in_grey)).max() <= _SAME_WITHIN)
    except ImageCms.PyCMSError:
        return False
