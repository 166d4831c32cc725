"""Links two frames: the warp between them for breathing, shake and roll, and how sure it is."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.geometry import about_centre, at_zoom, corner_movement, covered, warp
from msgan.alignment.patches import Fit, Patches
from msgan.alignment.pyramids import Pyramid, where_both_are_valid

POINTS = 1500  # The rough warp is fitted to at least so many pixels, and under four times that.
MIN_LIKENESS = 0.55  # Frames that correlate less, once aligned, show different scenes.
# The shares of the misfit that a warp must remove to count as a help, and to need no second look.
MIN_IMPROVEMENT, BEYOND_DOUBT = 0.1, 0.7
SPOT, MAX_BREATHING_OF_A_SPOT = 0.15, 0.05  # A radius as a share of the short side; a scale.
# Contrast, as a share of the mean. Below the first, a frame has no shapes to search for; below
# the second, too few to tell one scene from another.
_FLAT, _FAINT = 0.005, 0.02
_CLOSE, _ROUGH = 0.03, 0.25  # A patch's misfit.


class Link(NamedTuple):
    """All in the pixels of the pyramids' finest level."""

    matrix: np.ndarray  # 3 x 3, from one frame's pixels to the other's.
    information: np.ndarray  # As in `Fit`.
    improvement: float  # The share of the misfit that it removes, against no warp.


