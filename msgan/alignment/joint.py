"""Finds all the frames' warps at once, from links that overlap and are not equally sure.

With the image's centre as the origin of the complex plane, frame k shows the reference's point z
at a (z + c). Its pose is c and log a, the second scaled to the pixels that a corner moves. These
are the four terms of `patches`, and a link measures the difference between two frames' poses.
"""

from collections.abc import Callable, Mapping

import numpy as np

from common.geometry import Size, about_centre
from msgan.alignment.pairwise import BEYOND_DOUBT, Link

SHIFT, GROWTH, ROLL = [0, 1], [2], [3]
SIGNIFICANT = 4.0  # Deviations. A kind of motion that no link shows so clearly is taken as absent.
WORTH_IT = 5.0  # So is one for which deviations times the share of the misfit removed stay below.
_WEAK = 1e-4 * np.eye(4)  # Information that settles a term of which nothing else is known.


def _conjugate_gradients(
    times: Callable[[np.ndarray], np.ndarray], target: np.ndarray, roughly_undone: np.ndarray
) -> np.ndarray:
    """Solves times(x) = target without forming a matrix, which would grow as the count squared."""
    x, rest = np.zeros_like(target), target
    direction = roughly_undone @ rest
    first = size = np.vdot(rest, direction)
    for _ in range(500):
        if size <= 1e-10 * first:
            break
        moved = times(direction)
        length = size / np.vdot(direction, moved)
        x, rest = x + length * direction, rest - length * moved
        size, last = np.vdot(rest, roughly_undone @ rest), size
        direction = roughly_undone @ rest + size / last * direction
    return x


class Graph:
    """The links between `count` frames, each from an earlier frame to a later one."""

    def __init__(self, links: Mapping[tuple[int, int], Link], count: int, size: Size) -> None:
        self.count, self.centre = count, (np.array(size) - 1) / 2
        self.radius = np.hypot(*self.centre)
        self.starts, self.ends = np.array(list(links)).T
        matrices = np.array([x.matrix for x in links.values()])
        shifts = matrices[:, :2, :2] @ self.centre + matrices[:, :2, 2] - self.centre
        turns = self.radius * np.log(matrices[:, 0, 0] + 1j * matrices[:, 1, 0])
        self.measured = np.column_stack([shifts, turns.real, turns.imag])[..., None]
        self.information = np.array([x.information for x in links.values()])
        self.improvements = np.array([x.improvement for x in links.values()])

    def _explained(self, terms: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """For each link: its best values of just these terms, and the chi-square they remove."""
        pull = (self.information @ self.measured)[:, terms]
        values = np.linalg.solve((self.information + _WEAK)[:, terms][:, :, terms], pull)
        return values[..., 0], (values * pull).sum((1, 2))

    def usual_steps(self, kinds: list[list[int]]) -> np.ndarray:
        """How much each term changes from frame to frame: 0 unless some link clearly shows it."""
        steps, free = np.zeros(4), [term for kind in kinds for term in kind]
        for kind in kinds:
            values, removed = self._explained(free)
            others = [term for term in free if term not in kind]
            evidence = np.sqrt((removed - self._explained(others)[1]).clip(0))
            is_clear = evidence > SIGNIFICANT
            helps = (self.improvements > BEYOND_DOUBT) | (self.improvements * evidence > WORTH_IT)
            if (is_clear & helps).any():
                own = values[:, [free.index(term) for term in kind]]
                per_frame = own / (self.ends - self.starts)[:, None]
                steps[kind] = max(np.sqrt(np.square(per_frame[is_clear]).mean()), 1e-3)
            else:
                free = others
        return steps

    def _spread(self, forces: np.ndarray) -> np.ndarray:
        """For each step from a frame to the next, the sum over the links that span it."""
        changes = np.zeros((self.count, *forces.shape[1:]))
        np.add.at(changes, self.starts, forces)
        np.subtract.at(changes, self.ends, forces)
        return changes.cumsum(0)[:-1]

    def _across(self, steps: np.ndarray) -> np.ndarray:
        poses = np.concatenate([0 * steps[:1], steps]).cumsum(0)
        return poses[self.ends] - poses[self.starts]

    def _steps(self, measured: np.ndarray, weights: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """Least squares, with each step drawn towards its neighbours and, weakly, towards 0."""
        scale = usual[:, None]  # In these units the prior is the same for every term.
        scaled, small = scale * weights * usual, 0.05

        def times(x: np.ndarray) -> np.ndarray:
            bend = np.diff(np.concatenate([x[:1], x, x[-1:]]), 2, 0)
            return self._spread(scaled @ self._across(x)) + small * x - bend / 2

        diagonal = self._spread(scaled) + (1 + small) * np.eye(4)
        target = scale * self._spread(weights @ measured)
        return scale * _conjugate_gradients(times, target, np.linalg.inv(diagonal))

    def solve(self, reference: int, usual: np.ndarray) -> list[np.ndarray]:
        """For each frame, the 3 x 3 warp from the reference's pixels to its own."""
        trust, factors = np.ones((len(self.starts), 1, 1)), np.ones(self.count, complex)
        for _ in range(5):
            measured = self.measured.copy()
            shifts = (measured[:, 0, 0] + 1j * measured[:, 1, 0]) / factors[self.ends]
            measured[:, 0, 0], measured[:, 1, 0] = shifts.real, shifts.imag
            steps = self._steps(measured, trust * self.information, usual)
            apart = (self._across(steps) - measured) * (usual > 0)[:, None]
            trust = 1 / (1 + apart.mT @ self.information @ apart / SIGNIFICANT**2)
            poses = np.concatenate([0 * steps[:1], steps]).cumsum(0)[..., 0]
            poses -= poses[reference]
            factors = np.exp((poses[:, 2] + 1j * poses[:, 3]) / self.radius)
        shifts = factors * (poses[:, 0] + 1j * poses[:, 1])
        return [
            about_centre(a.real - 1, a.imag, np.array([shift.real, shift.imag]), self.centre)
            for a, shift in zip(factors, shifts, strict=True)
        ]
