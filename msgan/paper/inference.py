"""Fuses with MsGAN's exported generator: the first two frames, then that result with the next."""

import functools

import cv2
import numpy as np

from common import pixels, tiles
from common.frame import Frame
from common.models.runtime import ExportedModel
from msgan.stacking import Stack, Stacked

TILING = tiles.Tiling(640, 128, 32)


def _completed(own: Frame, other: Frame, dtype: np.dtype) -> np.ndarray:
    """The frame's pixels at this depth, and the other's where it has none."""
    image = pixels.convert_like(own.pixels, np.empty((0,) * own.pixels.ndim, dtype))
    if own.valid is None:
        return image
    return cv2.copyTo(
        pixels.convert_like(other.pixels, image), (~own.valid).view(np.uint8), image.copy()
    )


def _fuse_two(model: ExportedModel, first: Frame, second: Frame) -> Frame:
    """The result has the greater of the frames' depths, and colour if either has."""
    dtype = max(first.pixels.dtype, second.pixels.dtype, key=lambda dtype: dtype.itemsize)
    a, b = _completed(first, second, dtype), _completed(second, first, dtype)
    full = pixels.dtype_max(dtype) * max(
        x.white / pixels.dtype_max(x.pixels.dtype) for x in (first, second)
    )
    # Deep frames often use a small part of their range, which would look black to the network.
    top = 255.0 if dtype == np.uint8 else float(max(a.max(), b.max())) or 1.0
    white = min(top, full) if dtype.kind == "f" else top

    def fuse_tile(*parts: np.ndarray) -> np.ndarray:
        inputs = [pixels.rescale(pixels.rgb(x), 2 / white, np.float32, -1)[None] for x in parts]
        fused = np.clip(
            model.graph(*(x.clip(max=1) if white < top else x for x in inputs))[0][0], -1, 1
        )
        if white < top:  # Highlights are beyond the network's range, and are put back.
            fused += (fused > 0.8) * (np.maximum(*inputs)[0] - 1).clip(0)
        fused = fused if max(a.ndim, b.ndim) == 3 else pixels.grey(fused)
        return pixels.rescale(fused, white / 2, dtype, white / 2)

    multiple = max(TILING.multiple, 2 ** (model.flags["levels"] + 1))
    image = tiles.apply(fuse_tile, [a, b], TILING._replace(multiple=multiple))
    if first.valid is None or second.valid is None or (valid := first.valid | second.valid).all():
        return Frame(image, "result", None, full)
    return Frame(image, "result", valid, full)


class Paper:
    has_depth = False  # It paints new pixels, so none came from any one frame.

    def __init__(self, exported: ExportedModel) -> None:
        self.exported = exported

    def fuse(self, stack: Stack, with_depth: bool) -> Stacked:
        return Stacked(
            functools.reduce(functools.partial(_fuse_two, self.exported), stack.aligned())
        )
