"""Brings a stack's frames to the reference frame's depth and scale, or refuses them."""

import dataclasses
import itertools
import threading
from typing import NamedTuple

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame, Profile
from common.io import profiles
from common.io.frames import LazyFrame


class _Summary(NamedTuple):
    name: str
    dtype: np.dtype
    white: float
    profile: Profile
    thumbnail: np.ndarray  # Grey, in the frame's own values.


def _summary(frame: Frame) -> _Summary:
    thumbnail = pixels.thumbnail(pixels.resized_roughly(frame.pixels))
    return _Summary(frame.name, frame.pixels.dtype, frame.white, frame.profile, thumbnail)


def _factor(own: _Summary, reference: _Summary) -> float:
    """What takes a frame's values to the reference's scale.

    A dim frame's white may be higher than it shows, so brightness decides among the readings.
    """
    readings = itertools.product(*({x.white, pixels.dtype_max(x.dtype)} for x in (reference, own)))
    ratio = max(reference.thumbnail.mean(), 1e-9) / max(own.thumbnail.mean(), 1e-9)
    miss, factor = min((abs(np.log(to / of / ratio)), to / of) for to, of in readings)
    if own.dtype != reference.dtype:
        return factor
    # Planes of one depth may really differ in brightness. Only the same picture, at just the
    # ratio of two whites, is taken to be on another scale.
    likeness = pixels.correlation(own.thumbnail, reference.thumbnail)
    return factor if miss < 0.1 and likeness > 0.95 else 1.0


class CommonScale:
    """Reads frames onto the reference's scale. The reference is decoded when first needed."""

    def __init__(self, reference: LazyFrame, index: int) -> None:
        self._lazy, self._index, self._lock = reference, index, threading.Lock()
        self._summary: _Summary | None = None
        self._kept: Frame | None = None  # Until its own turn, so that it is not decoded twice.

    @property
    def reference(self) -> _Summary:
        with self._lock:
            if self._summary is None:
                self._kept = self._lazy.read()
                self._summary = _summary(self._kept)
            return self._summary

    def read(self, index: int, lazy: LazyFrame) -> Frame:
        frame = None if index == self._index else lazy.read()
        reference = self.reference
        if frame is None:
            frame, self._kept = self._kept or lazy.read(), None
        frame.check_not_signed()
        if not profiles.look_alike(frame.profile, reference.profile):
            raise FusionError(
                f"{frame.name}: has another colour profile than {reference.name}; "
                "export all the frames with one"
            )
        dtype, is_same_file = reference.dtype, lazy.path and lazy.path == self._lazy.path
        if frame.pixels.dtype == dtype and (is_same_file or frame.white == reference.white):
            return frame
        factor, white = _factor(_summary(frame), reference), reference.white
        if (frame.pixels.dtype, dtype) == (np.uint16, np.uint8):  # Its extra bits are kept.
            factor, white, dtype = 257 * factor, 65535, frame.pixels.dtype
        if factor == 1 and frame.pixels.dtype == dtype:
            return frame
        scaled = pixels.rescale(frame.pixels, factor, dtype)
        return dataclasses.replace(frame, pixels=scaled, stated_white=white)
