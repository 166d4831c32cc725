"""What two cameras agree on. Brightness means different things to them, but edges run alike."""

import cv2
import numpy as np

from common import pixels
from common.geometry import Size

FINER = 2  # Edges are found at so many times the resolution at which they are compared.
_MIX = np.array([[1, -1, 0], [0, 0, 2], [0.7, 0.7, 0]], np.float32)


def field(image: np.ndarray, size: Size) -> np.ndarray:
    """Three channels at that size: the direction of edges, as two, and how much edge there is.

    Angles are doubled, so that contrast may reverse. Gradients are found before the image shrinks,
    which keeps thin lines and the grain of a texture, and gives an edge some room to be out.
    """
    across, down = cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)
    xx, yy = across * across, down * down
    energy = xx + yy
    # Each edge is measured against its neighbours, and against the frame's noise.
    weight = 1 / (cv2.blur(energy, (5, 5)) + (2 * np.median(energy[::5, ::5]) + 1000))
    products = [pixels.resized(x * weight, size) for x in (xx, yy, across * down)]
    found = cv2.transform(cv2.merge(products), _MIX)
    # Long straight edges would match anywhere along a row; only what differs from nearby counts.
    return found - cv2.blur(found, (15, 15))


def share(grey: np.ndarray, white: float) -> float:
    """How much of a frame lies beside a sharp edge, which neither noise nor smoke has."""
    size = size_at(pixels.size(grey), min(zoom_to(pixels.size(grey), 256), 1))
    small = pixels.rescale(pixels.resized(grey, size), 1 / white, np.float32)
    detail = cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 2)
    noise = np.median(np.abs(cv2.filter2D(small, -1, np.array([[1, -1], [-1, 1]]))))
    return float(np.mean(np.abs(detail) > max(0.012, 0.7 * noise)))


def size_at(size: Size, zoom: float) -> Size:
    return max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)


def zoom_to(size: Size, width: float) -> float:
    """The zoom that leaves a frame of any shape as many pixels as one of 4:3 and that width."""
    return width / (size[0] * size[1] * 4 / 3) ** 0.5
