"""Calibrates a rig from a chessboard that both cameras see, of any size and either contrast."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common import parallel, pixels
from common.geometry import projected, scaling
from mjgan.registration import edges, fitting, search
from mjgan.registration.fitting import Form
from mjgan.registration.pyramid import Pair, Pyramid
from mjgan.registration.transform import Transform

_MOST_PAIRS, _FEWEST_CORNERS = 16, 12
_IR_WIDTHS, _VISIBLE_WIDTHS = (320, 480), (480, 720, 1100)
_WAYS = 0, cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_NORMALIZE_IMAGE
_TOLERANCE = 0.6  # The mean miss that finding corners leaves, in infrared pixels.
_WORST = 0.015  # Of the infrared frame's width. Beyond it, the grids were not the same one.
_UPRIGHT = 1.1  # How many times the support a rig must have, to be taken for a turned one.


class Calibration(NamedTuple):
    transform: Transform
    boards: int
    miss: float  # The corners' mean, in infrared pixels. Most of it is parallax.


class _View(NamedTuple):
    pair: Pair
    ir: np.ndarray  # Inner corners, as rows x columns x 2.
    visible: np.ndarray


def _corners(frame: Pyramid, widths: Sequence[int]) -> np.ndarray:
    """The largest grid that is found. Glare or blur can hide a part of it from any one try."""
    best = np.zeros((0, 0, 2))
    for width, way in itertools.product(widths, _WAYS):
        size = edges.size_at(frame.size, edges.zoom_to(frame.size, width))
        image = pixels.to_depth(pixels.stretch(frame.resized(size) ** 2), np.uint8, 1)
        is_found, points, layout = cv2.findChessboardCornersSBWithMeta(
            image, (3, 3), cv2.CALIB_CB_LARGER | way
        )
        if is_found and points.size > best.size:
            best = projected(points.reshape(*layout.shape, 2), scaling(size, frame.size))
    return best


def _view(pair: Pair) -> _View | None:
    ir = _corners(pair.ir, _IR_WIDTHS)
    if ir.size < 2 * _FEWEST_CORNERS:
        return None
    visible = _corners(pair.visible, _VISIBLE_WIDTHS)
    return _View(pair, ir, visible) if sorted(ir.shape) == sorted(visible.shape) else None


def _matched(view: _View, turn: complex) -> np.ndarray | None:
    """N x 4. A board looks the same upside down, so the rig's turn decides the pairing."""
    ir = view.ir.reshape(-1, 2)
    for grid, quarters in itertools.product((view.visible, view.visible[::-1]), range(4)):
        if (turned := np.rot90(grid, quarters)).shape != view.ir.shape:
            continue
        visible = turned.reshape(-1, 2)
        matrix = fitting.matrix_between(ir, visible, Form.AFFINE)
        roll = complex(matrix[0, 0] + matrix[1, 1], matrix[1, 0] - matrix[0, 1])
        if np.linalg.det(matrix) > 0 and abs(np.angle(roll / turn)) <= np.pi / 4:
            return np.hstack([ir, visible])
    return None


def _calibration(views: Sequence[_View], turn: complex) -> Calibration | None:
    boards = [points for view in views if (points := _matched(view, turn)) is not None]
    if len(boards) < len(views):
        return None
    sizes = views[0].pair.ir.size, views[0].pair.visible.size
    ir, visible = np.split(np.array(boards), 2, -1)
    # Parallax shifts each board by its own amount, which must not be taken for a lens's shape.
    level = visible
    for _ in range(8):
        rough = fitting.fitted(ir.reshape(-1, 2), level.reshape(-1, 2), *sizes, Form.SIMILAR, False)
        shifts = (visible - rough.to_visible(ir)).mean(1, keepdims=True)
        level = visible - shifts + shifts.mean(0)
    points = ir.reshape(-1, 2), level.reshape(-1, 2)
    transform = fitting.simplest(*points, *sizes, _TOLERANCE)
    if not transform or fitting.misses(transform, *points).mean() > _WORST * sizes[0][0]:
        return None
    return Calibration(transform, len(boards), float(fitting.misses(transform, ir, visible).mean()))


def calibrate(pairs: Sequence[Pair]) -> Calibration | None:
    """None unless some pair shows one whole board in both frames."""
    views = [x for x in parallel.ordered_map(_view, search.spread(pairs, _MOST_PAIRS)) if x]
    views = [view for view in views if view.ir.size == max(x.ir.size for x in views)]
    if not views:
        return None
    found = []
    for turn in (1, 1j, -1, -1j):
        if calibration := _calibration(views, turn):
            # The board fits every way round. What lies about it does not.
            support = search.hint([view.pair for view in views], calibration.transform)
            found.append((support * (_UPRIGHT if turn == 1 else 1), calibration))
    return max(found, key=lambda x: x[0])[1] if found else None
