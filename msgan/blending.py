"""Builds a stack's result one frame at a time, in memory that does not grow with their number."""

import itertools
from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np

from common import geometry, parallel, pixels
from common.frame import Frame
from msgan.alignment import exposure
from msgan.alignment.plan import Placement

Block = tuple[slice, slice]
BLOCK = 128, 256  # Rows and columns blended at a time, which stay in the processor's cache.
NEGLIGIBLE = 12.0  # A frame that scores this much below the best has 6 millionths of its weight.
_OUTSIDE = -1e5
_FADE = 4.0  # Pixels.
_UNIT = 2.0**20  # cv2.blendLinear adds 1e-5 to the sum of its weights, so they must dwarf that.


class Scores(Protocol):
    """One frame's scores, on the result's pixels."""

    def lead(self, at: Block, rival: np.ndarray) -> float:
        """About the most by which any score in the block exceeds `rival`'s, found cheaply."""

    def is_outdone(self, at: Block) -> bool:
        """Whether other frames are expected to be far better throughout the block."""

    def within(self, at: Block, part: np.ndarray) -> np.ndarray:
        """A block's scores. `part` is the frame there, as floats of which 1 is the type's top."""


def block_matrix(placement: Placement, at: Block) -> np.ndarray:
    """From a block's pixels to the frame's."""
    matrix = np.eye(3)[:2] if placement.matrix is None else placement.matrix
    return matrix @ [[1, 0, at[1].start], [0, 1, at[0].start], [0, 0, 1]]


class _Source:
    """A frame that is put on the result's pixels a block at a time."""

    def __init__(self, frame: Frame, placement: Placement) -> None:
        self.image, self.placement = frame.pixels, placement
        self.gaps = None if frame.valid is None else ~frame.valid * np.uint8(255)
        # Cubic resampling overshoots, which must not push a highlight past any that was shot.
        self.limits = None
        if placement.matrix is not None:
            found = cv2.minMaxLoc(self.image.reshape(len(self.image), -1))[:2]
            self.limits = np.array(found, self.image.dtype)

    def part(self, at: Block, method: int) -> np.ndarray:
        part = self.image[at]
        if self.limits is not None:
            matrix = block_matrix(self.placement, at)
            part = geometry.warp(self.image, matrix, pixels.size(part), method)
            part = np.clip(part, *self.limits, out=part)
        part = exposure.apply_gain(part, self.placement.gain)
        return pixels.rescale(part, 1 / pixels.dtype_max(part.dtype), np.float32)

    def rule_out_gaps(self, score: np.ndarray, at: Block) -> None:
        matrix = block_matrix(self.placement, at)
        if self.limits is not None:
            _fade_out(score, matrix, pixels.size(self.image))
        if self.gaps is not None:
            gaps = geometry.warp(self.gaps, matrix, pixels.size(score), cv2.INTER_LINEAR)
            score[gaps > 0] = _OUTSIDE


class _Mean:
    """A weighted mean of frames, in which 1 is the top of their type."""

    def __init__(self, first: np.ndarray) -> None:
        self.dtype, self.values = first.dtype, np.zeros(first.shape, np.float32)
        self.white = 0.0  # The highest of the frames'.

    def widen(self, frame: Frame) -> None:
        """Takes on colour, or more depth, from a frame that has it."""
        image = frame.pixels
        self.white = max(self.white, frame.white / pixels.dtype_max(image.dtype))
        if image.ndim > self.values.ndim:
            self.values = pixels.rgb(self.values)
        if image.itemsize > self.dtype.itemsize:
            self.dtype = image.dtype

    def mix(self, at: Block, part: np.ndarray, old: np.ndarray, new: np.ndarray) -> None:
        values = self.values[at]
        cv2.blendLinear(values, pixels.rgb(part) if values.ndim == 3 else part, old, new, values)

    def result(self, unseen: np.ndarray | None) -> Frame:
        top = pixels.dtype_max(self.dtype)
        image = pixels.rescale(self.values, top, self.dtype)
        if unseen is not None:
            image[unseen] = 0
        return Frame(image, "result", None if unseen is None else ~unseen, self.white * top)


class Softmax:
    """The mean of the frames so far, weighted at each pixel by the exponential of their scores.

    Several stacks can share the weights, as a microscope's channels do; the first is scored.
    """

    def __init__(self, firsts: Sequence[np.ndarray], with_depth: bool) -> None:
        self.means = [_Mean(first) for first in firsts]
        self.log_total = np.full(firsts[0].shape[:2], 2 * _OUTSIDE, np.float32)
        self.depth = np.zeros_like(self.log_total) if with_depth else None
        self.count, self.has_gaps = 0, False

    def add(self, frames: Sequence[Frame], placements: Sequence[Placement], scores: Scores) -> None:
        """Takes the next frame of each stack."""
        for mean, frame in zip(self.means, frames, strict=True):
            mean.widen(frame)
        sources = list(map(_Source, frames, placements, strict=True))
        self.has_gaps |= sources[0].gaps is not None
        width, height = pixels.size(self.log_total)

        def add_rows(top: int) -> None:
            rows = slice(top, min(top + BLOCK[0], height))
            for left in range(0, width, BLOCK[1]):
                self._add_block(sources, scores, (rows, slice(left, min(left + BLOCK[1], width))))

        for _ in parallel.ordered_map(add_rows, range(0, height, BLOCK[0])):
            pass
        self.count += 1

    def _add_block(self, sources: Sequence[_Source], scores: Scores, at: Block) -> None:
        total = self.log_total[at]
        if scores.lead(at, total) < -NEGLIGIBLE:
            return
        # Linear is six times as fast, and softens only what will hardly show.
        method = cv2.INTER_LINEAR if scores.is_outdone(at) else cv2.INTER_CUBIC
        parts = [source.part(at, method) for source in sources]
        own = scores.within(at, parts[0])
        sources[0].rule_out_gaps(own, at)
        lead = own - total
        odds = cv2.exp(np.clip(lead, -30, 30, out=lead))
        old, new = np.full_like(odds, _UNIT), odds * _UNIT
        for mean, part in zip(self.means, parts, strict=True):
            mean.mix(at, part, old, new)
        if self.depth is not None:
            self.depth[at] += (self.count - self.depth[at]) * (odds / (1 + odds))
        np.add(np.maximum(own, total), cv2.log(1 + np.minimum(odds, 1 / odds)), out=total)

    def results(self) -> list[Frame]:
        unseen = self.log_total < _OUTSIDE / 2 if self.has_gaps else None
        return [
            x.result(unseen if unseen is not None and unseen.any() else None) for x in self.means
        ]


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
