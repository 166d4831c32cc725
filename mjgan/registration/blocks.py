"""Measures how well two frames' edges meet near a transform, and improves it.

The visible frame is brought into the infrared one's view, and blocks of their edge fields are
correlated at every nearby shift. Any small warp's support is then a sum of look-ups, one for each
block. Blocks of several pairs from one rig simply add.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from common.geometry import projected, scaling, square_grid
from mjgan.registration import edges, fitting, lens
from mjgan.registration.fitting import Form
from mjgan.registration.pyramid import Pair
from mjgan.registration.transform import Transform

_RIM = 3  # Blank pixels round each block's surface, for interpolation to run into.


class BlockCorrelation:
    """A *drift* says, for each block, how many pixels away its content lies in the visible frame.

    The frames are compared at about `width` pixels, in square blocks of side `block`.
    """

    def __init__(
        self, pairs: Sequence[Pair], transform: Transform, width: int, block: int, reach: int
    ) -> None:
        self.transform, self.reach = transform, reach
        zoom = edges.zoom_to(transform.ir_size, width)
        columns, rows = edges.size_at(transform.ir_size, zoom / block)
        self.size = columns * block, rows * block
        self.to_ir = scaling(self.size, transform.ir_size)
        corners = np.mgrid[:columns, :rows].reshape(2, -1).T * block
        self.centres = corners + (block - 1) / 2
        self.still = np.zeros_like(self.centres)
        # Neither frame is given much more detail than the other has.
        most = 1.5 * min(pairs[0].ir.detail, transform.zoom * pairs[0].visible.detail)
        finer = min(edges.FINER, most / zoom)
        padded = self.size[0] + 2 * reach, self.size[1] + 2 * reach
        fine = edges.size_at(padded, finer)
        from_fine = scaling(fine, padded)
        inside = self._inside(padded)
        side, shifts = block + 2 * reach, 2 * reach + 1
        surfaces = np.zeros((len(corners), shifts, shifts), np.float32)
        for ir, visible in pairs:
            pulled = visible.sampled(
                lambda points: self._to_visible(projected(points, from_fine) - reach),
                fine,
                transform.zoom / zoom / finer,
            )
            around = edges.field(pulled, padded) * inside
            fixed = edges.field(ir.resized(edges.size_at(self.size, finer)), self.size)
            for surface, (x, y) in zip(surfaces, corners.tolist(), strict=True):
                near, own = around[y : y + side, x : x + side], fixed[y : y + block, x : x + block]
                surface += cv2.matchTemplate(near, own, cv2.TM_CCORR)
        # No one block may carry a fit, nor a blank one count. By chance, their sum deviates by 1.
        power = (surfaces**2).mean((1, 2), keepdims=True)
        surfaces /= np.sqrt(power + 0.3 * power.mean() + 1e-6)
        surfaces /= np.sqrt((surfaces**2).mean((1, 2)).sum()) + 1e-3
        # One above another, so that a single remap reads them all.
        self._sheet = np.concatenate(np.pad(surfaces, [(0, 0), (_RIM, _RIM), (_RIM, _RIM)]))
        self._origins = np.full(self.centres.shape, reach + _RIM, np.float32)
        self._origins[:, 1] += np.arange(len(self.centres)) * (shifts + 2 * _RIM)

    def _to_visible(self, points: np.ndarray) -> np.ndarray:
        return self.transform.to_visible(projected(points, self.to_ir))

    def _inside(self, padded: tuple[int, int]) -> np.ndarray:
        """1 where the visible frame reaches."""
        whole = np.ones((64, 64), np.uint8)
        to_whole = scaling(self.transform.visible_size, (64, 64))
        return lens.resampled(
            whole,
            lambda points: projected(self._to_visible(points - self.reach), to_whole),
            padded,
            cv2.INTER_NEAREST,
            cv2.BORDER_CONSTANT,
        )[..., None]

    def _each(self, drifts: np.ndarray, method: int = cv2.INTER_CUBIC) -> np.ndarray:
        """Each block's agreement with each of N drifts."""
        at = drifts.astype(np.float32, order="C")
        np.clip(at, -self.reach - 1, self.reach + 1, out=at)
        at += self._origins
        return cv2.remap(self._sheet, at.reshape(-1, *self.centres.shape), None, method)

    def support(self, drift: np.ndarray) -> float:
        """The blocks' summed agreement, in deviations of what chance gives."""
        return float(self._each(drift).sum())

    def prominence(self, drift: np.ndarray) -> float:
        """The support, against that of the same drift shifted. Long lines give little."""
        shifts = square_grid(self.reach)
        others = self._each(drift + shifts[np.abs(shifts).max(1) > 2, None], cv2.INTER_LINEAR)
        chance = max((others**2).mean(0).sum(), (others.sum(1) ** 2).mean())
        return self.support(drift) / float(np.sqrt(chance) + 1e-3)

    def _motions(self, form: Form, radial: bool) -> np.ndarray:
        """Drifts for each parameter. A unit moves a corner by about the half diagonal."""
        ir_size = np.array(self.transform.ir_size)
        radius = np.linalg.norm(ir_size) / 2
        points = (projected(self.centres, self.to_ir) - (ir_size - 1) / 2) / radius
        return fitting.motions(points, form, radial) * radius * self.size / ir_size

    def search(self, scales: np.ndarray, rolls: np.ndarray, most_shift: int) -> np.ndarray:
        """The drift with the most support, among all those of these scales and rolls.

        Where a scene repeats, several are about as good. The nearest of them is taken.
        """
        grow, turn = self._motions(Form.SIMILAR, False)[2:]
        shifts = square_grid(most_shift)[:, None].astype(np.float32)
        warps = [np.float32(scale * grow + roll * turn) for scale in scales for roll in rolls]
        table = np.array([self._each(x + shifts, cv2.INTER_LINEAR).sum(1) for x in warps])
        table *= 1 - 0.015 * np.linalg.norm(shifts[:, 0], axis=1)
        warp, shift = np.unravel_index(table.argmax(), table.shape)
        return warps[warp] + shifts[shift]

    def climb(self, drift: np.ndarray, form: Form, radial: bool, step: float) -> np.ndarray:
        """The best drift near this one, from steps of so many pixels down to a fraction."""
        ways = self._motions(form, radial)
        # Made independent of each other, so that they can be tried singly.
        ways = np.linalg.qr(ways.reshape(len(ways), -1).T)[0].T.reshape(-1, *drift.shape)
        moves = np.concatenate([0 * ways[:1], ways, -ways]) * np.sqrt(len(drift))
        while step > 0.03:
            best = self._each(drift + step * moves).sum(1).argmax()
            drift, step = drift + step * moves[best], step if best else step / 2
        return drift

    def corrected(self, drift: np.ndarray, form: Form, radial: bool) -> Transform:
        """The transform that the correlation began from, moved by a drift of that form."""
        old = self.transform
        ir, seen_at = (projected(x, self.to_ir) for x in (self.centres, self.centres + drift))
        target = lens.straightened(seen_at, old.ir_size, old.distortion)
        distortion = (
            fitting.distortion_between(ir, target, old.ir_size, form) if radial else old.distortion
        )
        change = fitting.matrix_between(
            lens.straightened(ir, old.ir_size, distortion), target, form
        )
        matrix = old.matrix @ change
        return Transform(matrix / matrix[2, 2], old.ir_size, old.visible_size, distortion)
