"""Scores a stack in two passes: one sums the frames up, and one judges each against that."""

from collections.abc import Iterator

import cv2
import numpy as np

from common import pixels, tiles
from common.frame import Frame
from common.models.runtime import ExportedModel
from msgan import blending
from msgan.alignment.plan import Placement
from msgan.blending import Block
from msgan.plus import features
from msgan.plus.features import CELL, Context, Measures
from msgan.stacking import Stack

TILING = tiles.Tiling(384, 48, features.MULTIPLE // CELL)  # In cells.
HARDNESS = 2.0  # Multiplies the scores. It was chosen on validation stacks.


def _measures(frame: Frame, placement: Placement) -> list[Measures]:
    """At the full size and at a quarter of it, on the result's cells."""
    gain = 1.0 if placement.gain is None else float(placement.gain.mean())
    grey = features.brightness(frame.pixels)
    full = features.measure(grey, gain / pixels.dtype_max(grey.dtype))
    sizes = {1: full, CELL: features.measure(full.broad[-1])}
    return [features.placed(own, placement.matrix, step) for step, own in sizes.items()]


def _contexts(stack: Stack) -> list[Context]:
    totals: list[features.Totals] = []
    for sizes in stack.map_placed(_measures):
        totals = totals or list(map(features.Totals, sizes))
        for total, own in zip(totals, sizes, strict=True):
            total.add(own)
    levels = totals[0].levels()
    return [Context(total, *levels) for total in totals]


def _outputs(own: Measures, context: Context, model: ExportedModel) -> np.ndarray:
    """The network's three planes."""

    def of_tile(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        at = np.s_[rows[0, 0] : rows[-1, 0] + 1, columns[0, 0] : columns[0, -1] + 1]
        found = model.serial_graph(*(x[None] for x in context.inputs(own, at)))[0][0]
        return np.moveaxis(found, 0, -1)

    places = np.broadcast_arrays(*np.indices(context.mean.shape, sparse=True))
    return np.moveaxis(tiles.apply(of_tile, places, TILING), -1, 0)


def _enlarged(plane: np.ndarray, at: Block) -> np.ndarray:
    """A block's pixels, from a plane of cells."""
    top, left = (max(x.start // CELL - 1, 0) for x in at)
    cells = plane[top : at[0].stop // CELL + 2, left : at[1].stop // CELL + 2]
    rows, columns = (
        slice(x.start - CELL * first, x.stop - CELL * first)
        for x, first in zip(at, (top, left), strict=True)
    )
    return cv2.resize(cells, None, None, CELL, CELL)[rows, columns]


class _Scores:
    def __init__(
        self, frame: Frame, placement: Placement, contexts: list[Context], model: ExportedModel
    ) -> None:
        (score, far, bright), (coarse, _, _) = (
            HARDNESS * _outputs(own, context, model)
            for own, context in zip(_measures(frame, placement), contexts, strict=True)
        )
        coarse = _enlarged(coarse, np.s_[0 : score.shape[0], 0 : score.shape[1]])
        self.score = score + np.float32(features.coarse_share(frame.pixels)) * coarse
        self.ceiling = cv2.dilate(self.score + np.maximum(far + abs(bright), 0), np.ones((3, 3)))
        self.mean, reach = contexts[0].mean, contexts[0].reach
        self.far, self.bright = far / reach, bright / reach

    def lead(self, at: Block, rival: np.ndarray) -> float:
        ceiling = self.ceiling[at[0].start // CELL :, at[1].start // CELL :]
        rival = cv2.erode(rival, np.ones((CELL, CELL)), anchor=(0, 0))[::CELL, ::CELL]
        return float((ceiling[: rival.shape[0], : rival.shape[1]] - rival).max())

    def within(self, at: Block, part: np.ndarray) -> np.ndarray:
        away = features.brightness(part) - _enlarged(self.mean, at)
        score = _enlarged(self.bright, at) * away
        score += np.multiply(np.abs(away, out=away), _enlarged(self.far, at), out=away)
        score += _enlarged(self.score, at)
        return score


def scored(stack: Stack, model: ExportedModel) -> Iterator[tuple[Frame, blending.Scores]]:
    contexts = _contexts(stack)
    return stack.map_placed(lambda frame, place: (frame, _Scores(frame, place, contexts, model)))