def _refine(fixed: np.ndarray, moving: np.ndarray, matrix: np.ndarray, rounds: int) -> np.ndarray:
    """Gauss-Newton on shift, scale, roll, gain and offset, over the whole of a small image.

    It reaches further than `Patches` does. Points that fit badly are weighted down.
    """
    height, width = fixed.shape
    across, down = (cv2.Sobel(fixed, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    step = max(int((fixed.size / POINTS) ** 0.5), 1)
    rows, columns = np.mgrid[2 : height - 2 : step, 2 : width - 2 : step].reshape(2, -1)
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
        if np.hypot(*change[:2]) + np.hypot(*change[2:4]) * middle.max() < 0.02:
            break
    return matrix


def _detail(level: np.ndarray) -> np.ndarray:
    return level - cv2.GaussianBlur(level, (0, 0), 5)


def _contrast(*levels: np.ndarray) -> float:
    return max(float(_detail(level[2:-2, 2:-2]).std()) for level in levels)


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


def _rough(fixed: np.ndarray, moving: np.ndarray, is_wide: bool) -> np.ndarray:
    """The warp on the smallest level, from further afield if no warp is a poor start."""
    height, width = fixed.shape
    best, is_flat = (-1.0, np.eye(3)), _contrast(fixed, moving) < _FLAT
    for scale, x, y in itertools.product((1, 0.87, 1.15), (0, -0.1, 0.1), (0, -0.1, 0.1)):
        start = np.diag([scale, scale, 1.0])
        start[:2, 2] = width * (x + (1 - scale) / 2), height * (y + (1 - scale) / 2)
        matrix = _refine(fixed, moving, start, 20)
        likeness = _likeness(fixed, moving, matrix)
        if likeness > best[0] + 0.03 and 0.5 < np.linalg.det(matrix) < 2:
            best = likeness, matrix
        if best[0] > 0.85 or not is_wide or is_flat:
            break
    return best[1]


def _improvement(patches: Patches, before: np.ndarray, after: np.ndarray) -> float:
    """Over the patches that both warps keep in view, weighted by their contrast."""
    weights = np.sqrt(patches.contrast) * np.isfinite(before + after)
    change = np.log(np.nan_to_num(after / before, nan=1.0).clip(1e-3, 1e3))
    return float(1 - np.exp(weights @ change / max(weights.sum(), 1e-12)))


def _agreement(patches: Patches, misfit: np.ndarray, most: float) -> bool:
    """Whether most of the contrast lies in patches that fit so well."""
    return bool(np.average(misfit < most, weights=patches.contrast) > 0.7)


def _same_scene(fixed: Pyramid, moving: Pyramid, fit: Fit, patches: Patches) -> bool:
    if _agreement(patches, fit.misfit, _CLOSE / 3):
        return True
    level = max(len(fixed.levels) - 2, 0)
    a, b = fixed.levels[level], moving.levels[level]
    if _likeness(a, b, at_zoom(fit.matrix, 0.5**level)) >= MIN_LIKENESS:
        return True
    a, b = fixed.levels[-1], moving.levels[-1]
    if _contrast(a, b) < _FAINT:
        return True
    # One may be far more blurred than the other.
    return any(
        _likeness(cv2.GaussianBlur(sharp, (0, 0), sigma), soft, np.eye(3)) > 0.9
        for sharp, soft in ((a, b), (b, a))
        for sigma in (0.5, 1, 2, 4)
    )


def _searched(fixed: Pyramid, moving: Pyramid, is_wide: bool) -> np.ndarray:
    """A first warp: from the smallest level, and then each larger one but the finest."""
    top = len(fixed.levels) - 1
    matrix = _rough(fixed.levels[top], moving.levels[top], is_wide)
    if top:
        top -= 1
        matrix = _refine(fixed.levels[top], moving.levels[top], at_zoom(matrix, 2), 8)
    matrix = at_zoom(matrix, 2**top)
    for level in range(top - 1, 0, -1):
        patches = fixed.patches(level)
        fit = patches.fit(moving.levels[level], at_zoom(matrix, 0.5**level), 4, 0.5)
        matrix = at_zoom(fit.matrix, 2**level)
        if level == 2 and top > 3 and _agreement(patches, fit.misfit, _CLOSE):
            break  # Near enough for the finest level.
    return matrix


def link(
    fixed: Pyramid, moving: Pyramid, start: np.ndarray | None = None, is_wide: bool = True
) -> Link | None:
    """None if the frames are unlike. A `start` that is right to a pixel or two saves a search."""
    fixed, moving = where_both_are_valid(fixed, moving)
    patches, image, still = fixed.patches(0), moving.levels[0], np.eye(3)
    unwarped, size = patches.misfit(image, still), pixels.size(image)
    fit = None
    if start is None and _agreement(patches, unwarped, _CLOSE):
        # Frames that agree as they are need no search, which a repeating pattern would mislead.
        fit = patches.fit(image, still, 4, 0.1)
    if fit is None or corner_movement(fit.matrix, size) > 1.5:
        start = _searched(fixed, moving, is_wide) if start is None else start
        fit = patches.fit(image, start, 6, 0.1)
    gained = _improvement(patches, unwarped, fit.misfit)
    # A lone spot grows as it blurs, which passes for breathing, so only its shift is kept.
    is_swollen = abs(np.linalg.det(fit.matrix) ** 0.5 - 1) > MAX_BREATHING_OF_A_SPOT
    terms = 4
    if patches.extent < SPOT * min(image.shape) and (is_swollen or gained < BEYOND_DOUBT):
        shift, terms = fit.matrix[:2] @ [*patches.middle, 1] - patches.middle, 2
        fit = patches.fit(image, about_centre(0, 0, shift, patches.middle), 6, 0.1, terms)
    # The small levels are misled by where the focus lies, above all as it moves along lines.
    move = corner_movement(fit.matrix, size)
    is_needless = move > 5 and patches.is_lined and _agreement(patches, unwarped, _ROUGH)
    if is_needless or (gained < BEYOND_DOUBT and move > 1):
        near = patches.fit(image, still, 4, 0.1, terms)
        gained = min(gained, _improvement(patches, near.misfit, fit.misfit))
        if gained < MIN_IMPROVEMENT or (
            is_needless and corner_movement(near.matrix, size) < move / 8
        ):
            fit = near
    if not _same_scene(fixed, moving, fit, patches):
        return None
    return Link(fit.matrix, fit.information, _improvement(patches, unwarped, fit.misfit))
