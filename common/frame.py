"""A picture together with what its file said about it."""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from common import pixels
from common.errors import FusionError


class Profile(NamedTuple):
    """What the values mean as colours. With neither field, they are sRGB."""

    icc: bytes | None = None
    gamma: float | None = None  # Light is the value to this power, so 1 is linear.


@dataclass(frozen=True, eq=False)
class Frame:
    """Made by `Frame.of`, a frame is finite, and nothing in it depends on its invalid pixels."""

    pixels: np.ndarray  # H x W or H x W x 3 (RGB); contiguous uint8, uint16 or float32.
    name: str = "image"  # For messages.
    valid: np.ndarray | None = None  # False where there is no data. None if there is everywhere.
    stated_white: float | None = None
    profile: Profile = Profile()  # noqa: RUF009
    time: float | None = None  # Seconds from the first frame of its clip.

    @classmethod
    def of(
        cls,
        image: np.ndarray | Frame,
        name: str,
        valid: np.ndarray | None = None,
        stated_white: float | None = None,
        profile: Profile = Profile(),  # noqa: B008
    ) -> Frame:
        """Pixels that are transparent, NaN or not `valid` are filled in from those around them."""
        if isinstance(image, Frame):
            return image
        values = pixels.as_image(image, name)
        masks = [] if valid is None else [valid]
        if np.shape(image)[2:] == (4,):
            masks.append(opaque(np.asarray(image)[..., 3]))
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            masks.append(np.asarray(np.atleast_3d(finite).all(2)))
        if not masks or (known := np.logical_and.reduce(masks)).all():
            return cls(values, name, None, stated_white, profile)
        white = stated_white or pixels.white_level(values[known][None])
        return cls(pixels.filled(values, known), name, known, white, profile)

    @functools.cached_property
    def white(self) -> float:
        """The value of white: what the file states, or else what the pixels show."""
        return self.stated_white or pixels.white_level(self.pixels)

    def sample(self) -> np.ndarray:
        """An even spread of the valid pixels, as N x 1 or N x 3."""
        spread = np.atleast_3d(pixels.sample(self.pixels))
        if self.valid is None:
            return spread.reshape(-1, spread.shape[2])
        return spread[pixels.sample(self.valid)]

    def cut(self, area: tuple[slice, slice]) -> Frame:
        """Just those rows and columns."""
        valid = None if self.valid is None else np.ascontiguousarray(self.valid[area])
        part = np.ascontiguousarray(self.pixels[area])
        return replace(self, pixels=part, valid=valid, stated_white=self.white)

    def at_depth(self, dtype: type) -> np.ndarray:
        """The same picture on the full scale of another type."""
        return pixels.to_depth(self.pixels, dtype, self.white)

    def without_highlights(self, white: float | None = None) -> np.ndarray:
        """The pixels, cut off at white. Only floats go above it."""
        white = white or self.white
        is_over = self.pixels.dtype.kind == "f" and self.pixels.max() > white
        return np.minimum(self.pixels, np.float32(white)) if is_over else self.pixels

    def check_not_signed(self) -> None:
        """Refuses a picture in -1 to 1, whose darker half would be taken for black."""
        if self.pixels.dtype.kind != "f" or not (values := self.sample()).size:
            return
        if np.percentile(values, 0.1) < -0.25 and -1.1 < values.min() <= values.max() < 1.1:
            raise FusionError(f"{self.name}: seems to run from -1 to 1; scale it to 0 to 1")


def opaque(alpha: np.ndarray) -> np.ndarray:
    """Where an alpha channel lets the picture show. One that is 0 throughout is only padding."""
    return alpha > 0 if alpha.any() else np.ones(alpha.shape, bool)
