"""Fuses a stack with `plus`: each frame is scored alone, and blended in by its scores."""

import cv2
import numpy as np

from common import pixels, tiles
from common.models.runtime import ExportedModel
from msgan.blending import Softmax
from msgan.plus import features
from msgan.stacking import Stack, Stacked

SCORE_TILING = tiles.Tiling(1120, 128, features.MULTIPLE)
# These two were chosen on generated validation stacks, sharp and enlarged.
HARDNESS = 3.0  # Multiplies the scores.
SOFT_SIDE = 2048  # Larger frames are softer: from this size up, the coarse score counts in full.
RIM = 64


def scores(frame: np.ndarray, model: ExportedModel) -> np.ndarray:
    """How sharp the frame is at each place, at half its size. It is judged before any warping."""
    grey = features.brightness(frame)
    gain = features.gain(grey)

    def score_tile(part: np.ndarray) -> np.ndarray:
        return model.serial_graph(features.of_frame(part, gain)[None])[0][0, 0]

    def score(image: np.ndarray) -> np.ndarray:
        # Scores shift near the network's border, and aligned frames do not share their borders.
        wider = cv2.copyMakeBorder(image, *[RIM] * 4, cv2.BORDER_REFLECT)
        found = tiles.apply(score_tile, [wider], SCORE_TILING, reduction=2)
        return HARDNESS * found[RIM // 2 : -RIM // 2, RIM // 2 : -RIM // 2]

    # At a quarter of the size, soft detail looks sharp and noise is gone. That tells a smooth
    # surface in focus from one blurred to nothing, which the full size cannot.
    small = cv2.resize(grey, pixels.size(grey[::4, ::4]), interpolation=cv2.INTER_AREA)
    fine = score(grey)
    coarse = cv2.resize(score(small), pixels.size(fine))
    return cv2.scaleAdd(coarse, min(max(grey.shape) / SOFT_SIDE, 1), fine, coarse)


class Plus:
    has_depth = True

    def __init__(self, exported: ExportedModel) -> None:
        self.exported = exported

    def fuse(self, stack: Stack, with_depth: bool) -> Stacked:
        scored = stack.map(lambda frame: (frame, scores(frame.pixels, self.exported)))
        for index, (frame, score) in enumerate(scored):
            if not index:
                blend = Softmax(frame.pixels, with_depth)
            blend.add(frame, score, stack.placement(index))
        return Stacked(blend.result(), None if blend.depth is None else blend.depth / index)
