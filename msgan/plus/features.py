"""What the focus `plus` network sees of a frame: its wavelet energies, beside its stack's."""

from typing import NamedTuple

import cv2
import numpy as np

from common import pixels
from common.geometry import Size

CELL = 4  # The network works on cells of this many pixels each way.
MULTIPLE = 32  # A frame's sides are multiples of this.
FINE_PLANES, BROAD_PLANES = 2, 21
SOFT_SIDE = 2048  # Larger frames are softer: from this size up, the coarse score counts in full.
_STRIP = 64  # Rows measured at a time, which stay in the processor's cache.
_MEAN = 400.0  # Every stack is brought to this mean, whatever its depth, offset or exposure.


class Measures(NamedTuple):
    """A frame's detail, in proportion to its values."""

    fine: np.ndarray  # H/2 x W/2: the two finest bands together.
    broad: np.ndarray  # 6 x H/4 x W/4: three bands, slope at two scales, and last, brightness.


def brightness(frame: np.ndarray) -> np.ndarray:
    """Grey with equal weights, so that a blue subject shows as much detail as a green one."""
    return frame if frame.ndim == 2 else cv2.transform(frame, np.full((1, 3), 1 / 3))


def coarse_share(size: Size) -> float:
    """The weight of a second score, taken at a quarter of the size.

    There soft detail looks sharp and noise is gone. That tells a smooth surface in focus from one
    blurred to nothing, which the full size cannot.
    """
    return min(max(size) / SOFT_SIDE, 1)


def band(plane: np.ndarray, size: int = 3) -> np.ndarray:
    """The size of what a B-spline filter takes out."""
    smooth = cv2.GaussianBlur(plane, (size, size), 0)
    return cv2.absdiff(plane, smooth, smooth)


def slope(plane: np.ndarray) -> np.ndarray:
    across = cv2.Sobel(plane, -1, 1, 0, ksize=1, scale=0.5)
    down = cv2.Sobel(plane, -1, 0, 1, ksize=1, scale=0.5)
    across *= across
    across += np.square(down, out=down)
    return np.sqrt(across, out=across)


def halved(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, pixels.size(plane[::2, ::2]), interpolation=cv2.INTER_AREA)


def measure(grey: np.ndarray, gain: float = 1.0) -> Measures:
    """Of a frame times `gain`, mirrored out to a multiple of MULTIPLE."""
    grey = pixels.padded(grey, MULTIPLE)
    fine = np.empty(grey[::2, ::2].shape, np.float32)
    broad = np.empty((6, *grey[::CELL, ::CELL].shape), np.float32)
    for top in range(0, len(grey), _STRIP):
        above = min(top, CELL)
        full = pixels.rescale(grey[top - above : top + _STRIP + CELL], gain, np.float32)
        half = halved(full)
        kept = np.s_[above // 2 : (above + _STRIP) // 2]
        planes = halved(band(full))[kept], band(half)[kept], slope(half)[kept], half[kept]
        cv2.scaleAdd(planes[1], 0.5, planes[0], fine[top // 2 : (top + _STRIP) // 2])
        for index, plane in zip((0, 1, 2, 5), planes, strict=True):
            broad[index, top // CELL : (top + _STRIP) // CELL] = halved(plane)
    broad[3], broad[4] = band(broad[5], 5), slope(broad[5])
    return Measures(fine, broad)


class Totals:
    """Sums and maxima over a stack's frames, which are the same in any order."""

    def __init__(self, like: Measures) -> None:
        self.fine, self.broad = np.zeros_like(like.fine), np.zeros_like(like.broad)
        self.most = np.full_like(like.broad, -np.inf)
        self.squares = np.zeros(like.broad.shape[1:])  # Of brightness; an offset needs doubles.
        self.sums, self.count = np.zeros_like(self.squares), 0

    def add(self, own: Measures, times: int = 1) -> None:
        for total, planes in zip((self.fine, self.broad), own, strict=True):
            total += planes if times == 1 else times * planes
        np.maximum(self.most, own.broad, out=self.most)
        light = own.broad[-1].astype(float)
        self.sums += times * light
        self.squares += times * light * light
        self.count += times

    def levels(self) -> tuple[float, float]:
        """The stack's black, and the mean of its brightest view."""
        return float(self.sums.min() / self.count), float(self.most[-1].mean())


def _log(planes: np.ndarray, gain: float, out: np.ndarray | None = None) -> np.ndarray:
    out = np.multiply(planes, np.float32(gain), out=out)
    out += 1
    return np.log(out, out=out)


class Context:
    """What a whole stack holds in each cell. One gain serves all its frames."""

    def __init__(self, totals: Totals, black: float, level: float) -> None:
        self.black, count = black, totals.count
        self.gain = gain = _MEAN / max(level - black, 1e-4 * abs(level), 1e-12)
        mean = totals.sums / count
        spread = np.sqrt(np.maximum(totals.squares / count - mean**2, 0)).astype(np.float32)
        self.mean, self.brightest = mean.astype(np.float32), totals.most[-1].copy()
        self.fine = _log(totals.fine, gain / count)
        self.usual, self.most = _log(totals.broad[:5], gain / count), _log(totals.most[:5], gain)
        self.shared = np.stack([self._light(self.mean), _log(spread, gain / 2) / 2 - 1])
        # Near 0 where every frame holds the same light, and near 1 for optical sections.
        top = float(self.brightest.mean())
        self.unevenness = (top - float(mean.mean())) / max(top - black, 1 / gain)
        # About as far as any frame's pixels lie from the mean.
        reach = 2 * (totals.most[0] + totals.most[1]) + totals.most[2] + spread + 12 / gain
        self.reach = cv2.blur(cv2.dilate(reach, np.ones((3, 3))), (3, 3))

    def _light(self, plane: np.ndarray) -> np.ndarray:
        return _log(np.maximum(plane - self.black, 0), self.gain / 16) / 2 - 1

    def dimness(self, own: Measures) -> np.ndarray:
        """From 0 where a frame is the stack's brightest, to 1 where it alone is black."""
        above = np.maximum(self.brightest - self.black, 0) + _MEAN / 4 / self.gain
        return np.square(np.minimum((self.brightest - own.broad[-1]) / above, 1))

    def inputs(self, own: Measures, at: tuple[slice, slice] = np.s_[:, :]) -> list[np.ndarray]:
        """The network's two inputs, channels first, for the cells `at`."""
        twice = tuple(slice(x.start and 2 * x.start, x.stop and 2 * x.stop) for x in at)
        light, bands = own.broad[-1][at], np.s_[:5, at[0], at[1]]
        fine = np.empty((FINE_PLANES, *own.fine[twice].shape), np.float32)
        np.subtract(_log(own.fine[twice], self.gain, fine[0]), self.fine[twice], out=fine[1])
        broad = np.empty((BROAD_PLANES, *light.shape), np.float32)
        energies = _log(own.broad[bands], self.gain, broad[:5])
        np.subtract(energies, self.most[bands], out=broad[5:10])
        np.subtract(energies, self.usual[bands], out=broad[10:15])
        for plane in (fine[0], *energies):
            pixels.rescale(plane, 0.5, np.float32, -1, plane)
        broad[15] = self._light(light)
        broad[16] = 2 * (light - self.mean[at]) / self.reach[at]
        broad[17] = _log(np.maximum(self.brightest[at] - light, 0), self.gain / 4) / 2
        broad[18:20], broad[20] = self.shared[:, at[0], at[1]], 4 * self.unevenness - 1
        return [fine, broad]
