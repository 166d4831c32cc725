"""The first pass over a stack, which reduces each frame to the little that planning needs."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.frame import Frame, Profile
from msgan.spool import Spool

WORKING_SIDE = 1600  # Frames are halved until they are no larger.
MIN_SIDE = 24  # No image is halved to less than this.
CELLS = 32  # Across and down, in a sketch's maps.
_SCALES = 4  # Of detail, each twice as coarse as the last.
_CLIPPED = 0.95  # Of white.


class Sketch(NamedTuple):
    """What is remembered of a frame: some 20 kB, whatever its size. Values are the frame's own."""

    name: str
    size: tuple[int, int]
    dtype: np.dtype
    white: float
    profile: Profile
    has_colour: bool
    thumbnail: np.ndarray  # Grey, CELLS x CELLS.
    # Half that size: RGB, which is NaN where the frame clips or has no data, and grey's deviation.
    colours: np.ndarray
    detail: np.ndarray  # The root mean square of the two finest bands, in each cell.
    prominence: float  # The strongest detail at any scale, in deviations of the frame's noise.
    # For alignment, at the working size:
    grey: Callable[[], np.ndarray] | None
    valid: Callable[[], np.ndarray] | None  # As in `Frame`.

    def scaled(self, factor: float) -> Sketch:
        maps = {name: getattr(self, name) * factor for name in ("thumbnail", "colours", "detail")}
        return self if factor == 1 else self._replace(**maps)


def halve(image: np.ndarray) -> np.ndarray:
    height, width = (side // 2 for side in image.shape[:2])
    return cv2.resize(
        image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
    )


def can_halve(image: np.ndarray) -> bool:
    return min(image.shape[:2]) >= 2 * MIN_SIDE


def working_size(size: tuple[int, int]) -> tuple[tuple[int, int], int]:
    """The size at which a frame is surveyed, and the frame's pixels to each of those."""
    zoom = 1
    while max(size) // zoom > WORKING_SIDE and min(size) // zoom >= 2 * MIN_SIDE:
        zoom *= 2
    return (size[0] // zoom, size[1] // zoom), zoom


def shrunk_mask(valid: np.ndarray, image: np.ndarray) -> np.ndarray:
    return pixels.resized(valid * np.uint8(255), pixels.size(image)) == 255


def _cells(image: np.ndarray, count: int = CELLS) -> np.ndarray:
    while min(image.shape[:2]) >= 8 * count:  # Far faster than one step by an odd factor.
        image = halve(image)
    values = image.astype(np.float32, copy=False)
    return cv2.resize(values, (count, count), interpolation=cv2.INTER_AREA)


def _band(level: np.ndarray) -> np.ndarray:
    return cv2.Laplacian(cv2.GaussianBlur(level, (3, 3), 0), -1)


def _detail(level: np.ndarray) -> tuple[np.ndarray, float]:
    """A sketch's `detail` and `prominence`."""
    maps, peaks, noises = [], [], []
    for scale in range(_SCALES):
        band = _band(level)
        # White noise halves with each halving, and whatever falls more slowly is the picture.
        peaks.append(cv2.norm(band, cv2.NORM_INF) * 2**scale)
        if scale < 2:
            maps.append(np.sqrt(_cells(np.square(band, out=band))))
            noises.append(float(np.median(maps[-1])) * 2**scale)
        if min(level.shape) < 16:
            break
        level = halve(level)
    return np.array([maps[0], maps[-1]]), max(peaks) / max(min(noises), 1e-30)


def sketch(frame: Frame, spool: Spool | None) -> Sketch:
    """What alignment alone needs is put in the `spool`, if there is one."""
    small, size = frame.pixels, pixels.size(frame.pixels)
    while pixels.size(small) != working_size(size)[0]:
        small = halve(small)
    grey = small if small.ndim == 2 else cv2.transform(small, np.full((1, 3), 1 / 3))
    values = grey.astype(np.float32)
    colours = pixels.rgb(_cells(small))
    thumbnail, has_colour = colours.mean(2), np.ptp(colours, axis=2).max() > colours.max() / 50
    if colours.max() < 1.1 * frame.white:  # Floats that go well beyond white do not clip there.
        colours[colours > _CLIPPED * frame.white] = np.nan
    if frame.valid is not None:
        colours[_cells(frame.valid * np.uint8(255)) < 254] = np.nan
    variance = halve(_cells(np.square(values))) - np.square(halve(thumbnail))
    return Sketch(
        frame.name,
        size,
        frame.pixels.dtype,
        frame.white,
        frame.profile,
        bool(has_colour),
        thumbnail,
        np.dstack([halve(colours), np.sqrt(variance.clip(0))]),
        *_detail(values),
        spool.put(grey) if spool else None,
        spool.put(shrunk_mask(frame.valid, grey)) if spool and frame.valid is not None else None,
    )
