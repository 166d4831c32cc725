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


def _grids(frame: Pyramid, widths: Sequence[int]) -> dict[tuple[int, ...], np.ndarray]:
    """The grids that are found, by their sides. Glare or blur can mislead any one try."""
    found = {}
    for width, way in itertools.product(widths, _WAYS):
        size = edges.size_at(frame.size, edges.zoom_to(frame.size, width))
        image = pixels.to_depth(pixels.stretch(frame.resized(size) ** 2), np.uint8, 1)
        is_found, points, layout = cv2.findChessboardCornersSBWithMeta(
            image, (3, 3), cv2.CALIB_CB_LARGER | way
        )
        if is_found and layout.size >= _FEWEST_CORNERS:
            corners = projected(points.reshape(*layout.shape, 2), scaling(size, frame.size))
            found[tuple(sorted(layout.shape))] = corners
    return found


def _view(pair: Pair) -> _View | None:
    ir = _grids(pair.ir, _IR_WIDTHS)
    visible = _grids(pair.visible, _VISIBLE_WIDTHS) if ir else {}
    for sides in sorted(ir.keys() & visible.keys()):
        # A part of the board need not be the same part in both frames.
        if not any(np.less_equal(sides, other).all() for other in {*ir, *visible} - {sides}):
            return _View(pair, ir[sides], visible[sides])
    return None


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


def _levelled(ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """The boards' visible corners, as if all stood at one distance.

    Parallax shifts each board by its own amount, which must not be taken for a lens's shape.
    """
    own = [(x - x.mean(1, keepdims=True)).reshape(-1, 2) for x in (ir, visible)]
    matrix = fitting.matrix_between(own[0], own[1], Form.SIMILAR)
    shifts = (visible - projected(ir, matrix)).mean(1, keepdims=True)
    return visible - shifts + shifts.mean(0)


def _calibration(views: Sequence[_View], turn: complex) -> Calibration | None:
    boards = [points for view in views if (points := _matched(view, turn)) is not None]
    if len(boards) < len(views):
        return None
    sizes = views[0].pair.ir.size, views[0].pair.visible.size
    ir, visible = np.split(np.array(boards), 2, -1)
    attempts = (visible, _TOLERANCE), (_levelled(ir, visible), _WORST * sizes[0][0])
    for corners, most in attempts:
        both = ir.reshape(-1, 2), corners.reshape(-1, 2)
        transform = fitting.simplest(*both, *sizes, _TOLERANCE)
        if transform and fitting.misses(transform, *both).mean() <= most:
            miss = fitting.misses(transform, ir, visible).mean()
            return Calibration(transform, len(boards), float(miss))
    return None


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
