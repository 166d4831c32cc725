"""FMI: feature mutual information (Haghighat and Razian 2014), on maps of thinned edges.

A 3 x 3 patch of such a map is one of 512, so each pair of patches that occurs is scored once.
"""

import cv2
import numpy as np

from common.metrics.filters import valid
from common.metrics.planes import Plane, cached_on_plane

_BITS = 2 ** np.arange(9)  # A patch is read column by column.
_FULL = 511


@cached_on_plane
def _patches(x: Plane) -> np.ndarray:
    """Each patch's code. One with no edge counts as one that is all edge."""
    across, down = (
        np.square(cv2.Sobel(x.levels, cv2.CV_32F, n, 1 - n, borderType=cv2.BORDER_REPLICATE))
        for n in (1, 0)
    )
    s = across + down  # Whole numbers that float32 holds exactly.
    around = np.pad(s, 1, constant_values=-1)
    is_peak = (across >= down) & (s >= around[1:-1, :-2]) & (s > around[1:-1, 2:])
    is_peak |= (down >= across) & (s >= around[:-2, 1:-1]) & (s > around[2:, 1:-1])
    edges = is_peak & (s > np.floor(4 * s.mean(dtype=np.float64)))
    weights = _BITS.reshape(3, 3).T.astype(np.float32)
    codes = valid(cv2.filter2D(edges.view(np.uint8), cv2.CV_16S, weights), 3)
    return np.where(codes, codes, _FULL).astype(np.int32)


def _entropy(shares: np.ndarray) -> np.ndarray:
    """Of each row. The joint shares can be negative."""
    shares = shares.reshape(len(shares), -1)
    return -np.sum(shares * np.log2(np.where(shares, np.abs(shares), 1)), 1)


def _spread(shares: np.ndarray) -> np.ndarray:
    places = np.arange(9)
    return np.sqrt(np.sum(shares * (places - (shares @ places)[:, None]) ** 2, 1))


def _information(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For patches that differ. Their joint shares lie between independence and a Frechet bound."""
    x, y = ((codes[:, None] & _BITS > 0).astype(int) for codes in (first, second))
    m, n = x.sum(1), y.sum(1)
    p, q = x / m[:, None], y / n[:, None]
    pearson = (9 * np.sum(x * y, 1) - m * n) / np.sqrt(np.maximum(m * (9 - m) * n * (9 - n), 1))
    below_p, below_q = (np.pad(z.cumsum(1), [(0, 0), (1, 0)]) for z in (p, q))
    below_p, below_q = below_p[:, :, None], below_q[:, None, :]
    bound = np.where(
        pearson[:, None, None] >= 0,
        np.minimum(below_p, below_q),
        np.maximum(below_p + below_q - 1, 0),
    )
    wanted = pearson * _spread(p) * _spread(q)
    most = np.sum(bound - below_p * below_q, (1, 2))
    k = np.divide(wanted, most, out=np.zeros_like(most), where=wanted != 0)[:, None, None]
    joint = k * np.diff(np.diff(bound, axis=1), axis=2) + (1 - k) * p[:, :, None] * q[:, None, :]
    apart = _entropy(p) + _entropy(q)
    return 2 - 2 * np.divide(_entropy(joint), apart, out=np.ones_like(apart), where=apart > 0)


def feature_information(a: Plane, b: Plane, fused: Plane) -> float:
    cells = (_patches(x).ravel() * 512 + _patches(fused).ravel() for x in (a, b))
    counts = np.add(*(np.bincount(x, minlength=512**2) for x in cells)).reshape(512, 512)
    first, second = np.nonzero(counts)
    scores = np.where(first == second, 1, _information(first, second))
    return float(np.average(scores, weights=counts[first, second]))
