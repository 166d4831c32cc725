"""What a `Fuser` needs of an infrared model. `paper.inference` and `plus.inference` provide it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from common.models.runtime import ExportedModel
from common.tiles import Tiling
from mjgan.smoothing import Smoother


class GreyPair(NamedTuple):
    """Two frames on the same pixels."""

    ir: np.ndarray  # On the full scale of its type.
    visible: np.ndarray
    white: float  # The visible frame's.
    masks: tuple[np.ndarray | None, np.ndarray | None]  # Not 0 where each has data.


class TileFusion(NamedTuple):
    """Fuses a pair piece by piece, so that colour is put back while each piece is in the cache."""

    tiling: Tiling
    plane: np.ndarray  # What `fuse` takes a piece of.
    # From that piece, and the visible frame's there, to the fused grey: both float32 in [0, 1].
    fuse: Callable[[np.ndarray, np.ndarray], np.ndarray]


class Model(Protocol):
    exported: ExportedModel
    pairs_at_once: int | None  # In a batch. None is one for each core.

    def prepare(self, pair: GreyPair, smoother: Smoother) -> TileFusion:
        """Does whatever needs the whole of the frames."""
