"""Finds where an infrared frame lies in a visible one.

Brightness means different things in the two, but edges run the same way. Each frame becomes a
field of edge directions; blocks of the fields are correlated at every nearby shift; and the shift,
scale and roll that the blocks support most, taken together, win. Blocks of several pairs from one
rig simply add.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common import metrics, pixels
from common.errors import FusionError
from common.frame import Frame
from common.pixels import scaling
from mjgan.thermal import intake, levels
from mjgan.transform import Size, Transform, same_shape

WIDTHS = (160, 320, 640)  # The long side of the visible frame, at each stage.
BLOCKS = 6  # Along each side.
MOST_SHIFT, MOST_SCALE, MOST_ROLL = 0.08, 0.07, np.radians(3)
LEAST_PROMINENCE = 7.5  # Deviations above other fits. Unrelated training frames reach 7.2.
LEAST_GAIN = 3.0  # How many times the support of no warp it must have.
IN_REGISTER, SLIGHT = 0.5, 12.0  # Mean movement, in pixels at the last stage's size.
LEAST_SIDE = 48

Pair = tuple[np.ndarray, np.ndarray]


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


class Evidence:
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

    def polish(self, fit: Fit, step: float) -> Fit:
        """Searches ever closer round a fit, from steps of so many pixels down to a tenth of one."""
        while step > 0.1:
            turns = np.arange(-1, 2) * step / self.middle.max()
            fit = self.search(fit.scale + turns, fit.roll + turns, fit.shift + _grid(2) * step / 2)
            step *= 0.7
        return fit

    def corrected(self, fit: Fit) -> np.ndarray:
        """The matrix that this evidence began from, moved by a fit."""
        seen_at = np.eye(3)
        seen_at[:2, :2] += [[fit.scale, -fit.roll], [fit.roll, fit.scale]]
        seen_at[:2, 2] = self.middle + fit.shift - seen_at[:2, :2] @ self.middle
        return np.linalg.inv(seen_at @ self.to_stage) @ self.to_stage @ self.matrix


def _grid(reach: int) -> np.ndarray:
    return np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T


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
    evidence = Evidence(pairs, start, WIDTHS[0], shift + 8)
    scales, rolls = np.linspace(-MOST_SCALE, MOST_SCALE, 11), np.linspace(-MOST_ROLL, MOST_ROLL, 7)
    fit = evidence.search(scales, rolls, _grid(shift))
    return fit.prominence, evidence.corrected(evidence.polish(fit, 1))


def mean_distance(first: np.ndarray, second: np.ndarray, ir_size: Size) -> float:
    """How far apart two matrices put the infrared frame's points, in visible pixels."""
    points = ((_grid(4) / 9 + 0.5) * ir_size)[None]
    apart = cv2.perspectiveTransform(points, first) - cv2.perspectiveTransform(points, second)
    return float(np.linalg.norm(apart, axis=-1).mean())


def calibrate(
    frames: Iterable[tuple[np.ndarray | Frame, np.ndarray | Frame]],
    name: str = "ir",
    cautious: bool = True,
) -> Transform:
    """The transform that the pairs of one rig support together.

    It is the plain resize unless a warp is found and, if `cautious`, is clearly better. Frames
    of different aspect ratios have no plain resize, and are refused if no warp is found.
    """
    pairs, sizes = [], None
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
    ir_size, visible_size = map(pixels.size, pairs[0])
    matrix = _register(pairs, same_shape(sizes.ir_size, sizes.visible_size), cautious)
    if matrix is None:
        return Transform.plain(sizes.ir_size, sizes.visible_size, name)
    matrix = scaling(visible_size, sizes.visible_size) @ matrix @ scaling(sizes.ir_size, ir_size)
    return Transform(matrix, sizes.ir_size, sizes.visible_size)


def _register(pairs: Sequence[Pair], same_view: bool, cautious: bool) -> np.ndarray | None:
    ir_size, visible_size = map(pixels.size, pairs[0])
    if min(*ir_size, *visible_size) < LEAST_SIDE or min(visible_size) * 5 < max(visible_size):
        return None
    starts = [scaling(ir_size, visible_size)] if same_view else _starts(ir_size, visible_size)
    fits = [_coarse(pairs, start, MOST_SHIFT * (1 if same_view else 2)) for start in starts]
    prominence, matrix = max(fits, key=lambda fit: fit[0])
    evidence = Evidence(pairs, matrix, WIDTHS[1], 12)
    fit = evidence.polish(Fit(), 1.5)
    # A chance match at the first size seldom holds at the second, so the two together are surer.
    nearby = _grid(9)[np.abs(_grid(9)).max(1) > 3]
    prominence += fit.support / (evidence.support(fit.scale, fit.roll, nearby).std() + 1e-9) / 2
    if prominence < LEAST_PROMINENCE:
        return None
    evidence = Evidence(pairs, evidence.corrected(fit), WIDTHS[2], 5)
    fit = evidence.polish(Fit(), 1.5)
    matrix = evidence.corrected(fit)
    if not same_view:
        return matrix
    plain = starts[0]
    move = mean_distance(matrix, plain, ir_size) * evidence.to_stage[0, 0]
    if move < IN_REGISTER:
        return None
    if not cautious:
        return matrix
    unmoved = Evidence(pairs, plain, WIDTHS[-1], 2).support(0, 0, _grid(0))[0]
    if fit.support < LEAST_GAIN * unmoved:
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


def register(ir: np.ndarray, visible: np.ndarray) -> Transform:
    """The transform for one pair: pass it to `fuse_pair`, or use its `apply` and `save`."""
    return calibrate([(ir, visible)])
