"""Scores a stack in two passes: one sums the frames up, and one judges each against that."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from common import geometry, hardware, parallel, pixels, tiles
from common.frame import Frame
from common.geometry import Size
from common.models.runtime import ExportedModel
from msgan import blending
from msgan.alignment.plan import Placement
from msgan.blending import Block
from msgan.plus import features
from msgan.plus.features import CELL, Context, Measures
from msgan.spool import Spool
from msgan.stacking import MAX_AHEAD, MAX_SPOOLED, Stack

TILING = tiles.Tiling(384, 48, features.MULTIPLE // CELL)  # In cells.
# Scores are multiplied by the first, plus the second over the number of frames. Neighbours in a
# long stack are alike, and blending them removes noise. Both were chosen on validation stacks.
HARDNESS = 1.0, 4.0
# In optical sections, light is the specimen. The network can take a part that lies beside a
# sharper one for its halo, so a plane's score also falls by this much if it is wholly dark there.
DIMNESS = 16.0
OUTDONE = -2.5  # The network is trained to give the best frame about 0.
RIM = 1 / 10  # The share of a moved frame's long side over which it fades in.

Sizes = list[Measures]  # Of a frame at its full size, and at a quarter of it.


def _measures(frame: Frame, placement: Placement) -> Sizes:
    """On the result's cells. A warp softens detail, so it is measured first and moved after."""
    gain = 1.0 if placement.gain is None else float(placement.gain.mean())
    grey = features.brightness(frame.pixels)
    full = features.measure(grey, gain / pixels.dtype_max(grey.dtype))
    sizes = [full, features.measure(full.broad[-1])]
    if placement.matrix is not None:
        for own, reduction in zip(sizes, (1, CELL), strict=True):
            own.fine[:] = _moved(own.fine, placement.matrix, 2 * reduction)
            for plane in own.broad:
                plane[:] = _moved(plane, placement.matrix, CELL * reduction)
    return sizes


def _moved(plane: np.ndarray, matrix: np.ndarray, reduction: int) -> np.ndarray:
    reduced = geometry.at_zoom(np.vstack([matrix, [0, 0, 1]]), 1 / reduction)
    return geometry.warp(plane, reduced, pixels.size(plane), cv2.INTER_LINEAR)


def _inset(cells: tuple[int, ...], size: Size, matrix: np.ndarray) -> np.ndarray:
    """Lowers a moved frame's scores towards its rim, which an even blend would show as a step."""
    ramps = []
    for count, side in zip(cells, size[::-1], strict=True):
        at = CELL * np.arange(count, dtype=np.float32)
        inside = np.clip(np.minimum(at, side - CELL - at) / (RIM * max(size)), 0.01, 1)
        ramps.append(2 * np.log(inside))  # A weight that grew evenly would begin with an edge.
    return _moved(np.add.outer(*ramps), matrix, CELL)


def _outputs(own: Measures, context: Context, model: ExportedModel) -> np.ndarray:
    """The network's three planes."""

    def of_tile(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        at = np.s_[rows[0, 0] : rows[-1, 0] + 1, columns[0, 0] : columns[0, -1] + 1]
        found = model.serial_graph(*(x[None] for x in context.inputs(own, at)))[0][0]
        return np.moveaxis(found, 0, -1)

    places = np.broadcast_arrays(*np.indices(context.mean.shape, sparse=True))
    return np.ascontiguousarray(np.moveaxis(tiles.apply(of_tile, places, TILING), -1, 0))


def _cells(at: Block, margin: int = 0) -> Block:
    rows, columns = (
        slice(max(x.start // CELL - margin, 0), math.ceil(x.stop / CELL) + margin) for x in at
    )
    return rows, columns


def _enlarged(plane: np.ndarray, at: Block) -> np.ndarray:
    """A block's pixels, from a plane of cells."""
    around = _cells(at, 1)
    rows, columns = (
        slice(x.start - CELL * cells.start, x.stop - CELL * cells.start)
        for x, cells in zip(at, around, strict=True)
    )
    return cv2.resize(plane[around], None, None, CELL, CELL)[rows, columns]


class _Scores:
    """A frame's scores: one for each cell, and what each pixel's own value adds to it."""

    def __init__(self, planes: np.ndarray, context: Context, hardness: float) -> None:
        self.is_poor = planes[0] < OUTDONE
        self.score, far, bright = planes * np.float32(hardness)
        self.ceiling = cv2.dilate(self.score + np.maximum(far + abs(bright), 0), np.ones((3, 3)))
        self.mean, self.far, self.bright = context.mean, far / context.reach, bright / context.reach

    def lead(self, at: Block, rival: np.ndarray) -> float:
        rival = cv2.erode(rival, np.ones((CELL, CELL)), anchor=(0, 0))[::CELL, ::CELL]
        return float((self.ceiling[_cells(at)] - rival).max())

    def is_outdone(self, at: Block) -> bool:
        return bool(self.is_poor[_cells(at)].all())

    def within(self, at: Block, part: np.ndarray) -> np.ndarray:
        away = features.brightness(part) - _enlarged(self.mean, at)
        score = _enlarged(self.bright, at) * away
        score += np.multiply(np.abs(away, out=away), _enlarged(self.far, at), out=away)
        score += _enlarged(self.score, at)
        return score


def _put_by(sizes: Sizes, spool: Spool) -> Callable[[], Sizes]:
    readers = [(spool.put(own.fine), spool.put(own.broad)) for own in sizes]
    return lambda: [Measures(fine(), broad()) for fine, broad in readers]


def _first_pass(stack: Stack) -> tuple[list[Context], Size, list[Callable[[], Sizes]]]:
    """The stack's context at both sizes, its frames' size, and their measures if there is room."""
    totals: list[features.Totals] = []
    spool, kept = Spool(), []
    measured = stack.map_placed(lambda x, place: (pixels.size(x.pixels), _measures(x, place)))
    for size, sizes in measured:  # noqa: B007
        totals = totals or list(map(features.Totals, sizes))
        for total, own in zip(totals, sizes, strict=True):
            total.add(own)
        if len(stack) * sum(x.nbytes for own in sizes for x in own) <= MAX_SPOOLED:
            kept.append(_put_by(sizes, spool))
    levels = totals[0].levels()
    return [Context(total, *levels) for total in totals], size, kept


def scored(stack: Stack, model: ExportedModel) -> Iterator[tuple[Frame, blending.Scores]]:
    contexts, size, kept = _first_pass(stack)
    hardness = HARDNESS[0] + HARDNESS[1] / len(stack)

    def score(sizes: Sizes, placement: Placement) -> _Scores:
        planes, coarse = (_outputs(x, y, model) for x, y in zip(sizes, contexts, strict=True))
        height, width = cells = planes.shape[1:]
        planes[0] += features.coarse_share(size) * _enlarged(coarse[0], np.s_[0:height, 0:width])
        if stack.is_sections:
            planes[0] -= DIMNESS * contexts[0].dimness(sizes[0])
        if placement.matrix is not None:
            planes[0] += _inset(cells, size, placement.matrix) / hardness
        return _Scores(planes, contexts[0], hardness)

    if not kept:
        return stack.map_placed(lambda x, place: (x, score(_measures(x, place), place)))
    scores = parallel.ordered_map(
        lambda index: score(kept[index](), stack.placement(index)),
        range(len(stack)),
        min(max(hardware.cores() // 2, 1), MAX_AHEAD),  # Blending keeps the other half busy.
    )
    return zip(stack.map(lambda frame: frame), scores, strict=True)
