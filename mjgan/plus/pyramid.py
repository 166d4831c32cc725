"""The arithmetic around the infrared `plus` network: split into bands, describe, blend.

Both sources become Laplacian pyramids. The network sees only their energies, at a quarter of the
size, and says how to mix each band. Training and fusing both run this code.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from common import pixels
from common.buffers import Buffers

LEVELS = 4
MULTIPLE = 2**LEVELS  # Sides are multiples of this.
FEATURES = 3 * LEVELS + 4
MAPS = 3 * (LEVELS + 1)
_FLOOR = (0.5 / 255) ** 2  # Energy that rounding to 8 bits could explain.


class Analysis(NamedTuple):
    bands: list[
        np.ndarray
    ]  # Infrared, visible and the former's lead at each level; then the bases.
    features: np.ndarray  # FEATURES x H/4 x W/4.


class Arithmetic(Protocol):
    """What `blend` needs beyond the operators, on arrays or on tensors."""

    def resize(self, plane: Any, like: Any, name: str) -> Any: ...
    def add_product(self, total: Any, weight: Any, band: Any) -> Any: ...
    def clip(self, share: Any) -> Any: ...


class ArrayOps(NamedTuple):
    buffers: Buffers

    def resize(self, plane: np.ndarray, like: np.ndarray, name: str) -> np.ndarray:
        if plane.shape == like.shape:
            return plane
        return cv2.resize(plane, pixels.size(like), self.buffers(name, like))

    def add_product(self, total: np.ndarray, weight: np.ndarray, band: np.ndarray) -> np.ndarray:
        return cv2.accumulateProduct(weight, band, total)

    def clip(self, share: np.ndarray) -> np.ndarray:
        return np.clip(share, 0, 1, out=share)


def _smooth(plane: np.ndarray, out: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(plane, (3, 3), 0, out, 0, cv2.BORDER_REPLICATE)


def _split(image: np.ndarray, name: str, buffers: Buffers) -> tuple[np.ndarray, np.ndarray]:
    """The image at half its size, and the detail that this loses."""
    work, half = buffers(name, image), buffers(f"{name} halved", image[::2, ::2])
    cv2.resize(_smooth(image, work), pixels.size(half), half)
    return half, np.subtract(image, cv2.resize(half, pixels.size(image), work), out=work)


def _local_product(a: np.ndarray, b: np.ndarray, out: np.ndarray, buffers: Buffers) -> np.ndarray:
    product = np.multiply(a, b, out=buffers("product", a))
    return (
        _smooth(product, out)
        if out.shape == a.shape
        else cv2.resize(product, pixels.size(out), out)
    )


def context(
    ir: np.ndarray,
    visible: np.ndarray,
    whites: Sequence[float] = (1, 1),
    masks: Sequence[np.ndarray | None] = (None, None),
) -> np.ndarray:
    """Each source's mean and deviation: all that the network knows of the whole image."""
    each = zip((ir, visible), masks, strict=True)
    moments = np.reshape([cv2.meanStdDev(source, mask=mask) for source, mask in each], (2, 2))
    return (moments / np.reshape(whites, (2, 1))).astype(np.float32).ravel()


def analyse(ir: np.ndarray, visible: np.ndarray, whole: np.ndarray, buffers: Buffers) -> Analysis:
    """Takes float32 sources in [0, 1], and the `context` of the image that they are part of."""
    half, quarter = ir[::2, ::2], ir[::4, ::4]
    features = buffers("features", np.broadcast_to(0, (FEATURES, quarter.size))).reshape(
        -1, *quarter.shape
    )
    bands = []
    for level in range(LEVELS):
        ir, a = _split(ir, f"ir {level}", buffers)
        visible, b = _split(visible, f"visible {level}", buffers)
        if level == 1:
            features[-4:] = ir, visible, ir, visible
        like = a if level else half  # For speed, the finest band is weighed at half its size.
        lead, total, agreement = (
            _local_product(x, y, buffers(name, like), buffers)
            for name, x, y in ((f"lead {level}", a, a), ("total", b, b), ("agreement", a, b))
        )
        lead += _FLOOR
        total += _FLOOR
        own = features[3 * level : 3 * level + 3]
        for plane, out in zip((lead, total, agreement), own, strict=True):
            cv2.resize(plane, pixels.size(out), out)
        own[2] *= 2 / (own[0] + own[1])
        np.log(own[:2], out=own[:2])
        total += lead
        bands += [a, b, np.divide(lead, total, out=lead)]
    gains = [1 / 3, 1 / 3, 1] * LEVELS + [4] * 4
    features *= np.array(gains, np.float32)[:, None, None]
    features += np.array([3, 3, 0] * LEVELS + [-2, -2, *(-4 * whole[::2])], np.float32)[
        :, None, None
    ]
    return Analysis([*bands, ir - whole[0], visible - whole[2]], features)


def blend(bands: Sequence[Any], maps: Sequence[Any], ops: Arithmetic) -> Any:
    """The fused image.

    Each band is a gain times a mix of the sources' bands. The infrared share of the mix rises
    with its lead in local energy, along a line that the network sets.
    """
    ir, visible = bands[-2:]
    *weights, fused = (ops.resize(x, ir, f"map {n}") for n, x in enumerate(maps[-3:]))
    fused = fused + weights[0] * ir + weights[1] * visible
    for level in reversed(range(LEVELS)):
        ir, visible, lead = bands[3 * level : 3 * level + 3]
        own = enumerate(maps[3 * level : 3 * level + 3])
        start, slope, gain = (ops.resize(x, lead, f"map {n}") for n, x in own)
        of_ir = ops.clip(ops.add_product(start, slope, lead)) * gain
        fused = ops.resize(fused, ir, f"fused {level}")
        for weight, band in ((of_ir, ir), (gain - of_ir, visible)):
            fused = ops.add_product(fused, ops.resize(weight, band, "product"), band)
    return fused
