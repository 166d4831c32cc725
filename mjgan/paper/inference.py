"""Fuses with MJ-GAN's exported generator, in tiles where a whole pass would fill the memory."""

import cv2
import numpy as np

from common import pixels, tiles
from common.models.runtime import ExportedModel
from mjgan.model import GreyPair, TileFusion
from mjgan.smoothing import Smoother
from mjgan.thermal import levels

TILING = tiles.Tiling(336, 24)
MAX_WHOLE, COPY_SIZE = 640_000, 120_000  # Pixels. The network takes 1.5 kB for each.
PADDING = 12  # The network's own zeros leave spikes this near the border, which spoil the stretch.
_COLOUR_TILING = tiles.Tiling(1024, 0)


def _batches(*sources: np.ndarray) -> list[np.ndarray]:
    return [(2 * source - 1)[None, ..., None] for source in sources]


class Paper:
    pairs_at_once: int | None = 1  # Its network keeps every core busy.

    def __init__(self, exported: ExportedModel) -> None:
        self.exported = exported

    def prepare(self, pair: GreyPair, smoother: Smoother) -> TileFusion:
        """Fuses the whole pair here, because the stretch needs all of the result."""
        ir = pixels.to_depth(pair.ir, np.float32, pixels.dtype_max(pair.ir.dtype))
        visible = pixels.rescale(pair.visible, 1 / pair.white, np.float32)
        margin, (height, width) = PADDING * bool(self.exported.flags.get("pad_edges")), ir.shape
        ir, visible = (np.pad(x, margin, "edge") for x in (ir, visible))
        fused = self._generate(ir, visible, smoother)
        fused = np.ascontiguousarray(fused[margin : margin + height, margin : margin + width])
        span = np.array(cv2.minMaxLoc(fused)[:2] if self.exported.flags["stretch"] else (-1, 1))
        low, high = smoother.follow("stretch", span, span[1] - span[0])
        return TileFusion(_COLOUR_TILING, levels.scaled(fused, (low, high)), lambda done, _: done)

    def _generate(self, ir: np.ndarray, visible: np.ndarray, smoother: Smoother) -> np.ndarray:
        # The network takes means over the whole image (Eq. 12). Those of an image that is too large
        # for one pass come from a small copy, and every tile is given them.
        is_small = ir.size <= MAX_WHOLE
        copies = (x if is_small else pixels.shrink(x, COPY_SIZE) for x in (ir, visible))
        whole, *own = self.exported.graph(*_batches(*copies))
        means = [smoother.follow(f"mean {n}", x, np.abs(x).max()) for n, x in enumerate(own)]
        if is_small and all(map(np.array_equal, means, own, strict=True)):
            return whole[0, ..., 0]

        def generate_tile(*sources: np.ndarray) -> np.ndarray:
            return self.exported.tile_graph(*_batches(*sources), *means)[0][0, ..., 0]

        return tiles.apply(generate_tile, [ir, visible], TILING)
