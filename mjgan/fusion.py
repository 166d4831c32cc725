"""Infrared and visible arrays in, a fused array out."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from common import pixels, runtime, tiles
from common.errors import FusionError
from common.scratch import Scratch
from mjgan import bands, colour, thermal
from mjgan.transform import Transform

PLUS_TILING = tiles.Tiling(1024, 112, bands.MULTIPLE)
PAPER_TILING = tiles.Tiling(336, 24)
PAPER_WHOLE, PAPER_COPY = 640_000, 120_000  # Pixels. The paper's model takes 1.5 kB for each.
_PAINT_TILING = tiles.Tiling(1024, 0)
_DRIFT = 0.002  # The most, as a share of its range, that a whole-image value moves between frames.
_scratch = Scratch()


class Fuser:
    """Fuses a camera's frames one after another: `fused = fuser(ir, visible)`.

    Whatever is measured over a whole frame (the thermal range, means and deviations) follows
    slowly, so that a hot object which enters does not make the rest of the picture flicker.
    """

    def __init__(
        self,
        model: str | Path = "plus",
        transform: Transform | None = None,
        ir_range: thermal.Range | None = None,
    ) -> None:
        if ir_range is not None and not -np.inf < ir_range[0] < ir_range[1] < np.inf:
            raise FusionError(f"ir_range: {ir_range[0]} is not below {ir_range[1]}")
        self.model = runtime.load("mjgan", model)
        self.transform, self.ir_range = transform, ir_range
        self._held: dict[str, np.ndarray] = {}

    def __call__(self, ir: np.ndarray, visible: np.ndarray, name: str = "ir") -> np.ndarray:
        """The result has the visible frame's size, channels and depth. `name` is for messages."""
        ir, visible = pixels.checked(ir, name), pixels.clean(visible, "visible")
        transform = Transform.between(ir, visible, name, self.transform)
        ir = self._picture(thermal.grey(ir, visible, name))
        if not transform.is_plain or transform.ir_size != transform.visible_size:
            ir = transform.apply(pixels.to_depth(ir, np.float32))
        grey, white = pixels.grey(visible), pixels.white(visible)
        if self.model.is_plus:
            tiling, source, fuse = PLUS_TILING, ir, self._plus(ir, grey, white)
        else:  # The paper's model needs its whole result before it can stretch any of it.
            tiling, source, fuse = _PAINT_TILING, self._paper(ir, grey, white), None

        def paint(
            source: np.ndarray,
            grey: np.ndarray,
            visible: np.ndarray,
            coverage: np.ndarray | None = None,
        ) -> np.ndarray:
            luma = pixels.rescale(grey, 1 / white, np.float32, out=_scratch("luma", grey))
            fused = fuse(source, luma) if fuse else source
            if coverage is not None:
                fused = luma + (fused - luma) * pixels.to_depth(coverage, np.float32)
            return colour.recolour(fused, visible, luma, white, _scratch)

        planes = [source, grey, visible] + ([] if transform.is_plain else [transform.coverage])
        return tiles.apply(paint, planes, tiling, threads=None)

    def _steady(self, name: str, value: np.ndarray, reach: float = 1.0) -> np.ndarray:
        held = self._held.setdefault(name, value)
        self._held[name] = held + np.clip(value - held, -_DRIFT * reach, _DRIFT * reach)
        return self._held[name]

    def _picture(self, ir: np.ndarray) -> np.ndarray:
        if self.ir_range is None and thermal.is_picture(ir):
            return ir
        values, span = (ir, (0.0, 0.0)) if ir.dtype == np.uint8 else thermal.repair(ir)
        if self.ir_range is not None:
            return thermal.scaled(values, self.ir_range)
        low, high = self._held.get("range", span)
        if high <= low or span[0] > high or span[1] < low:  # Another scene altogether.
            self._held.clear()
        low, high = self._steady("range", np.array(span), high - low)
        return thermal.scaled(values, (low, high))

    def _plus(self, ir: np.ndarray, grey: np.ndarray, white: float) -> Callable[..., np.ndarray]:
        """What fuses any part of these frames."""
        ir_white = pixels.unit(ir.dtype)
        context = self._steady("context", bands.context(ir, grey, (ir_white, white)))
        graph = self.model.graph if PLUS_TILING.fits(ir) else self.model.serial_graph

        def fuse(ir: np.ndarray, luma: np.ndarray) -> np.ndarray:
            ir = pixels.rescale(ir, 1 / ir_white, np.float32, out=_scratch("ir", ir))
            analysis = bands.analyse(ir, luma, context, _scratch)
            maps = graph(analysis.features[None], context[None])[0][0]
            return bands.blend(analysis.bands, list(maps), bands.OnArrays(_scratch))

        return fuse

    def _paper(self, ir: np.ndarray, grey: np.ndarray, white: float) -> np.ndarray:
        ir, visible = pixels.to_depth(ir, np.float32), pixels.rescale(grey, 1 / white, np.float32)

        def batches(*sources: np.ndarray) -> list[np.ndarray]:
            return [(2 * source - 1)[None, ..., None] for source in sources]

        # The means of an image too large to pass whole are those of a copy that can.
        is_small = ir.size <= PAPER_WHOLE
        copies = (x if is_small else pixels.shrink(x, PAPER_COPY) for x in (ir, visible))
        whole, *own = self.model.graph(*batches(*copies))
        means = [self._steady(f"mean {n}", x, np.abs(x).max()) for n, x in enumerate(own)]
        fused = whole[0, ..., 0]
        if not is_small or not all(map(np.array_equal, means, own)):
            fused = tiles.apply(
                lambda *sources: self.model.tile_graph(*batches(*sources), *means)[0][0, ..., 0],
                [ir, visible],
                PAPER_TILING,
            )
        span = np.array(cv2.minMaxLoc(fused)[:2] if self.model.flags["stretch"] else (-1, 1))
        low, high = self._steady("stretch", span, span[1] - span[0])
        return thermal.scaled(fused, (low, high))


def fuse_pair(
    ir: np.ndarray,
    visible: np.ndarray,
    model: str | Path = "plus",
    *,
    transform: Transform | None = None,
    ir_range: thermal.Range | None = None,
) -> np.ndarray:
    """Fuses a registered pair, or one that `transform` registers. Arrays are H x W or RGB.

    `model` is "plus", "paper" or a run folder. `ir` may be smaller than `visible`, and may hold
    counts or temperatures; `ir_range` fixes the two that become black and white.
    """
    return Fuser(model, transform, ir_range)(ir, visible)
