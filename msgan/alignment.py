"""Aligns a stack's frames for breathing, shake and roll, and matches their exposure.

Only neighbours are compared, since they are blurred alike. The links are then chained, so that
each frame has one matrix and is resampled once.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common import parallel, pixels
from common.errors import FusionError
from common.frame import Frame

WORKING_SIDE = 1600  # Frames are halved until they are no larger.
LEAST_SIDE = 24  # The smallest level of the pyramid. A smaller frame is taken as it is.
POINTS = 12_000
LEAST_LIKENESS = 0.55  # Neighbours that correlate less, once aligned, show different scenes.
# A change of focus alone can pass for a small move. A stack is already aligned if no corner
# moves STILL pixels, or if none moves SLIGHT pixels and no warp cuts the error by a share of HELP.
STILL, SLIGHT, HELP = 0.5, 2.0, 0.1
SAME_EXPOSURE = 0.02  # A stack with no frame further than this from the others is left as it is.
SPOT, MOST_BREATHING_OF_A_SPOT = 0.15, 0.05  # A radius as a share of the short side; a scale.
_FLAT = 0.004  # Contrast, as a share of the mean, below which a frame shows nothing.


class Placement(NamedTuple):
    matrix: np.ndarray | None = None  # 2 x 3, from the reference's pixels to the frame's.
    gain: np.ndarray | None = None  # For each channel.


class Link(NamedTuple):
    matrix: np.ndarray  # 3 x 3, from a frame's pixels to the next one's.
    gain: np.ndarray  # What brings the next frame to this one's exposure.
    helps: bool


class Sketch(NamedTuple):
    """What alignment needs of a frame."""

    name: str
    size: tuple[int, int]
    levels: list[np.ndarray]  # Grey with mean 1, finest first.
    zoom: int  # Frame pixels for each pixel of the finest level.
    colour: np.ndarray  # RGB in shares of white, smaller still.
    valid: np.ndarray | None  # As in `Frame`, at the finest level.


def _halve(image: np.ndarray) -> np.ndarray:
    height, width = (side // 2 for side in image.shape[:2])
    return cv2.resize(
        image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
    )


def _shrunk_mask(valid: np.ndarray, image: np.ndarray) -> np.ndarray:
    return pixels.resized(valid * np.uint8(255), pixels.size(image)) == 255


def sketch(frame: Frame, white: float) -> Sketch:
    small, zoom = frame.pixels, 1
    while max(small.shape[:2]) > WORKING_SIDE and min(small.shape[:2]) >= 2 * LEAST_SIDE:
        small, zoom = _halve(small), 2 * zoom
    grey = pixels.grey(small)
    sizes = [pixels.rescale(grey, 1 / max(cv2.mean(grey)[0], 1e-12), np.float32)]
    while min(sizes[-1].shape) >= 2 * LEAST_SIDE:
        sizes.append(_halve(sizes[-1]))
        if len(sizes) <= 3:
            small = _halve(small)
    levels = [cv2.GaussianBlur(level, (0, 0), 1.0) for level in sizes]
    colour = cv2.blur(pixels.rgb(pixels.to_depth(small, np.float32, white)), (5, 5))
    valid = None if frame.valid is None else _shrunk_mask(frame.valid, levels[0])
    return Sketch(frame.name, pixels.size(frame.pixels), levels, zoom, colour, valid)


def _where_both_are_valid(fixed: Sketch, moving: Sketch) -> tuple[Sketch, Sketch]:
    """Each without what the other lacks, so that a transparent border is no difference."""
    masks = [x.valid for x in (fixed, moving) if x.valid is not None]
    if not masks or fixed.size != moving.size:
        return fixed, moving
    valid = np.logical_and.reduce(masks)

    def cut(own: Sketch) -> Sketch:
        levels = [pixels.filled(x, _shrunk_mask(valid, x)) for x in own.levels]
        colour = np.where(_shrunk_mask(valid, own.colour)[..., None], own.colour, np.nan)
        return own._replace(levels=[x / max(x.mean(), 1e-12) for x in levels], colour=colour)

    return cut(fixed), cut(moving)


def _at_zoom(matrix: np.ndarray, zoom: float) -> np.ndarray:
    """The same 3 x 3 warp, for images `zoom` times as large."""
    change = pixels.scaling((1, 1), (zoom, zoom))
    return change @ matrix @ np.linalg.inv(change)


def warp(image: np.ndarray, matrix: np.ndarray, size: tuple[int, int], method: int) -> np.ndarray:
    flags = method | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def covered(size: tuple[int, int], matrix: np.ndarray) -> np.ndarray:
    """1 where a warped image has pixels of its own."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(np.ones(size[::-1], np.uint8), matrix[:2], size, flags=flags)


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
        moved = np.eye(3)
        moved[:2, :2] += [[change[2], -change[3]], [change[3], change[2]]]
        moved[:2, 2] = middle + change[:2] - moved[:2, :2] @ middle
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


