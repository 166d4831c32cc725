"""Recognises a thermal picture whose colours stand for heat."""

import cv2
import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame

_VIVID = 0.35  # A gap between channels, as a share of white, that no tint or codec explains.


def _gaps(frame: Frame) -> np.ndarray:
    """How far the channels lie apart, as a share of white, on a sample of the pixels."""
    if frame.pixels.ndim == 2:
        return np.zeros((1, 1), np.float32)
    red, green, blue = cv2.split(pixels.resized_roughly(frame.pixels))
    gaps = cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green))
    return pixels.rescale(gaps, 1 / frame.white, np.float32)


def _exceeds(gaps: np.ndarray, level: float) -> bool:
    """Whether a tenth of the pixels are more colourful than that."""
    return int(np.count_nonzero(gaps > level)) > gaps.size / 10


def check_grey(ir: Frame, visible: Frame) -> None:
    """Refuses an infrared frame in colour, with the likely cause."""
    gaps = _gaps(ir)
    if _exceeds(gaps, 0.025) and not _exceeds(_gaps(visible), 0.01):
        raise FusionError(
            f"{ir.name}: is in colour and the visible frame is grey: the two are probably swapped, "
            "or this is a false-colour thermal picture"
        )
    if _exceeds(gaps, 0.08):
        raise FusionError(
            f"{ir.name}: is in colour, probably a false-colour palette; "
            "export it as grey or raw data"
        )
    # Lettering and cross-hairs are thin, and do no harm. A filled patch hides the heat under it.
    if cv2.erode((gaps > _VIVID).view(np.uint8), np.ones((3, 3), np.uint8)).any():
        raise FusionError(
            f"{ir.name}: has patches of colour, probably an isotherm or a logo; "
            "export it without them, as grey or raw data"
        )
