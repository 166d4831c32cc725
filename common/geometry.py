"""Warps between images, as 3 x 3 matrices on pixel centres (x, y, 1)."""

import cv2
import numpy as np

Size = tuple[int, int]  # Width and height.


def scaling(old: tuple[float, float], new: tuple[float, float]) -> np.ndarray:
    """The 3 x 3 matrix that resizing applies to pixel centres."""
    across, down = new[0] / old[0], new[1] / old[1]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def about_centre(growth: float, roll: float, shift: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """A small change of scale and a small turn about a point, and then a shift."""
    matrix = np.eye(3)
    matrix[:2, :2] += [[growth, -roll], [roll, growth]]
    matrix[:2, 2] = centre + shift - matrix[:2, :2] @ centre
    return matrix


def square_grid(reach: int) -> np.ndarray:
    """Every whole (x, y) within that reach of the origin, as N x 2."""
    return np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T


def projected(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Where a warp puts points, given as an array of any shape that ends in (x, y)."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / moved[..., 2:]


def mean_distance(first: np.ndarray, second: np.ndarray, size: Size) -> float:
    """How far apart two warps put an image's points, on average."""
    points = ((square_grid(4) / 9 + 0.5) * size)[None]
    apart = cv2.perspectiveTransform(points, first) - cv2.perspectiveTransform(points, second)
    return float(np.linalg.norm(apart, axis=-1).mean())


def at_zoom(matrix: np.ndarray, zoom: float) -> np.ndarray:
    """The same 3 x 3 warp, for images `zoom` times as large."""
    change = scaling((1, 1), (zoom, zoom))
    return change @ matrix @ np.linalg.inv(change)


def warp(image: np.ndarray, matrix: np.ndarray, size: Size, method: int) -> np.ndarray:
    """`matrix` leads from the result's pixels to the image's. The rim is repeated beyond it."""
    flags = method | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def covered(size: Size, matrix: np.ndarray) -> np.ndarray:
    """1 where a warped image has pixels of its own."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(np.ones(size[::-1], np.uint8), matrix[:2], size, flags=flags)


def corner_movement(matrix: np.ndarray, size: Size) -> float:
    """The furthest that a warp moves any corner of an image, in pixels."""
    corners = np.array([[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]])
    return float(np.linalg.norm(matrix @ corners - corners, axis=0).max())
