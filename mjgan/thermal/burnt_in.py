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


def _holds(outer: Box, inner: Box) -> bool:
    return all(a.start <= b.start and b.stop <= a.stop for a, b in zip(outer, inner, strict=True))


def _middle(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """As shares of the height and width."""
    return np.array([(at.start + at.stop) / 2 for at in box]) / shape


def _in_margin(box: Box, shape: tuple[int, ...]) -> bool:
    extent = np.array([at.stop - at.start for at in box]) / shape
    return bool(((np.abs(_middle(box, shape) - 0.5) > 0.5 - _MARGIN) & (extent < 0.5)).any())


def _around(box: Box, part: np.ndarray, image: np.ndarray, reach: int) -> np.ndarray:
    """The pixels in a ring at that distance from the part."""
    mask, near = np.zeros(image.shape[:2], bool), _grown(box, reach)
    mask[box] = part
    outer, inner = (
        _morph(mask[near], cv2.MORPH_DILATE, _square(2 * x)) for x in (reach, reach - 1)
    )
    return image[near][outer & ~inner]


def _is_bar(levels: np.ndarray, rows: slice, columns: slice) -> bool:
    """Whether the strip runs steadily through most levels, between two edges."""
    line = np.median(levels[rows, columns], 1)
    steps = np.abs(np.diff(line[:: max(len(line) // 16, 1)]))
    if np.ptp(line) < 150 or np.ptp(line) < 0.7 * steps.sum() or steps.max() > 0.3 * np.ptp(line):
        return False
    sides = (
        levels[rows, max(columns.start - 4, 0) : columns.start],
        levels[rows, columns.stop :][:, :4],
    )
    return all(
        np.mean(np.abs(side - line[:, None]).max(1) > 20) > 0.7
        for side in sides
        if side.shape[1] == 4
    )


def _upright_bars(levels: np.ndarray) -> Iterator[Box]:
    """Looks for narrow strips that are even from side to side, and change from end to end."""
    height, width = levels.shape
    step = max(height // 30, 2)
    smooth = cv2.blur(levels, (1, 3))
    beyond = cv2.copyMakeBorder(smooth, step, step, 0, 0, cv2.BORDER_REPLICATE)
    is_even = cv2.absdiff(smooth, np.roll(smooth, 1, 1)) < 12
    ends = beyond[: -2 * step], beyond[2 * step :]
    for rise in (cv2.subtract(*ends), cv2.subtract(*ends[::-1])):
        ramp = _morph(is_even & (rise > 2), cv2.MORPH_CLOSE, np.ones((5, 1), np.uint8))
        ramp = _morph(ramp, cv2.MORPH_OPEN, np.ones((height // 5 | 1, 1), np.uint8))
        for box, part in _parts(ramp, height // 3):
            full = box[1].start + np.flatnonzero(part.sum(0) > 0.8 * part.sum(0).max())
            top, bottom, columns = box[0].start, box[0].stop, slice(full[0], full[-1] + 1)
            is_aside = _in_margin((slice(0, height), columns), levels.shape)
            inner = slice(top + step, bottom - step)
            if is_aside and len(full) < width / 8 and _is_bar(levels, inner, columns):
                yield slice(max(top - step, 0), bottom + step), columns


def _bars(levels: np.ndarray) -> np.ndarray:
    found = np.zeros(levels.shape, bool)
    for mask, picture in ((found, levels), (found.T, np.ascontiguousarray(levels.T))):
        for box in _upright_bars(picture):
            mask[_grown(box, 3)] = True
    return found


def _isotherm(name: str) -> FusionError:
    return FusionError(
        f"{name}: has patches of another colour in the scene, probably an isotherm; "
        "give the camera's radiometric file, or export it without them"
    )


def _check_patches(patches: np.ndarray, levels: np.ndarray, name: str, most_inside: float) -> None:
    """Refuses isotherms: those in the scene itself, and ragged ones that warmth leads up to."""
    for box, part in _parts(patches):
        is_aside, area = _in_margin(box, levels.shape), part.sum()
        if area > most_inside and not is_aside:
            raise _isotherm(name)
        if is_aside and area > 100 and part.mean() > 0.93:  # A plate.
            continue
        near, far = (_around(box, part, levels, reach) for reach in (2, 8))
        if not far.size or (
            np.median(near) > max(np.percentile(levels[::3, ::3], 85), np.median(far) - 1)
        ):
            raise _isotherm(name)


def over_grey(coloured: np.ndarray, levels: np.ndarray, name: str) -> np.ndarray:
    """Where a grey picture has a coloured logo."""
    patches = _morph(_morph(coloured, cv2.MORPH_OPEN, _square(3)), cv2.MORPH_CLOSE, _square(7))
    # A logo has less room here, since colour on grey is most often an isotherm.
    if any(np.abs(_middle(box, levels.shape) - 0.5).max() < 0.35 for box, _ in _parts(patches)):
        raise _isotherm(name)
    _check_patches(patches, levels, name, 0)
    return _morph(coloured | patches, cv2.MORPH_DILATE, _square(5))


def _strokes(image: np.ndarray, unit: float) -> np.ndarray:
    """What is thin, pale, sharp and brighter than its surroundings."""
    luma = image[..., 0].copy()
    raised = cv2.morphologyEx(luma, cv2.MORPH_TOPHAT, _square(7 * unit))
    steps = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, _square(3))
    is_pale = cv2.inRange(image, (150, 93, 83), (255, 163, 163)) > 0
    return is_pale & (raised > 30) & (steps > raised - raised // 3)


def _lettering(image: np.ndarray, unit: float) -> tuple[list[Box], np.ndarray]:
    """The boxes of rows of strokes in the margins, and the strokes of a cross-hair in the middle.

    Hot wires and people make strokes too, but tinted by the palette and blurred by the lens.
    """
    strokes, boxes = _strokes(image, unit), []
    cross, gaps = np.zeros_like(strokes), np.ones((int(3 * unit) | 1, int(11 * unit) | 1), np.uint8)
    for box, part in _parts(_morph(strokes, cv2.MORPH_CLOSE, gaps), 20 * unit**2):
        (tall, wide), own, luma = part.shape, strokes[box], image[..., 0][_grown(box, 1)]
        if not own.any():
            continue
        is_white = np.median(np.abs(image[box][own][:, 1:] - 128.0).max(1)) <= 21
        is_crisp = np.percentile(np.abs(np.diff(luma.astype(int))), 90) > 0.54 * np.ptp(luma)
        in_a_row = (np.diff(own.view(np.int8)) > 0).sum(1).mean()
        if np.abs(_middle(box, strokes.shape) - 0.5).max() < 0.02:
            is_square = 15 * unit < min(tall, wide) > 0.8 * max(tall, wide)
            cross[box] |= own & (is_square and is_white and own.mean() < 0.25)
            continue
        is_row = 4 * unit <= tall <= 1.5 * wide and part.mean() > 0.4
        is_ink = (is_white and in_a_row > 2.5) or (is_crisp and in_a_row > 1.4)
        if is_row and is_ink and _in_margin(box, strokes.shape):
            boxes.append(box)
    return boxes, _morph(cross, cv2.MORPH_DILATE, _square(3))


def _with_plate(row: Box, levels: np.ndarray, reach: int) -> Box:
    """The box of the plate on which some lettering is, if that ends within reach."""
    near, plate = _grown(row, reach), np.zeros(levels.shape, bool)
    ground = int(np.median(levels[_grown(row, 2)]))
    plate[near] = cv2.inRange(levels[near], ground - 20, ground + 20) > 0
    plate[row] = True
    box, part = next(found for found in _parts(plate) if _holds(found[0], row))
    return box if part.mean() > 0.8 and _holds(_grown(row, reach - 1), box) else row


def _is_shade(box: Box, part: np.ndarray, image: np.ndarray) -> bool:
    """Whether a patch has the hue of the scene around it, as a see-through label does."""
    own, ring = np.median(image[box][part], 0) - 128, _around(box, part, image, 5) - 128.0
    lengths = np.linalg.norm(ring[:, 1:], axis=1) * np.linalg.norm(own[1:])
    return bool(ring.size and np.mean(ring[:, 1:] @ own[1:] > 0.9 * lengths + 100) > 0.4)


def over_palette(
    image: np.ndarray, levels: np.ndarray, misfit: np.ndarray, usual: float, name: str
) -> np.ndarray:
    """Where a YCrCb picture is not heat, given how far each pixel is from its palette."""
    covered, unit = np.zeros(levels.shape, bool), max(max(levels.shape) / 320, 1)
    if min(levels.shape) < 32:
        return covered
    foreign = misfit > np.clip(4 * usual, 24, 36)
    rows, cross = _lettering(image, unit)
    for row in rows:
        covered[_grown(_with_plate(row, levels, round(20 * unit)), round(3 * unit))] = True
    covered |= _bars(levels)
    # A codec leaves foreign colours along sharp edges too, but not in patches of one colour.
    window = _square(5)
    is_even = cv2.morphologyEx(image[..., 0], cv2.MORPH_GRADIENT, window) < 24
    patches = _morph(_morph(foreign, cv2.MORPH_ERODE, window) & is_even, cv2.MORPH_DILATE, window)
    lettered = _morph(covered | cross, cv2.MORPH_DILATE, _square(13 * unit))
    unexplained = np.zeros_like(patches)
    for box, part in _parts(patches, 10 * unit**2):
        is_label = lettered[box][part].mean() > 0.25 or _is_shade(box, part, image)
        is_speck = part.sum() < 40 * unit**2 and _in_margin(box, levels.shape)
        unexplained[box] |= part & (not is_label and not is_speck)
    _check_patches(unexplained, levels, name, 200 * unit**2)
    boxes = [box for box, _ in _parts(patches, 40 * unit**2)]
    # Many palettes end in white. Heat gets there through the colours before it; a logo does not.
    white = cv2.inRange(image, (235, 113, 113), (255, 143, 143)) > 0
    for box, part in _parts(white, 100 * unit**2):
        if (ring := _around(box, part, levels, 1)).size and np.median(ring) < 150:
            boxes.append(box)
    for box in boxes:
        covered[_grown(box, round(3 * unit))] |= _in_margin(box, levels.shape)
    return _morph(covered, cv2.MORPH_CLOSE, _square(9 * unit)) | cross
