"""Working planes that are kept from one frame to the next.

The C library hands large blocks back to the system as soon as they are freed. Mapping them in again
for each frame takes longer than the arithmetic on them.
"""

import threading

import numpy as np
from numpy.typing import DTypeLike


class Buffers(threading.local):
    """Planes by name, a set for each thread. Each is good until its name is used again."""

    def __init__(self) -> None:
        self.blocks: dict[str, np.ndarray] = {}

    def __call__(self, name: str, like: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
        height, width = like.shape[:2]
        block = self.blocks.get(name)
        if block is None or block.size < height * width or block.dtype != dtype:
            block = self.blocks[name] = np.empty(height * width, dtype)
        return block[: height * width].reshape(height, width)


# One set for all the steps of fusing, so that a plane which one is done with serves the next.
FUSING = Buffers()
