"""Finds the scale bars, logos and lettering that a camera drew over its thermal picture.

Those keep to the margins, but for thin cross-hairs. A patch in the scene itself is an isotherm,
which hides the very heat that matters, and is refused.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from common.errors import FusionError

_MARGIN = 0.25  # Of the width or height.
Box = tuple[slice, slice]


def _square(side: float) -> np.ndarray:
    return np.ones((int(side) | 1,) * 2, np.uint8)


def _morph(mask: np.ndarray, operation: int, kernel: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), operation, kernel).view(bool)


def _parts(mask: np.ndarray, fewest: float = 1) -> Iterator[tuple[Box, np.ndarray]]:
    """Each connected part of so many pixels: its box, and its own pixels within that."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        np.ascontiguousarray(mask).view(np.uint8)
    )
    for label in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= fewest):
        left, top, width, height, _ = stats[label]
        box = np.s_[top : top + height, left : left + width]
        yield box, labels[box] == label


def _grown(box: Box, by: int) -> Box:
    rows, columns = (slice(max(x.start - by, 0), x.stop + by) for x in box)
    return rows, columns


def _in_margin(box: Box, shape: tuple[int, ...]) -> bool:
    return any(
        not _MARGIN < (at.start + at.stop) / 2 / side < 1 - _MARGIN
        and at.stop - at.start < side / 2
        for at, side in zip(box, shape, strict=True)
    )


def _around(box: Box, part: np.ndarray, levels: np.ndarray, reach: int) -> np.ndarray:
    """The levels in a ring at that distance from the part."""
    mask, near = np.zeros(levels.shape, bool), _grown(box, reach)
    mask[box] = part
    outer, inner = (
        _morph(mask[near], cv2.MORPH_DILATE, _square(2 * x)) for x in (reach, reach - 1)
    )
    return levels[near][outer & ~inner]


def _upright_bars(levels: np.ndarray) -> Iterator[Box]:
    """Narrow strips that are even from side to side, and run steadily through most levels."""
    height, width = levels.shape
    step = max(height // 30, 2)
    smooth = cv2.blur(levels, (1, 3)).astype(np.float32)
    rise = np.roll(smooth, step, 0) - np.roll(smooth, -step, 0)
    is_even = np.abs(smooth - np.roll(smooth, 1, 1)) < 8
    for sign in (1, -1):
        ramp = is_even & (sign * rise > 2) & (sign * rise < 130)
        ramp = _morph(ramp, cv2.MORPH_CLOSE, np.ones((5, 1), np.uint8))
        ramp = _morph(ramp, cv2.MORPH_OPEN, np.ones((height // 5 | 1, 1), np.uint8))
        for box, part in _parts(ramp, height // 3):
            full = box[1].start + np.flatnonzero(part.sum(0) > 0.7 * part.sum(0).max())
            columns = slice(full[0], full[-1] + 1)
            line = np.median(levels[box[0], full], 1)
            is_steady = np.ptp(line) > 0.7 * np.abs(np.diff(line[::step])).sum()
            is_spread = len(np.unique(line // 16)) >= 12
            if (
                is_steady
                and is_spread
                and len(full) < width / 8
                and _in_margin((slice(0, height), columns), levels.shape)
            ):
                yield slice(max(box[0].start - step, 0), box[0].stop + step), columns


def _bars(levels: np.ndarray) -> np.ndarray:
    found = np.zeros(levels.shape, bool)
    for mask, picture in ((found, levels), (found.T, np.ascontiguousarray(levels.T))):
        for box in _upright_bars(picture):
            mask[_grown(box, 2)] = True
    return found


def _isotherm(name: str) -> FusionError:
    return FusionError(
        f"{name}: has patches of another colour in the scene, probably an isotherm; "
        "give the camera's radiometric file, or export it without them"
    )


def _check_logos(patches: np.ndarray, levels: np.ndarray, name: str, fewest: float = 1) -> None:
    """An isotherm lies anywhere, and what surrounds it is the hottest of what is left."""
    for box, part in _parts(patches, fewest):
        if not _in_margin(box, levels.shape):
            raise _isotherm(name)
        ring = _around(box, part, levels, 3)
        if not ring.size or np.percentile(ring, 25) > np.percentile(levels[~patches], 90):
            raise _isotherm(name)


def over_grey(coloured: np.ndarray, levels: np.ndarray, name: str) -> np.ndarray:
    """Where a grey picture has a coloured logo."""
    _check_logos(_morph(coloured, cv2.MORPH_OPEN, _square(3)), levels, name, 25)
    return _morph(coloured, cv2.MORPH_DILATE, _square(5))


def over_palette(
    image: np.ndarray, levels: np.ndarray, misfit: np.ndarray, usual: float, name: str
) -> np.ndarray:
    """Where a YCrCb picture is not heat, given how far each pixel is from its palette."""
    covered, unit = np.zeros(levels.shape, bool), max(levels.shape) / 320
    if min(levels.shape) < 32:
        return covered
    foreign = misfit > max(24, 4 * usual)
    is_neutral = cv2.inRange(image, (0, 108, 108), (255, 148, 148)) > 0
    patches = _morph(foreign, cv2.MORPH_OPEN, _square(max(5, 3 * unit)))
    _check_logos(patches & ~is_neutral, levels, name, 100 * unit**2)
    _check_logos(patches, levels, name, levels.size / 100)
    # Many palettes end in white. Heat gets there through the colours before it; ink does not.
    white = is_neutral & (image[..., 0] > 215)
    for box, part in _parts(white & ~foreign, 12):
        ring = _around(box, part, levels, 1)
        if ring.size and _in_margin(box, levels.shape) and np.median(ring) < 150:
            foreign[box] |= part
    ink = foreign | white & _morph(foreign, cv2.MORPH_DILATE, _square(5 * unit))
    for box, part in _parts(_morph(ink, cv2.MORPH_CLOSE, _square(7 * unit)), 20 * unit**2):
        # A codec leaves foreign colours along sharp edges too, but neither white nor in patches.
        if (part & ink[box] & (white[box] | patches[box])).sum() < 6 * unit:
            continue
        if _in_margin(box, levels.shape) and part.mean() > 0.4:
            covered[box] = True
        else:
            covered[box] |= part & ink[box]
    return _morph(covered, cv2.MORPH_DILATE, _square(3 * unit)) | _bars(levels)
