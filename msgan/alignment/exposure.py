"""Matches the exposure of a stack's frames, channel by channel."""

from collections.abc import Sequence

import cv2
import numpy as np

from common import pixels
from common.geometry import covered, scaling, warp
from msgan import screening
from msgan.survey import Sketch

SAME_EXPOSURE = 0.02  # A stack with no frame further than this from the others is left as it is.
BIAS_OF_BLUR = 0.6  # (gamma - 1) / 2: the brightening, for each unit of relative variance lost.
# Brightness that changes steadily by more than this factor is the specimen's, not the camera's.
REAL_CHANGE, REAL_CHANGE_IN_THE_DARK = 1.6, 1.1


def _aligned(sketch: Sketch, matrix: np.ndarray | None) -> np.ndarray:
    if matrix is None:
        return sketch.colours
    size = pixels.size(sketch.colours)
    shrink = scaling(sketch.size, size)
    matrix = shrink @ np.vstack([matrix, [0, 0, 1]]) @ np.linalg.inv(shrink)
    moved = warp(sketch.colours, matrix, size, cv2.INTER_LINEAR)
    return np.where(covered(size, matrix)[..., None], moved, np.nan)


def _ratio(usual: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, float]:
    """For each channel, the logarithm of `usual / own`; and how far that may be out.

    Blur mixes light, not gamma-encoded values, so it brightens a textured place. The places that
    count are therefore those whose contrast changes least.
    """
    pair = np.array([usual, own]).reshape(2, -1, 4)
    colours = pair[..., :3]
    known = np.nan_to_num(colours)
    usable = (known > (0.3 * known.mean((1, 2), keepdims=True)).clip(0)).all(0)
    if not (places := usable.any(1)).any():
        return np.zeros(3), np.inf
    with np.errstate(all="ignore"):
        logs = np.log(colours[0] / colours[1])
        unevenness = np.square(pair[..., 3] / (known.sum(2) / np.isfinite(colours).sum(2)))
    bias = BIAS_OF_BLUR * np.abs(unevenness[0] - unevenness[1])
    usable &= (bias <= np.quantile(bias[places], 0.3, method="higher") + 0.002)[:, None]
    if not usable.any():
        return np.zeros(3), np.inf
    overall, least = np.median(logs[usable]), usable.sum() / 10
    ratios = (logs[usable[:, channel], channel] for channel in range(3))
    middles = np.array([np.median(x) if x.size > least else overall for x in ratios])
    spread = np.median(np.abs(logs - middles)[usable])
    return middles, float(spread + 2 * np.median(bias[usable.any(1)]))


def really_differ(sketches: Sequence[Sketch]) -> bool:
    """Whether brightness rises or falls far and steadily, and not by a jump or a flicker."""
    levels = np.log([max(x.thumbnail.mean(), 1e-30) for x in sketches])
    steps, span = np.diff(levels), np.ptp(levels)
    is_dark = screening.on_dark_ground(sketches).all() and not any(x.has_colour for x in sketches)
    if len(levels) < 4 or span < np.log(REAL_CHANGE_IN_THE_DARK if is_dark else REAL_CHANGE):
        return False
    is_unbroken = np.abs(steps).sum() < 2.5 * span and np.abs(steps).max() < 0.8 * span
    return bool(is_unbroken and np.count_nonzero(np.abs(steps) > span / len(levels) / 2) > 2)


def gains(
    sketches: Sequence[Sketch], matrices: Sequence[np.ndarray | None], reference: int
) -> list[np.ndarray | None]:
    """What each frame must be multiplied by, judged where it neither clips nor is black.

    They lead to the median exposure, so one odd frame is the one corrected, even the reference.
    """
    colours = np.array(list(map(_aligned, sketches, matrices, strict=True)))
    # Where some frames have no value, the median of the rest is biased. A second round mends that.
    logs = np.zeros((len(colours), 3))
    for _ in range(2):
        ranked = np.sort(colours * np.exp(np.c_[logs, logs.mean(1)])[:, None, None], 0)
        usual = np.take_along_axis(ranked, np.isfinite(ranked).sum(0, keepdims=True) // 2, 0)[0]
        logs, doubts = map(np.array, zip(*(_ratio(usual, x) for x in colours), strict=True))
        logs -= np.median(logs if len(logs) % 2 else [*logs, logs[reference]], 0)
    changes = np.abs(logs).max(1)
    if (changes < np.maximum(doubts, SAME_EXPOSURE)).all():
        return [None] * len(logs)
    is_changed = changes > np.maximum(doubts / 2, SAME_EXPOSURE / 4)
    return [np.exp(x) if changed else None for x, changed in zip(logs, is_changed, strict=True)]


def apply_gain(frame: np.ndarray, gain: np.ndarray | None) -> np.ndarray:
    if gain is None:
        return frame
    return cv2.transform(frame, np.diag(gain if frame.ndim == 3 else gain.mean(keepdims=True)))
