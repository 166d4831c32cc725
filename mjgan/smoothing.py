"""All that is remembered from one frame of a clip to the next."""

import numpy as np

from common.frame import Frame

_DRIFT = 0.002  # The most, as a share of its range, that a whole-image value moves between frames.
_SETTLING = (
    5  # Frames that start afresh after a cut, since a shutter may be half open in the first.
)
_LONGEST_PAUSE = 60  # Frames. A view that stays blank for longer is the scene.
_ROWS = 32  # Of a frame, to compare it with the next by.


def _spread(values: np.ndarray) -> float:
    return float(np.ptp(np.percentile(values, (2, 98))))


def _is_blank(rows: np.ndarray) -> bool:
    """Whether pixels far apart are hardly less alike than neighbours, as on a closed shutter."""
    return rows.shape[1] > 1 and bool(_spread(rows) <= 5 * np.abs(np.diff(rows)).mean())


class Smoother:
    """Lets values that are measured over a whole frame change only slowly, within one scene."""

    def __init__(self) -> None:
        self._held: dict[str, np.ndarray] = {}
        self._whites: dict[np.dtype, float] = {}
        self._last: np.ndarray | None = None
        self._blank_frames = self._settling = 0

    def notice(self, ir: Frame) -> None:
        """Looks at each thermal frame first. All is held while the shutter is closed, and starts
        afresh when it opens or the scene is another. A hot object that enters is neither.
        """
        rows = ir.pixels[:: 1 + len(ir.pixels) // _ROWS].astype(np.float32)
        last, self._last = self._last, rows
        if last is None:
            return
        is_blank = _is_blank(rows)
        self._blank_frames = self._blank_frames + 1 if is_blank else 0
        if self._is_paused:
            return
        has_opened = not is_blank and _is_blank(last)
        if has_opened or last.shape != rows.shape or self._is_cut(last, rows):
            self._settling = _SETTLING
        if self._settling:
            self._held.clear()
            self._settling -= 1

    @property
    def _is_paused(self) -> bool:
        return 0 < self._blank_frames <= _LONGEST_PAUSE

    def _is_cut(self, last: np.ndarray, rows: np.ndarray) -> bool:
        change = (rows - last)[:, ::4]
        offset = np.median(change)
        rest = np.median(np.abs(change - offset))
        spreads = _spread(last[:, ::4]), _spread(rows[:, ::4])
        if rest > min(spreads) / 2:
            return True
        if "range" not in self._held:
            return False
        # A calibration moves every count alike, and the range must move with them.
        if abs(offset) > max(3 * rest, spreads[1] / 50):
            self._held["range"] = self._held["range"] + offset
        low, high = self._held["range"]
        return bool(np.mean((rows < low) | (rows > high)) > 0.6)

    def follow(self, name: str, value: np.ndarray, reach: float = 1.0) -> np.ndarray:
        """The value held under this name, moved a little towards the new one."""
        held, most = self._held.setdefault(name, value), 0 if self._is_paused else _DRIFT * reach
        self._held[name] = held + np.clip(value - held, -most, most)
        return self._held[name]

    def follow_range(self, span: tuple[float, float]) -> tuple[float, float]:
        """The thermal range."""
        low, high = self._held.get("range", span)
        if high <= low:
            self._held.clear()
        low, high = self.follow("range", np.array(span), high - low)
        return float(low), float(high)

    def white(self, visible: Frame) -> float:
        """The highest so far: a camera does not lose bits when the scene turns dark."""
        dtype = visible.pixels.dtype
        self._whites[dtype] = max(self._whites.get(dtype, 0), visible.white)
        return self._whites[dtype]
