"""Builds a stack's result one frame at a time, in memory that does not grow with their number."""

import itertools

import cv2
import numpy as np

from common import geometry, parallel, pixels
from common.frame import Frame
from msgan.alignment import exposure
from msgan.alignment.plan import Placement

BLOCK = 128, 512  # Rows and columns blended at a time, which stay in the processor's cache.
NEGLIGIBLE = 14.0  # A frame that scores this much below the best has a millionth of its weight.
_OUTSIDE = -1e5
_FADE = 4.0  # Pixels.
_UNIT = 2.0**20  # cv2.blendLinear adds 1e-5 to the sum of its weights, so they must dwarf that.


class Softmax:
    """The mean of the frames so far, weighted at each pixel by the exponential of their scores."""

    def __init__(self, first: np.ndarray, with_depth: bool) -> None:
        self.like = first[:1, :1].copy()
        self.mean = np.zeros(first.shape, np.float32)
        self.log_total = np.full(first.shape[:2], 2 * _OUTSIDE, np.float32)
        self.depth = np.zeros(first.shape[:2], np.float32) if with_depth else None
        self.count, self.has_gaps = 0, False
        self.white = 0.0  # The highest of the frames', as a share of its type's maximum.

    def add(self, source: Frame, score: np.ndarray, placement: Placement) -> None:
        frame = source.pixels
        self._widen(frame)
        self.white = max(self.white, source.white / pixels.dtype_max(frame.dtype))
        gaps = None if source.valid is None else ~source.valid * np.uint8(255)
        self.has_gaps |= gaps is not None
        height, width = frame.shape[:2]
        # Cubic resampling overshoots, which must not push a highlight past any that was shot.
        limits = None if placement.matrix is None else cv2.minMaxLoc(frame.reshape(height, -1))[:2]

        def add_rows(top: int) -> None:
            for left in range(0, width, BLOCK[1]):
                at = np.s_[top : top + BLOCK[0], left : left + BLOCK[1]]
                self._add_block(frame, gaps, score, placement, at, limits)

        for _ in parallel.ordered_map(add_rows, range(0, height, BLOCK[0])):
            pass
        self.count += 1

    def _widen(self, frame: np.ndarray) -> None:
        """Takes on colour, or more depth, from a frame that has it."""
        if frame.ndim > self.like.ndim:
            self.mean, self.like = pixels.rgb(self.mean), pixels.rgb(self.like)
        if frame.itemsize > self.like.itemsize:
            self.mean *= pixels.dtype_max(frame.dtype) / pixels.dtype_max(self.like.dtype)
            self.like = self.like.astype(frame.dtype)

    def _add_block(
        self,
        frame: np.ndarray,
        gaps: np.ndarray | None,
        score: np.ndarray,
        placement: Placement,
        at: tuple[slice, slice],
        limits: tuple[float, float] | None,
    ) -> None:
        total = self.log_total[at]
        size = pixels.size(total)
        matrix = np.eye(3)[:2] if placement.matrix is None else placement.matrix
        matrix = matrix @ [[1, 0, at[1].start], [0, 1, at[0].start], [0, 0, 1]]
        own = geometry.warp(score, matrix / 2 - [0, 0, 0.25], size, cv2.INTER_LINEAR)
        if limits:
            _fade_out(own, matrix, pixels.size(frame))
        if gaps is not None:
            own[geometry.warp(gaps, matrix, size, cv2.INTER_LINEAR) > 0] = _OUTSIDE
        lead = own - total
        if lead.max() < -NEGLIGIBLE:
            return
        part = frame[at]
        if limits:
            part = geometry.warp(frame, matrix, size, cv2.INTER_CUBIC)
            part = np.clip(part, *np.array(limits, frame.dtype), out=part)
        part = exposure.apply_gain(part, placement.gain)
        part = pixels.rescale(
            part, pixels.dtype_max(self.like.dtype) / pixels.dtype_max(part.dtype), np.float32
        )
        odds = cv2.exp(np.clip(lead, -30, 30, out=lead))
        old, new = np.full_like(odds, _UNIT), odds * _UNIT
        mean = self.mean[at]
        cv2.blendLinear(mean, pixels.rgb(part) if mean.ndim == 3 else part, old, new, mean)
        if self.depth is not None:
            self.depth[at] += (self.count - self.depth[at]) * (odds / (1 + odds))
        np.add(np.maximum(own, total), cv2.log(1 + cv2.exp(-np.abs(lead))), out=total)

    def result(self) -> Frame:
        image, valid = pixels.rescale(self.mean, 1, self.like.dtype), None
        if self.has_gaps and (unseen := self.log_total < _OUTSIDE / 2).any():
            image[unseen], valid = 0, ~unseen
        return Frame(image, "result", valid, self.white * pixels.dtype_max(image.dtype))


def _fade_out(score: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> None:
    """Lowers a block's scores over the frame's last pixels, and rules out what lies beyond them."""
    height, width = score.shape
    corners = (
        matrix @ np.array([[*corner, 1] for corner in itertools.product((0, width), (0, height))]).T
    )
    if corners.min() > _FADE and (np.subtract(size, 1 + _FADE) > corners.T).all():
        return
    rows, columns = np.arange(height, dtype="f4")[:, None], np.arange(width, dtype="f4")
    x, y = (a * columns + (b * rows + c) for a, b, c in matrix.tolist())
    inside = np.minimum(np.minimum(x, size[0] - 1 - x), np.minimum(y, size[1] - 1 - y)) + 0.5
    score += np.maximum(_FADE - _FADE**2 / np.clip(inside, 1e-4, _FADE), _OUTSIDE)
