"""Brings images of any depth to the 8 bits that the metrics are defined on."""

from collections.abc import Iterable, Sequence

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.metrics.planes import rounded
from common.metrics.registry import EVERY


def _is_as_bright(first: Frame, second: Frame) -> bool:
    if first.pixels.dtype != second.pixels.dtype:
        return False
    own, other = (float(frame.sample().mean()) for frame in (first, second))
    return own / 2 <= other <= 2 * own


def _shows_the_same(first: Frame, second: Frame) -> bool:
    """True of two frames of a stack, and not of an infrared frame and a visible one."""
    a, b = (pixels.thumbnail(frame.pixels) for frame in (first, second))
    return _is_as_bright(first, second) and pixels.correlation(a, b) > 0.9


def _is_raw(source: Frame, other: Frame, is_first: bool) -> bool:
    """Whether the source holds counts or degrees, which fusing stretches before it uses them."""
    values = source.pixels
    if values.dtype == np.uint8 or values.ndim == 3:
        return False
    sample = source.sample()
    low, high = np.percentile(sample, (0.05, 99.95))
    # The second source should be the visible frame, which is never stretched. It is suspect only
    # if it lies as far above black as thermal data does.
    if not is_first and low < high - low:
        return False
    if values.dtype == np.uint16:
        is_picture = pixels.is_widened(sample)
    else:  # Shares of white; 8-bit levels; or levels that were resampled, as the other's were.
        is_whole = (sample == np.rint(sample)).all() and high <= 255
        other_is_levels = other.pixels.dtype.kind == "f" and other.white > 1
        is_picture = high < 1.5 or is_whole or (other_is_levels and high - low > 64 and high < 256)
    is_stretched = low < 0.05 * source.white and high > 0.9 * source.white
    return not (is_picture or is_stretched or _shows_the_same(source, other))


def _converted(frame: Frame, all_frames: Sequence[Frame]) -> np.ndarray:
    image = frame.pixels
    if image.dtype == np.uint8:
        return image
    if image.dtype == np.uint16:
        # One camera's frames share a white, though a dim one may not show how high it is.
        whites = (x.white for x in all_frames if _is_as_bright(frame, x))
        return pixels.to_depth(image, np.uint8, frame.stated_white or max(whites))
    if not -0.5 <= image.min() <= image.max() < 255.5:
        raise FusionError(f"{frame.name}: has values outside 0 to 255, or NaN")
    is_shares = image.max() < 1.5 or frame.white == 1
    return rounded(image.clip(max=1) * 255 if is_shares else image)


def eight_bit(frames: Sequence[Frame], names: Iterable[str] = ()) -> list[np.ndarray]:
    """The images of one comparison, of which the first two are the sources.

    `names` are its metrics. With no infrared one among them, sources of one type are a stack's
    frames, which fusing takes as they are.
    """
    kinds = {(frame.pixels.dtype, frame.pixels.ndim) for frame in frames[:2]}
    is_stack = len(kinds) == 1 and not any(EVERY[name].is_for_infrared for name in names)
    for source, other in () if is_stack else (frames[:2], frames[1::-1]):
        if _is_raw(source, other, source is frames[0]):
            raise FusionError(
                f"{source.name}: holds counts or degrees, not the picture that was fused; "
                "score its 8-bit picture, or use mjgan-fuse --report"
            )
    return [_converted(frame, frames) for frame in frames]
