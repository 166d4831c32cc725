"""Refines a warp between two frames, and says how far it can be trusted.

A change of focus is easily taken for motion: spots grow, silhouettes shrink, and light fades. So
each patch of the frame may change in all those ways, and votes only on the shift that is left.
Patches that disagree, or that show nothing but noise, leave the warp uncertain.

A warp has four terms: shift across and down, growth and roll. Each is in pixels, the last two as
they move a corner.
"""

from typing import NamedTuple

import cv2
import numpy as np

from common.geometry import about_centre

PATCHES = 8  # Along the longer side.
FLOOR = 0.05  # Pixels. No patch knows its shift better than this,
FLOOR_OF_BLUR = 0.02  # or than this share of the width of its features.
_DAMPING = np.eye(4)  # Holds a term of which nothing is known.
_STENCIL = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)], np.float32)[:, None, None]


class Fit(NamedTuple):
    matrix: np.ndarray  # 3 x 3, from the fixed image's pixels to the moving one's.
    information: np.ndarray  # The inverse of the covariance of its four terms.
    misfit: np.ndarray  # For each patch, the share of its contrast that is not explained.


def _steepest(image: np.ndarray, points: int) -> np.ndarray:
    """Patches x points x 2: the (x, y) of each patch's steepest pixels."""
    inner = np.array(image.shape) - 4
    counts = np.maximum(np.rint(inner / max(inner.max() / PATCHES, 16)), 1).astype(int)
    step = max(int((np.prod(inner / counts) / points / 5) ** 0.5), 1)
    sides = np.maximum(inner // counts // step, 1)
    top, left = 2 + (inner - (counts * sides - 1) * step) // 2
    height, width = counts * sides

    def at(down: int, across: int) -> np.ndarray:
        return image[top + down :: step, left + across :: step][:height, :width]

    steepness = np.square(at(0, 1) - at(0, -1)) + np.square(at(1, 0) - at(-1, 0))
    steepness = steepness.reshape(counts[0], sides[0], counts[1], sides[1]).swapaxes(1, 2)
    steepness = steepness.reshape(counts.prod(), -1)
    count = min(points, steepness.shape[1])
    rows, columns = np.divmod(np.sort(np.argpartition(-steepness, count - 1)[:, :count]), sides[1])
    patch_rows, patch_columns = np.divmod(np.arange(len(rows))[:, None], counts[1])
    x = left + step * (patch_columns * sides[1] + columns)
    return np.dstack([x, top + step * (patch_rows * sides[0] + rows)]).astype(np.float32)


def _look(image: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Patches x 4 x points: value, slope across, slope down and Laplacian, from a stencil."""
    found = cv2.remap(image, at.reshape(-1, *at.shape[2:]), None, cv2.INTER_LINEAR)
    own, right, left, below, above = found.reshape(at.shape[:3])
    curve = right + left + below + above - 4 * own
    return np.stack([own, (right - left) / 2, (below - above) / 2, curve], 1)


def _products(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ((rows * weights[:, None]) @ rows.mT).astype(float)


def _positive_part(matrices: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * values.clip(0)[:, None]) @ vectors.mT


class Patches:
    """An image's steepest points, against which any other image can be fitted."""

    def __init__(self, image: np.ndarray, points: int) -> None:
        """Each patch is compared at so many `points`."""
        self.points = _steepest(image, points)
        self.stencil = self.points + _STENCIL
        self.look = _look(image, self.stencil)
        self.last = np.array(image.shape[::-1]) - 1
        self.radius = float(np.hypot(*self.last)) / 2
        energy = np.square(self.look[:, 1:3]).sum(1) + 1e-20
        # Dust on the sensor is sharp and never moves, but it is too small to fill a patch.
        fullness = np.sort(energy)[:, int(0.4 * energy.shape[1])]
        self.say = np.minimum(fullness / (np.sort(fullness)[-3:].mean() / 8), 1)
        self.contrast = self.look[:, 0].var(1) * self.say + 1e-20
        # How each term moves each patch, at the place where its detail lies.
        centres = (self.points * energy[..., None]).sum(1) / energy.sum(1)[:, None]
        x, y = ((centres - self.last / 2) / self.radius).T
        self.moves = np.stack([[x**0, 0 * x, x, -y], [0 * x, x**0, y, x]]).transpose(2, 0, 1)
        slopes = self.look[:, 1:3] * self.say[:, None, None]
        least, most = np.linalg.eigvalsh((slopes @ slopes.mT).sum(0))
        self.is_lined = bool(least < most / 10)  # Nearly all its edges run one way.
        # Where the detail lies, and how far from there. Faint patches are noise.
        mass = energy.sum(1) * self.say
        mass *= mass > mass.max() / 10
        self.middle = np.average(centres, 0, mass)
        self.extent = float(np.sqrt(np.cov(centres.T, aweights=mass, ddof=0).trace()))

    def _votes(self, image: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each patch's shift, its information, and its misfit."""
        at = cv2.transform(self.stencil.reshape(1, -1, 2), matrix[:2]).reshape(self.stencil.shape)
        x, y = at[0, ..., 0], at[0, ..., 1]
        inside = (np.minimum(x, y) >= 1.5) & (x <= self.last[0] - 1.5) & (y <= self.last[1] - 1.5)
        weights, count = inside.astype(np.float32), np.maximum(inside.sum(1), 1)
        pair = np.stack([self.look, _look(image, at)])
        means = (pair[:, :, 0] * weights).sum(2) / count
        pair[:, :, 0] -= means[..., None].astype(np.float32)
        energies = np.einsum("ipcn,ipcn,pn->ipc", pair, pair, weights) + 1e-20
        slopes = energies[..., 1] + energies[..., 2]
        pair /= np.sqrt(slopes / np.float32(count))[..., None, None]
        both, change = (pair[0] + pair[1]) / 2, pair[1] - pair[0]
        edge = np.sqrt(np.square(both[:, 1]) + np.square(both[:, 2]))
        # What focus can do (offset, contrast, blur, the spread of light edges), the slopes, and
        # the change that they are to explain.
        terms = [np.ones_like(edge), both[:, 0], both[:, 3], edge, both[:, 1], both[:, 2]]
        rows = np.stack([*terms, change[:, 0]], 1)
        sums = _products(rows, weights) + 1e-3 * np.eye(7)
        left = sums[:, 4:, 4:] - sums[:, 4:, :4] @ np.linalg.solve(sums[:, :4, :4], sums[:, :4, 4:])
        normal, pull, error = left[:, :2, :2], left[:, :2, 2:], left[:, 2, 2]
        shifts = np.linalg.solve(normal, pull)
        noise = (error - (pull * shifts).sum((1, 2))).clip(1e-9) / count
        # Slopes that the two images do not share are noise, and say nothing of a shift.
        shared = _positive_part(normal - 0.4 * _products(change[:, 1:3], weights))
        # Neighbouring points are not independent: four count as one.
        information = shared @ np.linalg.solve(normal, shared) / (4 * noise[:, None, None])
        width = np.minimum(slopes / energies[..., 3], energies[..., 0] / slopes).max(0)
        width = np.sqrt(width * (energies[..., 0] / slopes).max(0))
        floor = (FLOOR**2 + FLOOR_OF_BLUR**2 * width)[:, None, None]
        information = np.linalg.solve(np.eye(2) + floor * information, information)
        is_seen = count > 0.4 * inside.shape[1]
        misfit = np.where(is_seen, error / (4 * sums[:, 1, 1]), np.nan)
        return shifts, information * (self.say * is_seen)[:, None, None], misfit

    def misfit(self, image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return self._votes(image, matrix)[2]

    def fit(
        self, image: np.ndarray, matrix: np.ndarray, rounds: int, enough: float, terms: int = 4
    ) -> Fit:
        """Gauss-Newton on the first `terms`, until a round moves less than `enough` pixels."""
        moves = self.moves * (np.arange(4) < terms)
        for _ in range(rounds):
            shifts, votes, misfit = self._votes(image, matrix)
            change, trust = np.zeros(4), np.ones(len(votes))
            strength = votes[:, 0, 0] + votes[:, 1, 1] + 1e-12
            normals, pulls = moves.mT @ votes @ moves, (moves.mT @ votes @ shifts)[..., 0]
            for _ in range(4):  # Patches that disagree with the rest are weighted down.
                information = (trust @ normals.reshape(-1, 16)).reshape(4, 4)
                change = cv2.solve(information + _DAMPING, (trust @ pulls)[:, None])[1].ravel()
                apart = shifts - moves @ change[:, None]
                surprise = (apart.mT @ votes @ apart).ravel()
                usual = max(np.exp(np.log(np.abs(surprise) + 0.1) @ strength / strength.sum()), 1)
                trust = 1 / (1 + surprise / (4 * usual))
            growth, roll = change[2:] / self.radius
            matrix = matrix @ np.linalg.inv(about_centre(growth, roll, change[:2], self.last / 2))
            if np.hypot(*change[:2]) + np.hypot(*change[2:]) < enough:
                break
        return Fit(matrix, information / usual, misfit)
