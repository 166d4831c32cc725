"""Gives a fused grey image the visible frame's colours."""

import cv2
import numpy as np

from common import pixels
from common.buffers import Buffers

_TINY = 1e-6


def recolour(
    fused: np.ndarray, visible: np.ndarray, luma: np.ndarray, white: float, buffers: Buffers
) -> np.ndarray:
    """The visible frame with `fused` in place of its `luma`, both float32 in [0, 1].

    Where a channel would pass white or black, the colour is paled until it fits. Clipping the
    channel instead would turn the hue and lose the detail.
    """
    fused = np.clip(fused, 0, 1, out=buffers("clipped", fused))
    if visible.ndim == 2:
        return pixels.rescale(fused, white, visible.dtype)
    *planes, extreme = (buffers(f"channel {n}", fused, visible.dtype) for n in range(4))
    red, green, blue = channels = cv2.split(visible, planes)
    kept, work, room = (buffers(name, fused) for name in ("kept", "product", "room"))
    for pick, margin, out in ((cv2.max, _TINY, kept), (cv2.min, -_TINY, work)):
        pick(pick(red, green, extreme), blue, extreme)
        pixels.rescale(extreme, 1 / white, np.float32, margin, out)
    np.divide(np.subtract(1, fused, out=room), np.subtract(kept, luma, out=kept), out=kept)
    np.divide(fused, np.subtract(luma, work, out=work), out=work)
    np.clip(np.fmin(kept, work, out=kept), 0, 1, out=kept)
    fused -= np.multiply(kept, luma, out=work)
    for channel in channels:
        np.multiply(pixels.rescale(channel, 1, np.float32, out=work), kept, out=work)
        cv2.addWeighted(work, 1, fused, white, 0, channel, pixels.DEPTHS[visible.dtype.type])
    return cv2.merge(channels)