def _without_swelling(matrix: np.ndarray, fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """A lone spot grows as it blurs, which passes for breathing, so only its shift is kept."""
    if abs(np.linalg.det(matrix) ** 0.5 - 1) < MOST_BREATHING_OF_A_SPOT:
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


def _gain(fixed: Sketch, moving: Sketch, matrix: np.ndarray) -> np.ndarray:
    """What each channel of `moving` must be multiplied by, judged where neither frame clips."""
    size = pixels.size(fixed.colour)
    matrix = _at_zoom(matrix, 1 / round(fixed.size[0] / size[0]))
    pair = np.stack([fixed.colour, warp(moving.colour, matrix, size, cv2.INTER_LINEAR)])[
        :, ::2, ::2
    ]
    usable = (pair.max(0) < 0.95) & (pair > 0.3 * np.nanmean(pair)).all(0)
    usable &= covered(size, matrix)[::2, ::2, None] > 0
    ratios = [np.divide(*pair[..., c][:, usable[..., c]]) for c in range(3)]
    overall = np.median(np.concatenate(ratios)) if usable.any() else 1.0
    return np.array([np.median(x) if x.size > usable.size / 30 else overall for x in ratios])


def link(fixed: Sketch, moving: Sketch) -> Link | None:
    """How a frame relates to the next; None if they are unlike."""
    fixed, moving = _where_both_are_valid(fixed, moving)
    smallest = fixed.levels[-1], moving.levels[-1]
    if min(fixed.size) < 2 * LEAST_SIDE or all(_detail(x).std() < _FLAT for x in smallest):
        return Link(np.eye(3), np.ones(3), helps=False)
    matrix = _rough(*smallest)
    for a, b in zip(fixed.levels[-2::-1], moving.levels[-2::-1], strict=True):
        matrix = _refine(a, b, _at_zoom(matrix, 2), 8)
    level = max(len(fixed.levels) - 2, 0)
    likeness = _likeness(fixed.levels[level], moving.levels[level], _at_zoom(matrix, 0.5**level))
    if likeness < LEAST_LIKENESS:
        return None
    matrix = _without_swelling(matrix, fixed.levels[0], moving.levels[0])
    before, after = (_error(fixed.levels[0], moving.levels[0], m) for m in (np.eye(3), matrix))
    matrix = _at_zoom(matrix, fixed.zoom)
    return Link(matrix, _gain(fixed, moving, matrix), after < (1 - HELP) * before)


def _stranger(names: Sequence[str], broken: Sequence[bool]) -> FusionError:
    """Names the frame to blame for the first broken link."""
    first = broken.index(True)
    alone_at_start = first == 0 and len(broken) > 1 and not broken[1]
    odd, other = (0, 1) if alone_at_start else (first + 1, first)
    return FusionError(f"{names[odd]}: does not show the same scene as {names[other]}")


def _movement(matrix: np.ndarray, size: tuple[int, int]) -> float:
    corners = np.array([[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]])
    return float(np.linalg.norm(matrix @ corners - corners, axis=0).max())


def _matrices(
    links: Sequence[Link], reference: int, size: tuple[int, int]
) -> list[np.ndarray | None]:
    chain = list(
        itertools.accumulate((x.matrix for x in links), lambda a, b: b @ a, initial=np.eye(3))
    )
    matrices = [matrix @ np.linalg.inv(chain[reference]) for matrix in chain]
    moves = [_movement(matrix, size) for matrix in matrices]
    slight = SLIGHT * max(max(size) / WORKING_SIDE, 1)
    if max(moves) < (STILL if any(x.helps for x in links) else slight):
        return [None] * len(matrices)
    return [m[:2] if move > 0.1 else None for m, move in zip(matrices, moves, strict=True)]


def _gains(links: Sequence[Link], reference: int) -> list[np.ndarray | None]:
    """To the median exposure, so that one odd frame is the one corrected, even the reference."""
    gains = np.cumprod([np.ones(3), *(x.gain for x in links)], 0)
    gains /= np.median(gains if len(gains) % 2 else [*gains, gains[reference]], 0)
    changes = np.abs(gains - 1).max(1)
    least = SAME_EXPOSURE / 4 if changes.max() > SAME_EXPOSURE else np.inf
    return [gain if change > least else None for gain, change in zip(gains, changes, strict=True)]


def plan(sketches: Iterable[Sketch], reference: int) -> list[Placement]:
    """Each frame's placement on the reference frame, at the stack's usual exposure."""
    names: list[str] = []
    size = 0, 0

    def neighbours() -> Iterable[tuple[Sketch, Sketch]]:
        nonlocal size
        for first, second in itertools.pairwise(sketches):
            names[-1:], size = [first.name, second.name], first.size
            yield first, second

    found = list(parallel.ahead(lambda pair: link(*pair), neighbours()))
    links = [x for x in found if x is not None]
    if len(links) < len(found):
        raise _stranger(names, [x is None for x in found])
    return list(map(Placement, _matrices(links, reference, size), _gains(links, reference)))


def exposed(frame: np.ndarray, gain: np.ndarray | None) -> np.ndarray:
    if gain is None:
        return frame
    return cv2.transform(frame, np.diag(gain if frame.ndim == 3 else gain.mean(keepdims=True)))


def placed(frame: Frame, placement: Placement, behind: Frame | None) -> Frame:
    """A frame on the reference's pixels, with `behind` showing where it does not reach."""
    image, valid = exposed(frame.pixels, placement.gain), frame.valid
    if placement.matrix is not None and behind is not None:
        size = pixels.size(image)
        reached = covered(size, placement.matrix)
        if valid is not None:
            reached &= warp(valid.view(np.uint8), placement.matrix, size, cv2.INTER_NEAREST)
        moved = warp(image, placement.matrix, size, cv2.INTER_CUBIC)
        image = cv2.copyTo(moved, reached, pixels.like(behind.pixels, image).copy())
        valid = None if behind.valid is None else behind.valid | (reached > 0)
    return dataclasses.replace(frame, pixels=image, valid=valid, stated_white=frame.white)
