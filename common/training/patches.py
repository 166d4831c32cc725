"""Training patches, cut on the fly in an order that depends only on the seed and the step."""

import functools
from collections.abc import Sequence

import numpy as np

from common.errors import FusionError


@functools.lru_cache(maxsize=4)
def _shuffled(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, count]).permutation(count)


def draw(seed: int, step: int, batch_size: int, count: int) -> list[int]:
    """The step's items, out of `count` that are shuffled afresh for each epoch."""
    positions = range(step * batch_size, (step + 1) * batch_size)
    return [int(_shuffled(seed, at // count, count)[at % count]) for at in positions]


class Patches(Sequence[np.ndarray]):
    """Every square on a grid over some H x W x C images, as views."""

    def __init__(self, images: Sequence[np.ndarray], size: int = 84, stride: int = 12) -> None:
        self.images, self.size = images, size
        self.corners = [
            (index, top, left)
            for index, image in enumerate(images)
            for top in range(0, image.shape[0] - size + 1, stride)
            for left in range(0, image.shape[1] - size + 1, stride)
        ]
        if not self.corners:
            raise FusionError(f"--patch_size={size}: no training image is that large")

    def __len__(self) -> int:
        return len(self.corners)

    def __getitem__(self, at: int) -> np.ndarray:  # type: ignore[override]
        index, top, left = self.corners[at]
        return self.images[index][top : top + self.size, left : left + self.size]

    def batch(self, seed: int, step: int, batch_size: int) -> np.ndarray:
        return np.stack([self[at] for at in draw(seed, step, batch_size, len(self))])


def flip_and_turn(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One of the eight flips and quarter turns of a square patch."""
    return np.rot90(patch[:: rng.choice([-1, 1])], int(rng.integers(4)))


def window(image: np.ndarray, size: int, rng: np.random.Generator | None = None) -> np.ndarray:
    """A square from a random place, or from the centre; a small image is mirrored out first."""
    lacking = [(0, max(size - side, 0)) for side in image.shape[:2]]
    if any(after for _, after in lacking):
        image = np.pad(image, lacking + [(0, 0)] * (image.ndim - 2), mode="symmetric")
    spare = np.subtract(image.shape[:2], size)
    top, left = rng.integers(spare + 1) if rng else spare // 2
    return image[top : top + size, left : left + size]
