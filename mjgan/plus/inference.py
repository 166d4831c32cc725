"""Fuses with `plus`: split both frames into bands, ask the network how to mix them, and mix."""

from collections.abc import Callable

import numpy as np

from common import buffers, pixels, tiles
from common.models.runtime import ExportedModel
from mjgan.model import GreyPair, TileFusion
from mjgan.plus import pyramid
from mjgan.smoothing import Smoother

TILING = tiles.Tiling(1024, 112, pyramid.MULTIPLE)
Network = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Batches of features and context to maps.


def fuse(network: Network, ir: np.ndarray, visible: np.ndarray, context: np.ndarray) -> np.ndarray:
    """The frames are float32 in [0, 1], and `context` is that of the images they are part of."""
    analysis = pyramid.analyse(ir, visible, context, buffers.FUSING)
    maps = network(analysis.features[None], context[None])[0]
    return pyramid.blend(analysis.bands, list(maps), pyramid.ArrayOps(buffers.FUSING))


class Plus:
    pairs_at_once: int | None = None

    def __init__(self, exported: ExportedModel) -> None:
        self.exported = exported

    def prepare(self, pair: GreyPair, smoother: Smoother) -> TileFusion:
        ir_white = pixels.dtype_max(pair.ir.dtype)
        moments = pyramid.context(pair.ir, pair.visible, (ir_white, pair.white), pair.masks)
        context = smoother.follow("context", moments)
        graph = self.exported.graph if TILING.fits(pair.ir) else self.exported.serial_graph

        def fuse_tile(ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
            ir = pixels.rescale(ir, 1 / ir_white, np.float32, out=buffers.FUSING("ir", ir))
            return fuse(lambda *inputs: graph(*inputs)[0], ir, visible, context)

        return TileFusion(TILING, pair.ir, fuse_tile)
