"""Measures how well an infrared frame's edges meet a visible one's, under small warps.

Brightness means different things in the two, but edges run the same way. Each frame becomes a
field of edge directions; blocks of the fields are correlated at every nearby shift; and the shift,
scale and roll that the blocks support most, taken together, win. Blocks of several pairs from one
rig simply add.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.geometry import about_centre, scaling, square_grid

BLOCKS = 6  # Along each side.
Pair = tuple[np.ndarray, np.ndarray]  # Infrared and visible, in grey.


def _directions(image: np.ndarray) -> np.ndarray:
    """Gradients of even strength, with their angles doubled so that contrast may reverse."""
    smooth = cv2.GaussianBlur(image, (0, 0), 0.8)
    across, down = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    xx, yy = across * across, down * down
    energy = xx + yy
    scale = energy + 0.5 * cv2.blur(energy, (9, 9)) + 2 * np.median(energy[::3, ::3]) + 1e-6
    field = cv2.merge([(xx - yy) / scale, 2 * across * down / scale])
    # Long straight edges would match anywhere along a row; only what differs from nearby counts.
    return field - cv2.blur(field, (15, 15))


class Fit(NamedTuple):
    """Where the infrared content lies, about the middle of the visible frame."""

    scale: float = 0.0  # Less 1.
    roll: float = 0.0
    shift: np.ndarray = np.zeros(2)
    support: float = 0.0
    prominence: float = 0.0


class BlockCorrelation:
    """How well each block of the visible frame meets the infrared one, at each nearby shift."""

    def __init__(self, pairs: Sequence[Pair], matrix: np.ndarray, width: int, reach: int) -> None:
        ir_size, visible_size = map(pixels.size, pairs[0])
        zoom = min(width / max(visible_size), 1)
        self.size = round(visible_size[0] * zoom), round(visible_size[1] * zoom)
        self.matrix, self.reach = matrix, reach
        self.to_stage = scaling(visible_size, self.size)
        ir_zoom = min(zoom * np.sqrt(abs(np.linalg.det(matrix[:2, :2]))), 1)
        small = max(round(ir_size[0] * ir_zoom), 1), max(round(ir_size[1] * ir_zoom), 1)
        padding = np.array([[1, 0, reach], [0, 1, reach], [0, 0, 1]])
        warp = (padding @ self.to_stage @ matrix @ scaling(small, ir_size))[:2]
        canvas = self.size[0] + 2 * reach, self.size[1] + 2 * reach
        inside = cv2.warpAffine(np.ones(small[::-1], np.float32), warp, canvas)
        inside = cv2.erode(inside, np.ones((5, 5), np.uint8))[..., None]
        columns, rows = (np.linspace(2, side - 2, BLOCKS + 1).astype(int) for side in self.size)
        blocks = list(itertools.product(itertools.pairwise(columns), itertools.pairwise(rows)))
        self.middle = (np.array(self.size) - 1) / 2
        self.centres = np.mean(blocks, 2) - 0.5 - self.middle
        surfaces = np.zeros((len(blocks), 2 * reach + 1, 2 * reach + 1), np.float32)
        for ir, visible in pairs:
            placed = cv2.warpAffine(
                pixels.resized(ir, small),
                warp,
                canvas,
                flags=cv2.INTER_CUBIC,
                borderMode=cv2.BORDER_REPLICATE,
            )
            moving, fixed = (
                _directions(placed) * inside,
                _directions(pixels.resized(visible, self.size)),
            )
            for surface, ((left, right), (top, bottom)) in zip(surfaces, blocks, strict=True):
                around = moving[top : bottom + 2 * reach, left : right + 2 * reach]
                surface += cv2.matchTemplate(around, fixed[top:bottom, left:right], cv2.TM_CCORR)
        # One above another with a blank rim, so that a single remap reads them all.
        self.surfaces = np.concatenate(np.pad(surfaces, [(0, 0), (3, 3), (3, 3)]))

    def support(self, scale: float, roll: float, shifts: np.ndarray) -> np.ndarray:
        """The blocks' summed agreement with a scale and roll, at each of N x 2 shifts."""
        drift = self.centres @ np.array([[scale, roll], [-roll, scale]])
        at = np.clip(drift[:, None] + shifts, -self.reach - 1, self.reach + 1) + self.reach + 3
        at[..., 1] += np.arange(len(at))[:, None] * (2 * self.reach + 7)
        return cv2.remap(self.surfaces, at.astype(np.float32), None, cv2.INTER_CUBIC).sum(0)

    def search(self, scales: np.ndarray, rolls: np.ndarray, shifts: np.ndarray) -> Fit:
        table = np.array([[self.support(s, r, shifts) for r in rolls] for s in scales])
        i, j, k = np.unravel_index(table.argmax(), table.shape)
        prominence = (table.max() - table.mean()) / (table.std() + 1e-9)
        return Fit(scales[i], rolls[j], shifts[k], float(table.max()), float(prominence))

    def refine(self, fit: Fit, step: float) -> Fit:
        """Searches ever closer round a fit, from steps of so many pixels down to a tenth of one."""
        while step > 0.1:
            turns = np.arange(-1, 2) * step / self.middle.max()
            fit = self.search(
                fit.scale + turns, fit.roll + turns, fit.shift + square_grid(2) * step / 2
            )
            step *= 0.7
        return fit

    def corrected(self, fit: Fit) -> np.ndarray:
        """The matrix that the correlation began from, moved by a fit."""
        seen_at = about_centre(fit.scale, fit.roll, fit.shift, self.middle)
        return np.linalg.inv(seen_at @ self.to_stage) @ self.to_stage @ self.matrix
