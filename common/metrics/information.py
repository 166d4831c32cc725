"""Metrics on histograms: EN, MI, Q_MI, Q_TE and Q_NCIE."""

import numpy as np

from common.metrics.planes import Plane, cached_on_plane

TSALLIS_ORDER = 0.43137


@cached_on_plane
def histogram(x: Plane) -> np.ndarray:
    return np.bincount(x.levels.ravel(), minlength=256) / x.levels.size


@cached_on_plane
def joint_histogram(x: Plane, y: Plane) -> np.ndarray:
    cells = (x.levels.astype(np.uint16) << 8) | y.levels
    return np.bincount(cells.ravel(), minlength=256**2).reshape(256, 256) / cells.size


def _bits(shares: np.ndarray) -> float:
    shares = shares[shares > 0]
    return 0.0 - np.sum(shares * np.log2(shares))


def _entropy(x: Plane) -> float:
    return _bits(histogram(x))


@cached_on_plane
def _information(x: Plane, y: Plane) -> float:
    return _entropy(x) + _entropy(y) - _bits(joint_histogram(x, y))


def entropy(a: Plane, b: Plane, fused: Plane) -> float:
    """EN: Roberts, van Aardt and Ahmed 2008."""
    return _entropy(fused)


def mutual_information(a: Plane, b: Plane, fused: Plane) -> float:
    """MI: Qu, Zhang and Yan 2002, in bits."""
    return _information(a, fused) + _information(b, fused)


def normalised_information(a: Plane, b: Plane, fused: Plane) -> float:
    """Q_MI: Hossny, Nahavandi and Creighton 2008."""
    f = fused.stretched
    return 2 * sum(
        _information(x, f) / (_entropy(x) + _entropy(f)) for x in (a.stretched, b.stretched)
    )


@cached_on_plane
def _tsallis(x: Plane, y: Plane) -> float:
    q = TSALLIS_ORDER
    # The marginals are crossed, as in the field's code: a level of x looks up y's histogram.
    total = histogram(y) ** (1 - q) @ joint_histogram(x, y) ** q @ histogram(x) ** (1 - q)
    return (1 - total) / (1 - q)


def tsallis_information(a: Plane, b: Plane, fused: Plane) -> float:
    """Q_TE: Cvejic, Canagarajah and Bull 2006, normalised as the field's code does."""
    a, b, fused = a.stretched, b.stretched, fused.stretched
    scale = _entropy(a) ** TSALLIS_ORDER + _entropy(b) ** TSALLIS_ORDER + _tsallis(a, b)
    return (_tsallis(a, fused) + _tsallis(b, fused)) / scale


def nonlinear_correlation(a: Plane, b: Plane, fused: Plane) -> float:
    """Q_NCIE: Wang, Shen and Jin 2008, on grey levels rather than ranks."""
    a, b, fused = a.stretched, b.stretched, fused.stretched
    ab, af, bf = (_information(x, y) / 8 for x, y in ((a, b), (a, fused), (b, fused)))
    eigenvalues = np.linalg.eigvalsh([[1, ab, af], [ab, 1, bf], [af, bf, 1]])
    return 1 - _bits(eigenvalues / 3) / 8
