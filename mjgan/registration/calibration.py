"""Searches for a rig's transform, from coarse to fine, and decides whether to trust it."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from common import metrics, pixels
from common.errors import FusionError
from common.frame import Frame
from common.geometry import Size, mean_distance, scaling, square_grid
from mjgan.registration.edges import BlockCorrelation, Fit, Pair
from mjgan.registration.transform import Transform, same_shape
from mjgan.thermal import intake, levels

WIDTHS = (160, 320, 640)  # The long side of the visible frame, at each stage.
MAX_SHIFT, MAX_SCALE, MAX_ROLL = 0.08, 0.07, np.radians(3)
MIN_PROMINENCE = 7.5  # Deviations above other fits. Unrelated training frames reach 7.2.
MIN_GAIN = 3.0  # How many times the support of no warp it must have.
IN_REGISTER, SLIGHT = 0.5, 12.0  # Mean movement, in pixels at the last stage's size.
MIN_SIDE = 48


def _starts(ir: Size, visible: Size) -> list[np.ndarray]:
    """Centred and unstretched: widths equal, heights equal, or pixels equal."""
    starts = []
    for zoom in {visible[0] / ir[0], visible[1] / ir[1], 1.0}:
        left, top = (np.array(visible) - 1 - zoom * (np.array(ir) - 1)) / 2
        starts.append(np.array([[zoom, 0, left], [0, zoom, top], [0, 0, 1]]))
    return starts


def _coarse(
    pairs: Sequence[Pair], start: np.ndarray, most_shift: float
) -> tuple[float, np.ndarray]:
    shift = round(most_shift * WIDTHS[0])
    correlation = BlockCorrelation(pairs, start, WIDTHS[0], shift + 8)
    scales, rolls = np.linspace(-MAX_SCALE, MAX_SCALE, 11), np.linspace(-MAX_ROLL, MAX_ROLL, 7)
    fit = correlation.search(scales, rolls, square_grid(shift))
    return fit.prominence, correlation.corrected(correlation.refine(fit, 1))


def calibrate(
    frames: Iterable[tuple[np.ndarray | Frame, np.ndarray | Frame]],
    name: str = "ir",
    cautious: bool = True,
    start: Transform | None = None,
) -> Transform:
    """The transform that the pairs of one rig support together.

    It is the plain resize unless a warp is found and, if `cautious`, is clearly better. Frames
    of different aspect ratios have no plain resize, and are refused if no warp is found.
    """
    pairs, sizes = [], start
    for first, second in frames:
        visible = Frame.of(second, "visible")
        ir = intake.accept(Frame.of(first, name), visible)
        sizes = sizes or Transform(np.eye(3), pixels.size(ir.pixels), pixels.size(visible.pixels))
        sizes.check(ir.pixels, visible.pixels, name)
        shown = levels.to_display(ir), pixels.grey(visible.without_highlights())
        small = [pixels.stretch(pixels.shrink(image, WIDTHS[-1] ** 2)) for image in shown]
        pairs.append((small[0], small[1]))
    if sizes is None:
        raise FusionError(f"{name}: has no frames")
    if start:
        return start
    ir_size, visible_size = map(pixels.size, pairs[0])
    matrix = _register(pairs, same_shape(sizes.ir_size, sizes.visible_size), cautious)
    if matrix is None:
        return Transform.plain(sizes.ir_size, sizes.visible_size, name)
    matrix = scaling(visible_size, sizes.visible_size) @ matrix @ scaling(sizes.ir_size, ir_size)
    return Transform(matrix, sizes.ir_size, sizes.visible_size)


def _register(pairs: Sequence[Pair], same_view: bool, cautious: bool) -> np.ndarray | None:
    ir_size, visible_size = map(pixels.size, pairs[0])
    if min(*ir_size, *visible_size) < MIN_SIDE or min(visible_size) * 5 < max(visible_size):
        return None
    starts = [scaling(ir_size, visible_size)] if same_view else _starts(ir_size, visible_size)
    fits = [_coarse(pairs, start, MAX_SHIFT * (1 if same_view else 2)) for start in starts]
    prominence, matrix = max(fits, key=lambda fit: fit[0])
    correlation = BlockCorrelation(pairs, matrix, WIDTHS[1], 12)
    fit = correlation.refine(Fit(), 1.5)
    # A chance match at the first size seldom holds at the second, so the two together are surer.
    nearby = square_grid(9)[np.abs(square_grid(9)).max(1) > 3]
    prominence += fit.support / (correlation.support(fit.scale, fit.roll, nearby).std() + 1e-9) / 2
    if prominence < MIN_PROMINENCE:
        return None
    correlation = BlockCorrelation(pairs, correlation.corrected(fit), WIDTHS[2], 5)
    fit = correlation.refine(Fit(), 1.5)
    matrix = correlation.corrected(fit)
    if not same_view:
        return matrix
    plain = starts[0]
    move = mean_distance(matrix, plain, ir_size) * correlation.to_stage[0, 0]
    if move < IN_REGISTER:
        return None
    if not cautious:
        return matrix
    unmoved = BlockCorrelation(pairs, plain, WIDTHS[-1], 2).support(0, 0, square_grid(0))[0]
    if fit.support < MIN_GAIN * unmoved:
        return None
    # A slight move may only trade one depth's parallax for another's, so ask a second opinion.
    if move < SLIGHT and _information(pairs, matrix) <= _information(pairs, plain):
        return None
    return matrix


def _information(pairs: Sequence[Pair], matrix: np.ndarray) -> float:
    """The mutual information of the frames' brightness, away from the rim."""
    total = 0.0
    for ir, visible in pairs:
        placed = cv2.warpAffine(
            ir, matrix[:2], pixels.size(visible), borderMode=cv2.BORDER_REPLICATE
        )
        rim = min(visible.shape) // 20
        a, b = (
            pixels.rescale(cv2.GaussianBlur(x, (0, 0), 1)[rim:-rim, rim:-rim], 63, np.uint8)
            for x in (placed, visible)
        )
        total += metrics.score(a, a, b, "MI")["MI"]
    return total


def register(
    ir: np.ndarray | Frame,
    visible: np.ndarray | Frame,
    start: Transform | None = None,
    name: str = "ir",
) -> Transform:
    """The transform for one pair: pass it to `fuse_pair`, or use its `apply` and `save`.

    `start` is what the camera says of its own geometry. It is kept unless a better one is found.
    """
    return calibrate([(ir, visible)], name, start=start)
