"""Infrared and visible fusion. docs/api.md describes these names."""

from common import __version__
from common.errors import FusionError
from mjgan.fusion import Fuser, fuse_pair
from mjgan.registration.calibration import calibrate, register
from mjgan.registration.transform import Transform
from mjgan.thermal.reading import read_thermal

__all__ = [
    "Fuser",
    "FusionError",
    "Transform",
    "__version__",
    "calibrate",
    "fuse_pair",
    "read_thermal",
    "register",
]
