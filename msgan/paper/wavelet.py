"""One level of the 2-D wavelet transform and its inverse, as Keras layers.

Both equal PyWavelets' `periodization` mode, which halves even sizes exactly. They are sums of
shifted slices, so they train and export like any other layer.
"""

import numpy as np
import pywt
from keras import layers, ops

from common.training.task import Tensor

Shape = tuple[int | None, ...]


def _shift(x: Tensor, by: int, axis: int) -> Tensor:
    """x[k + by] along the height (1) or width (2), wrapping round."""
    if by == 0:
        return x
    parts = [x[:, by:], x[:, :by]] if axis == 1 else [x[:, :, by:], x[:, :, :by]]
    return ops.concatenate(parts, axis)


def _analyse(x: Tensor, taps: list[float], axis: int) -> Tensor:
    """Filters along an axis and keeps every other sample."""
    phases = (x[:, ::2], x[:, 1::2]) if axis == 1 else (x[:, :, ::2], x[:, :, 1::2])
    offsets = len(taps) // 2 - np.arange(len(taps))
    return sum(
        tap * _shift(phases[offset % 2], offset // 2, axis)
        for tap, offset in zip(taps, offsets.tolist(), strict=True)
    )


def _synthesise(low: Tensor, high: Tensor, wavelet: pywt.Wavelet, axis: int) -> Tensor:
    """Rebuilds the even and the odd samples along an axis, and interleaves them."""
    phases: list[Tensor] = [0, 0]
    for index, (low_tap, high_tap) in enumerate(zip(wavelet.rec_lo, wavelet.rec_hi, strict=True)):
        offset = index + 1 - wavelet.rec_len // 2
        phases[offset % 2] += _shift(low_tap * low + high_tap * high, -(offset // 2), axis)
    shape = list(ops.shape(low))
    shape[axis] *= 2
    return ops.reshape(ops.stack(phases, axis + 1), shape)


class Decompose(layers.Layer):
    """Image to approximation and horizontal, vertical and diagonal details, as `pywt.dwt2`."""

    def __init__(self, wavelet: str = "haar") -> None:
        super().__init__(dtype="float32")
        self.wavelet = pywt.Wavelet(wavelet)

    def call(self, x: Tensor) -> list[Tensor]:
        bank = self.wavelet.dec_lo, self.wavelet.dec_hi
        halves = [_analyse(x, taps, 2) for taps in bank]
        return [_analyse(half, taps, 1) for half in halves for taps in bank]

    def compute_output_shape(self, shape: Shape) -> list[Shape]:
        return [(shape[0], None, None, shape[3])] * 4


class Reconstruct(layers.Layer):
    """The inverse of `Decompose`."""

    def __init__(self, wavelet: str = "haar") -> None:
        super().__init__(dtype="float32")
        self.wavelet = pywt.Wavelet(wavelet)

    def call(self, bands: list[Tensor]) -> Tensor:
        low = _synthesise(bands[0], bands[1], self.wavelet, 1)
        high = _synthesise(bands[2], bands[3], self.wavelet, 1)
        return _synthesise(low, high, self.wavelet, 2)

    def compute_output_shape(self, shapes: list[Shape]) -> Shape:
        return (shapes[0][0], None, None, shapes[0][3])
