"""Fits a transform of a chosen form to pairs of points."""

import enum
import itertools

import cv2
import numpy as np

from common.geometry import Size, projected
from mjgan.registration import lens
from mjgan.registration.transform import Transform

_CURVED_POINTS, _CURVED_AREA = 8, 0.35  # Distortion needs so many, over so much of the frame.
_CLOSER = 0.7  # A richer form must leave no more than this share of the miss.


class Form(enum.IntEnum):
    """Each is worth its number of parameters."""

    SIMILAR = 4
    AFFINE = 6
    PERSPECTIVE = 8


def motions(points: np.ndarray, form: Form, radial: bool) -> np.ndarray:
    """How N points about the origin move with each parameter, as parameters x N x 2."""
    x, y = points.T
    zero, one, squared = 0 * x, 0 * x + 1, x * x + y * y
    ways = [(one, zero), (zero, one), (x, y), (-y, x), (x, -y), (y, x)]
    ways = [*ways, (x * x, x * y), (x * y, y * y)][:form] + [(x * squared, y * squared)] * radial
    return np.transpose(ways, (0, 2, 1))


def matrix_between(first: np.ndarray, second: np.ndarray, form: Form) -> np.ndarray:
    """By least squares. It is singular if the points allow none."""
    if form == Form.PERSPECTIVE:
        found = cv2.findHomography(first, second)[0]
        return np.diag([0.0, 0, 1]) if found is None else found
    ways = motions(first, form, False).reshape(form, -1).T
    right, down, zoom, roll, *rest = np.linalg.lstsq(ways, second.ravel())[0]
    stretch, shear = rest or (0, 0)
    return np.array(
        [[zoom + stretch, shear - roll, right], [shear + roll, zoom - stretch, down], [0, 0, 1]]
    )


def distortion_between(ir: np.ndarray, other: np.ndarray, ir_size: Size, form: Form) -> float:
    """The distortion of the infrared frame that lets a matrix of that form fit best."""

    def miss(distortion: float) -> float:
        straight = lens.straightened(ir, ir_size, distortion)
        return float(
            ((projected(straight, matrix_between(straight, other, form)) - other) ** 2).sum()
        )

    best = 0.0
    for halvings in range(1, 10):
        step = lens.MOST / 2**halvings
        best = min((best, best - step, best + step), key=miss)
    return best


def fitted(
    ir: np.ndarray, visible: np.ndarray, ir_size: Size, visible_size: Size, form: Form, radial: bool
) -> Transform:
    distortion = distortion_between(ir, visible, ir_size, form) if radial else 0.0
    matrix = matrix_between(lens.straightened(ir, ir_size, distortion), visible, form)
    return Transform(matrix, ir_size, visible_size, distortion)


def misses(transform: Transform, ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """In infrared pixels."""
    return np.linalg.norm(transform.to_ir(visible) - ir, axis=-1)


def simplest(
    ir: np.ndarray, visible: np.ndarray, ir_size: Size, visible_size: Size, tolerance: float
) -> Transform | None:
    """The first form that meets the points to within that many infrared pixels, or the closest.

    A richer form would follow the points' errors, and stray far from the truth beyond them.
    """
    area = np.prod(np.ptp(ir, axis=0) / ir_size)
    curved = (False, True) if len(ir) >= _CURVED_POINTS and area >= _CURVED_AREA else (False,)
    best, least = None, np.inf
    for form, radial in itertools.product(Form, curved):
        found = fitted(ir, visible, ir_size, visible_size, form, radial)
        if np.linalg.cond(found.matrix[:2, :2]) > 10:  # It would flatten the frame to a line.
            continue
        miss = misses(found, ir, visible).mean()
        if miss <= tolerance:
            return found
        if miss < _CLOSER * least:
            best, least = found, miss
    return best
