"""All that a `Fuser` remembers from one frame to the next."""

import numpy as np

from common.frame import Frame

_DRIFT = 0.002  # The most, as a share of its range, that a whole-image value moves between frames.


class Smoother:
    """Lets values that are measured over a whole frame change only slowly."""

    def __init__(self) -> None:
        self._held: dict[str, np.ndarray] = {}
        self._whites: dict[np.dtype, float] = {}

    def follow(self, name: str, value: np.ndarray, reach: float = 1.0) -> np.ndarray:
        """The value held under this name, moved a little towards the new one."""
        held = self._held.setdefault(name, value)
        self._held[name] = held + np.clip(value - held, -_DRIFT * reach, _DRIFT * reach)
        return self._held[name]

    def follow_range(self, span: tuple[float, float]) -> tuple[float, float]:
        """The thermal range. One that misses the last is of another scene, so all starts afresh."""
        low, high = self._held.get("range", span)
        if high <= low or span[0] > high or span[1] < low:
            self._held.clear()
        low, high = self.follow("range", np.array(span), high - low)
        return low, high

    def white(self, visible: Frame) -> float:
        """The highest so far: a camera does not lose bits when the scene turns dark."""
        dtype = visible.pixels.dtype
        self._whites[dtype] = max(self._whites.get(dtype, 0), visible.white)
        return self._whites[dtype]
