"""Brings a stack's frames to one depth and scale, or refuses them."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import profiles
from msgan.survey import Sketch


class Conversion(NamedTuple):
    factor: float  # To the values of the frame that sets the scale.
    dtype: np.dtype
    white: float

    def apply(self, frame: Frame) -> Frame:
        factor, dtype, white = self
        if (frame.pixels.dtype, dtype) == (np.uint16, np.uint8):  # Its extra bits are kept.
            factor, white, dtype = 257 * factor, 65535, frame.pixels.dtype
        if factor == 1 and frame.pixels.dtype == dtype:
            return frame
        scaled = pixels.rescale(frame.pixels, factor, dtype)
        return dataclasses.replace(frame, pixels=scaled, stated_white=white)


def _factor(own: Sketch, standard: Sketch) -> float:
    """What takes a frame's values to the standard's scale.

    A dim frame's white may be higher than it shows, so brightness decides among the readings.
    """
    readings = itertools.product(*({x.white, pixels.dtype_max(x.dtype)} for x in (standard, own)))
    ratio = max(standard.thumbnail.mean(), 1e-9) / max(own.thumbnail.mean(), 1e-9)
    miss, factor = min((abs(np.log(to / of / ratio)), to / of) for to, of in readings)
    if own.dtype != standard.dtype:
        return factor
    # Planes of one depth may really differ in brightness. Only the same picture, at just the
    # ratio of two whites that are bits apart, is taken to be on another scale.
    likeness = pixels.correlation(own.thumbnail, standard.thumbnail)
    return factor if miss < 0.1 and likeness > 0.95 and not 1 / 3 < factor < 3 else 1.0


def conversions(
    sketches: Sequence[Sketch], paths: Sequence[Path | None], reference: int
) -> list[Conversion]:
    """For each frame, the way to the reference's depth and scale."""

    def towards(index: int) -> np.ndarray:
        standard = sketches[index]
        return np.array(
            [
                1.0
                if x.dtype == standard.dtype
                and (x.white == standard.white or (path and path == paths[index]))
                else _factor(x, standard)
                for x, path in zip(sketches, paths, strict=True)
            ]
        )

    factors = towards(reference)
    is_alike = np.array([x.dtype == sketches[reference].dtype for x in sketches])
    if np.count_nonzero(is_alike & (factors < 1)) > max(len(sketches) / 2, 1):
        # A reference that is dimmer than most may be a misfire, and must not darken them.
        factors = towards(reference := int(np.argmax(is_alike & (factors < 1))))
    levels = np.array([x.thumbnail.mean() for x in sketches]) * factors
    if np.count_nonzero(np.abs(levels - levels[reference]) > levels[reference] / 4) > 1:
        factors[is_alike] = 1  # The planes differ in brightness, so such a ratio is chance.
    standard = sketches[reference]
    return [Conversion(float(x), standard.dtype, standard.white) for x in factors]


def check_profiles(sketches: Sequence[Sketch], reference: Sketch) -> None:
    for own in sketches:
        if not profiles.look_alike(own.profile, reference.profile):
            raise FusionError(
                f"{own.name}: has another colour profile than {reference.name}; "
                "export all the frames with one"
            )
