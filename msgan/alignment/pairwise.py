"""Aligns a frame with its neighbour, for focus breathing, shake and roll.

Only neighbours are compared, since they are blurred alike.
"""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.geometry import about_centre, at_zoom, covered, warp
from msgan.alignment.exposure import gain_between
from msgan.alignment.pyramids import MIN_SIDE, Pyramid, where_both_are_valid

POINTS = 12_000  # How many of the steepest pixels a warp is fitted to.
MIN_IMPROVEMENT = 0.1  # The share of the error that a warp must remove to count as a help.
MIN_LIKENESS = 0.55  # Neighbours that correlate less, once aligned, show different scenes.
SPOT, MAX_BREATHING_OF_A_SPOT = 0.15, 0.05  # A radius as a share of the short side; a scale.
_FLAT = 0.004  # Contrast, as a share of the mean, below which a frame shows nothing.


class PairAlignment(NamedTuple):
    matrix: np.ndarray  # 3 x 3, from a frame's pixels to the next one's.
    gain: np.ndarray  # What brings the next frame to this one's exposure.
    helps: bool


def _refine(fixed: np.ndarray, moving: np.ndarray, matrix: np.ndarray, rounds: int) -> np.ndarray:
    """Gauss-Newton on shift, scale, roll, gain and offset, at the steepest points.

    Points whose look changes with the focus fit badly, and are weighted down.
    """
    height, width = fixed.shape
    across, down = (cv2.Sobel(fixed, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    step = max(int((fixed.size / POINTS / 4) ** 0.5), 1)
    grid = np.s_[2:-2:step, 2:-2:step]
    steepness = across[grid] ** 2 + down[grid] ** 2
    chosen = np.argpartition(-steepness.ravel(), min(POINTS, steepness.size - 1))[:POINTS]
    rows, columns = (2 + step * at for at in np.unravel_index(np.sort(chosen), steepness.shape))
    gx, gy, values = across[rows, columns], down[rows, columns], fixed[rows, columns]
    middle = np.array([width - 1, height - 1]) / 2
    x, y = columns - middle[0], rows - middle[1]
    jacobian = np.stack([gx, gy, gx * x + gy * y, gy * x - gx * y, values, np.ones_like(x)])
    points = np.dstack([columns, rows]).astype(np.float32)
    tone = np.array([1.0, 0.0])
    for _ in range(rounds):
        at = cv2.transform(points, matrix[:2])
        inside = ((at[0] >= 1) & (at[0] <= (width - 2, height - 2))).all(1)
        if inside.mean() < 0.2:
            break
        seen = cv2.remap(moving, at, None, cv2.INTER_LINEAR)[0]
        error = (seen - tone[1]) / tone[0] - values
        spread = 1.5 * np.median(np.abs(error[inside][::4])) + 1e-6
        weighted = jacobian * (inside / (1 + (error / spread) ** 2))
        change = np.linalg.lstsq(weighted @ jacobian.T, weighted @ error, rcond=1e-12)[0]
        tone += tone[0] * change[4:]
        tone[0] = np.clip(tone[0], 0.2, 5)
        moved = about_centre(change[2], change[3], change[:2], middle)
        matrix = matrix @ np.linalg.inv(moved)
        if np.hypot(*change[:2]) + np.hypot(*change[2:4]) * middle.max() < 0.01:
            break
    return matrix


def _detail(level: np.ndarray) -> np.ndarray:
    return level - cv2.GaussianBlur(level, (0, 0), 5)


def _likeness(fixed: np.ndarray, moving: np.ndarray, matrix: np.ndarray) -> float:
    """The correlation of two small images' shapes, where they overlap."""
    inside = covered(pixels.size(fixed), matrix) > 0
    if inside.mean() < 0.4:
        return 0.0
    a, b = (
        _detail(fixed)[inside],
        _detail(warp(moving, matrix, pixels.size(fixed), cv2.INTER_LINEAR))[inside],
    )
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-12))


def _error(fixed: np.ndarray, moving: np.ndarray, matrix: np.ndarray) -> float:
    moved = warp(moving, matrix, pixels.size(fixed), cv2.INTER_LINEAR)
    return cv2.norm(fixed[4:-4, 4:-4], moved[4:-4, 4:-4], cv2.NORM_L1)


def _rough(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The warp on the smallest level, from further afield if no warp is a poor start."""
    height, width = fixed.shape
    best = -1.0, np.eye(3)
    for scale, x, y in itertools.product((1, 0.87, 1.15), (0, -0.1, 0.1), (0, -0.1, 0.1)):
        start = np.diag([scale, scale, 1.0])
        start[:2, 2] = width * (x + (1 - scale) / 2), height * (y + (1 - scale) / 2)
        matrix = _refine(fixed, moving, start, 20)
        likeness = _likeness(fixed, moving, matrix)
        if likeness > best[0] + 0.03 and 0.5 < np.linalg.det(matrix) < 2:
            best = likeness, matrix
        if best[0] > 0.85:
            break
    return best[1]


def _drop_false_scale(matrix: np.ndarray, fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """A lone spot grows as it blurs, which passes for breathing, so only its shift is kept."""
    if abs(np.linalg.det(matrix) ** 0.5 - 1) < MAX_BREATHING_OF_A_SPOT:
        return matrix
    centres = []
    for image in (fixed, moving):
        edges = np.square(cv2.Laplacian(image, -1, ksize=5))
        moments = cv2.moments(edges * (edges > edges.max() / 50))
        mass = moments["m00"] or 1
        if (moments["mu20"] + moments["mu02"]) / mass > (SPOT * min(image.shape)) ** 2:
            return matrix
        centres.append(np.array([moments["m10"], moments["m01"]]) / mass)
    shift = np.eye(3)
    shift[:2, 2] = centres[1] - centres[0]
    return shift


def align_pair(fixed: Pyramid, moving: Pyramid) -> PairAlignment | None:
    """How a frame relates to the next; None if they are unlike."""
    fixed, moving = where_both_are_valid(fixed, moving)
    smallest = fixed.levels[-1], moving.levels[-1]
    if min(fixed.size) < 2 * MIN_SIDE or all(_detail(x).std() < _FLAT for x in smallest):
        return PairAlignment(np.eye(3), np.ones(3), helps=False)
    matrix = _rough(*smallest)
    for a, b in zip(fixed.levels[-2::-1], moving.levels[-2::-1], strict=True):
        matrix = _refine(a, b, at_zoom(matrix, 2), 8)
    level = max(len(fixed.levels) - 2, 0)
    likeness = _likeness(fixed.levels[level], moving.levels[level], at_zoom(matrix, 0.5**level))
    if likeness < MIN_LIKENESS:
        return None
    matrix = _drop_false_scale(matrix, fixed.levels[0], moving.levels[0])
    before, after = (_error(fixed.levels[0], moving.levels[0], m) for m in (np.eye(3), matrix))
    matrix = at_zoom(matrix, fixed.zoom)
    return PairAlignment(
        matrix, gain_between(fixed, moving, matrix), after < (1 - MIN_IMPROVEMENT) * before
    )
