"""One channel of heat, and all that a camera's file may hold beside it."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from common import pixels
from common.frame import Frame
from mjgan.registration.transform import Transform
from mjgan.thermal import repair

# Temperatures; temperatures on a scale that their file does not name; and any other numbers.
CELSIUS, DEGREES, COUNTS = "celsius", "degrees", "counts"
UNIT_NAMES = {CELSIUS: "degrees Celsius", DEGREES: "degrees of an unnamed scale", COUNTS: "counts"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Thermogram(Frame):
    """Its pixels are the file's own values, and rise with temperature."""

    unit: str = COUNTS
    is_radiometric: bool = False  # From a camera's own file, so its dead pixels are mended.
    chosen: repair.Range | None = None  # The range that the camera's operator was looking at.

    @classmethod
    def from_frame(cls, frame: Frame, **about: Any) -> Thermogram:
        own = {field.name: getattr(frame, field.name) for field in dataclasses.fields(frame)}
        return cls(**own | about)

    @functools.cached_property
    def is_picture(self) -> bool:
        """Whether it was already scaled for the eye, rather than holding counts or degrees."""
        values = self.pixels
        if self.is_radiometric or self.unit != COUNTS:
            return False
        if values.dtype == np.uint16:
            return pixels.is_widened(self.sample())
        return values.dtype == np.uint8 or bool(values.min() >= 0 and values.max() <= 1)

    @functools.cached_property
    def scene(self) -> repair.Scene:
        return repair.survey(self, not self.is_radiometric)

    @property
    def repaired(self) -> np.ndarray:
        """A picture has no dead pixels to speak of, nor has a camera's own file."""
        if self.is_radiometric:
            return self.pixels.astype(np.float32, copy=False)
        return self.pixels if self.is_picture else self.scene.values

    @property
    def measured(self) -> np.ndarray:
        """Float32, unrepaired, and NaN where there is no data."""
        values = self.pixels.astype(np.float32)
        return values if self.valid is None else np.where(self.valid, values, np.float32("nan"))


class Shot(NamedTuple):
    thermal: Frame  # A `Thermogram`, if the file says what its values are.
    photograph: Frame | None = None
    placement: Transform | None = None  # The camera's own registration of the two.
    exif: tuple[tuple[str, str], ...] = ()  # A time and place that are kept outside the EXIF.
    as_stored: np.ndarray | None = None  # The photograph, with any black surround left as it is.
