"""Conversions between arrays of pixels: H x W or H x W x 3 (RGB), of any depth."""

import cv2
import numpy as np
from numpy.typing import DTypeLike

from common.errors import FusionError

DEPTHS: dict[type, int] = {np.uint8: cv2.CV_8U, np.uint16: cv2.CV_16U, np.float32: cv2.CV_32F}
_SENSOR_WHITES = (255, 1023, 4095, 16383, 65535)  # 8, 10, 12, 14 and 16 bits.
_SAMPLES = 100_000


def as_image(image: np.ndarray, name: str) -> np.ndarray:
    """A caller's array as contiguous uint8, uint16 or float32, without alpha."""
    image = np.asarray(image)
    if image.ndim == 3 and image.shape[2] in (1, 3, 4):
        image = image[..., :3] if image.shape[2] >= 3 else image[..., 0]
    if image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise FusionError(f"{name}: shape {image.shape} is neither H x W nor H x W x 3")
    if image.dtype.kind not in "uif":
        raise FusionError(f"{name}: holds {image.dtype}, not numbers")
    return np.ascontiguousarray(
        image, image.dtype.type if image.dtype.type in DEPTHS else np.float32
    )


def size(image: np.ndarray) -> tuple[int, int]:
    """Width and height, in OpenCV's order."""
    return image.shape[1], image.shape[0]


def describe(image: np.ndarray) -> str:
    return "{} x {}".format(*size(image))


def check_size(image: np.ndarray, name: str, other: np.ndarray, other_name: str) -> None:
    if size(image) != size(other):
        raise FusionError(f"{name}: is {describe(image)}, but {other_name} is {describe(other)}")


def dtype_max(dtype: np.dtype) -> float:
    return float(np.iinfo(dtype).max) if dtype.kind == "u" else 1.0


def sample(image: np.ndarray) -> np.ndarray:
    """A view of every so many rows and columns, enough to take statistics from."""
    step = 1 + int((image.shape[0] * image.shape[1] / _SAMPLES) ** 0.5)
    return image[::step, ::step]


def is_widened(values: np.ndarray) -> bool:
    """Whether 16-bit values are 8-bit ones that were scaled up."""
    return not (values[:16] % 257).any() and not (values % 257).any()  # The first test is quick.


def white_level(image: np.ndarray) -> float:
    """The value of white in a finite image whose file does not state one.

    Cameras store 10 to 14 bits in 16, so white is that of the fewest bits that hold the values.
    Floats are such counts too, unless most of them are within 0 to 1: the rest are then highlights.
    """
    if image.dtype == np.uint8 or not image.size:
        return dtype_max(image.dtype)
    top, values = float(image.max()), sample(image)
    if image.dtype == np.uint16:
        if top and not top % 257 and is_widened(values):
            return 65535.0
        return float(next(level for level in _SENSOR_WHITES if top <= level))
    if top <= 1:
        return 1.0
    if (values != np.rint(values)).any():
        if np.median(values[values != 0]) <= 1 and np.percentile(values, 1) > -0.1:
            return 1.0
        if top < 32:  # Too low for a count.
            return top
    # Resampling and flat-fielding can leave a count a little above its sensor's white.
    return float(next((level for level in _SENSOR_WHITES if top <= 1.1 * level), top))


def rescale(
    image: np.ndarray,
    gain: float,
    dtype: DTypeLike,
    offset: float = 0.0,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """`image * gain + offset` in one pass, rounded and saturated if `dtype` holds integers."""
    depth = DEPTHS[np.dtype(dtype).type]
    flat = image.reshape(image.shape[0], -1)
    return cv2.addWeighted(flat, gain, flat, 0, offset, out, depth).reshape(image.shape)


def to_depth(image: np.ndarray, dtype: DTypeLike, white: float | None = None) -> np.ndarray:
    """The same picture on the full scale of another type; for floats, that is 0 to 1."""
    if image.dtype == dtype and white in (None, dtype_max(image.dtype)):
        return image
    return rescale(image, dtype_max(np.dtype(dtype)) / (white or white_level(image)), dtype)


def grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def rgb(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def convert_like(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The image with the other's depth and channels."""
    image = rgb(image) if other.ndim == 3 else grey(image)
    return (
        image
        if image.dtype == other.dtype
        else to_depth(image, other.dtype, dtype_max(image.dtype))
    )


def filled(image: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The image with its other pixels continued smoothly from the valid ones, so with no edge."""
    if valid.all() or not valid.any():
        return image if valid.all() else np.zeros_like(image)
    kept = valid[..., None] if image.ndim == 3 else valid
    half = size(valid[::2, ::2])
    sums, weights = (
        cv2.resize(x.astype(np.float32, copy=False), half, interpolation=cv2.INTER_AREA)
        for x in (np.where(kept, image, 0), valid)
    )
    means = (sums.T / np.maximum(weights.T, 1e-6)).T
    smooth = cv2.resize(filled(np.ascontiguousarray(means), weights > 1e-3), size(image))
    return np.where(kept, image, rescale(smooth, 1, image.dtype))


def padded(image: np.ndarray, multiple: int) -> np.ndarray:
    """Mirrored out, below and to the right, until each side is a multiple."""
    below, right = (-side % multiple for side in image.shape[:2])
    if not below and not right:
        return image
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REFLECT)


def resized(image: np.ndarray, new: tuple[int, int]) -> np.ndarray:
    """Averaged where it shrinks, and cubic where it grows."""
    if new == size(image):
        return image
    method = cv2.INTER_AREA if new < size(image) else cv2.INTER_CUBIC
    return cv2.resize(image, new, interpolation=method)


def resized_roughly(image: np.ndarray) -> np.ndarray:
    """As `sample`, but a contiguous copy, and made far faster."""
    return cv2.resize(image, size(sample(image)), interpolation=cv2.INTER_NEAREST)


def thumbnail(image: np.ndarray, side: int = 16) -> np.ndarray:
    """A tiny square of float32 grey, in the image's own values, for comparing pictures."""
    return cv2.resize(grey(image).astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of two thumbnails, from -1 to 1."""
    return cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED).item()


def shrink(image: np.ndarray, most_pixels: int) -> np.ndarray:
    """The image reduced to at most so many pixels; a smaller one is returned as it is."""
    scale = (most_pixels / (image.shape[0] * image.shape[1])) ** 0.5
    if scale >= 1:
        return image
    width, height = (max(int(side * scale), 1) for side in size(image))
    return resized(image, (width, height))


def stretch(image: np.ndarray) -> np.ndarray:
    """Float32 from 0 at the darkest pixel to 1 at the brightest; a flat image becomes mid-grey."""
    low, high = float(image.min()), float(image.max())
    if high - low < 1e-6:
        return np.full(image.shape, 0.5, np.float32)
    return rescale(image, 1 / (high - low), np.float32, -low / (high - low))


def signed(images: np.ndarray) -> np.ndarray:
    """8-bit values to the papers' range of [-1, 1]."""
    return images.astype(np.float32) / 127.5 - 1


def unsigned(images: np.ndarray) -> np.ndarray:
    return np.clip(np.rint((images + 1) * 127.5), 0, 255).astype(np.uint8)
