"""Matches the exposure of a stack's frames, channel by channel."""

from collections.abc import Sequence

import cv2
import numpy as np

from common import pixels
from common.geometry import at_zoom, covered, warp
from msgan.alignment.pyramids import Pyramid

SAME_EXPOSURE = 0.02  # A stack with no frame further than this from the others is left as it is.


def gain_between(fixed: Pyramid, moving: Pyramid, matrix: np.ndarray) -> np.ndarray:
    """What each channel of `moving` must be multiplied by, judged where neither frame clips."""
    size = pixels.size(fixed.colour)
    matrix = at_zoom(matrix, 1 / round(fixed.size[0] / size[0]))
    pair = np.stack([fixed.colour, warp(moving.colour, matrix, size, cv2.INTER_LINEAR)])[
        :, ::2, ::2
    ]
    usable = (pair.max(0) < 0.95) & (pair > 0.3 * np.nanmean(pair)).all(0)
    usable &= covered(size, matrix)[::2, ::2, None] > 0
    ratios = [np.divide(*pair[..., c][:, usable[..., c]]) for c in range(3)]
    overall = np.median(np.concatenate(ratios)) if usable.any() else 1.0
    return np.array([np.median(x) if x.size > usable.size / 30 else overall for x in ratios])


def gains_to_median(steps: Sequence[np.ndarray], reference: int) -> list[np.ndarray | None]:
    """Each frame's gain, from the `steps` between neighbours.

    They lead to the median exposure, so one odd frame is the one corrected, even the reference.
    """
    gains = np.cumprod([np.ones(3), *steps], 0)
    gains /= np.median(gains if len(gains) % 2 else [*gains, gains[reference]], 0)
    changes = np.abs(gains - 1).max(1)
    least = SAME_EXPOSURE / 4 if changes.max() > SAME_EXPOSURE else np.inf
    return [gain if change > least else None for gain, change in zip(gains, changes, strict=True)]


def apply_gain(frame: np.ndarray, gain: np.ndarray | None) -> np.ndarray:
    if gain is None:
        return frame
    return cv2.transform(frame, np.diag(gain if frame.ndim == 3 else gain.mean(keepdims=True)))
