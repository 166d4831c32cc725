"""Scores each frame alone, for a network trained without `--context`, as release 0.2.0's were."""

from collections.abc import Iterator

import cv2
import numpy as np

from common import geometry, pixels, tiles
from common.frame import Frame
from common.models.runtime import ExportedModel
from msgan import blending
from msgan.alignment.plan import Placement
from msgan.blending import Block
from msgan.plus.features import MULTIPLE, brightness, coarse_share, halved, slope
from msgan.stacking import Stack

PLANES = 6
TILING = tiles.Tiling(1120, 128, MULTIPLE)
HARDNESS = 3.0  # Multiplies the scores.
RIM = 64
_MEAN = 400.0  # Every frame is brought to this mean, whatever its depth or exposure.


def gain(grey: np.ndarray) -> float:
    return _MEAN / max(cv2.mean(grey)[0], 1e-12)


def of_frame(grey: np.ndarray, gain: float) -> np.ndarray:
    """PLANES x H/2 x W/2: three B-spline detail bands, slope at two scales, and brightness."""
    full = pixels.rescale(grey, gain, np.float32)
    smooth = cv2.GaussianBlur(full, (3, 3), 0)
    half = halved(smooth)
    smoother = cv2.GaussianBlur(half, (3, 3), 0)
    bands = [
        halved(cv2.absdiff(full, smooth)),
        cv2.absdiff(half, smoother),
        cv2.absdiff(smoother, cv2.GaussianBlur(smoother, (7, 7), 0)),
    ]
    planes = np.stack([*bands, halved(slope(full)), slope(smoother), np.maximum(half / 16, 0)])
    return np.log(planes + 1) / 2 - 1


class _Scores:
    """How sharp a frame is at each place, at half its size. It is judged before any warping."""

    def __init__(self, frame: np.ndarray, placement: Placement, model: ExportedModel) -> None:
        grey = brightness(frame)
        own_gain = gain(grey)

        def score_tile(part: np.ndarray) -> np.ndarray:
            return model.serial_graph(of_frame(part, own_gain)[None])[0][0, 0]

        def score(image: np.ndarray) -> np.ndarray:
            # Scores shift near the network's border, and aligned frames do not share their borders.
            wider = cv2.copyMakeBorder(image, *[RIM] * 4, cv2.BORDER_REFLECT)
            found = tiles.apply(score_tile, [wider], TILING, reduction=2)
            return HARDNESS * found[RIM // 2 : -RIM // 2, RIM // 2 : -RIM // 2]

        small = cv2.resize(grey, pixels.size(grey[::4, ::4]), interpolation=cv2.INTER_AREA)
        fine = score(grey)
        coarse = cv2.resize(score(small), pixels.size(fine))
        self.half, self.placement = (
            cv2.scaleAdd(coarse, coarse_share(pixels.size(grey)), fine),
            placement,
        )

    def lead(self, at: Block, rival: np.ndarray) -> float:
        return float((self.within(at, rival) - rival).max())

    def is_outdone(self, at: Block) -> bool:
        return False  # These scores have no level that marks the best frame.

    def within(self, at: Block, part: np.ndarray) -> np.ndarray:
        matrix = blending.block_matrix(self.placement, at) / 2 - [0, 0, 0.25]
        return geometry.warp(self.half, matrix, pixels.size(part), cv2.INTER_LINEAR)


def scored(stack: Stack, model: ExportedModel) -> Iterator[tuple[Frame, blending.Scores]]:
    return stack.map_placed(lambda frame, place: (frame, _Scores(frame.pixels, place, model)))
