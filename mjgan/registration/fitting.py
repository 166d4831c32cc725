"""Fits a transform of a chosen form to pairs of points."""

import enum

import cv2
import numpy as np

from common.geometry import Size, projected
from mjgan.registration import lens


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
