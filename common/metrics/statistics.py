"""Metrics on moments: SD, SF, AG, CC and SCD, the last two also in MJ-GAN's 8-bit forms.

A correlation between two planes is a sum over their joint histogram, which MI needs anyway.
"""

import cv2
import numpy as np

from common.metrics.information import histogram, joint_histogram
from common.metrics.planes import Plane, local_mean, rounded

LEVELS = np.arange(256.0)


def standard_deviation(a: Plane, b: Plane, fused: Plane) -> float:
    """SD: Rao 1997."""
    shares = histogram(fused)
    return np.sqrt(shares @ (LEVELS - shares @ LEVELS) ** 2)


def spatial_frequency(a: Plane, b: Plane, fused: Plane) -> float:
    """SF: Eskicioglu and Fisher 1995."""
    f = fused.levels
    neighbours = (f[:, 1:], f[:, :-1]), (f[1:], f[:-1])
    return np.sqrt(sum(cv2.norm(p, q, cv2.NORM_L2SQR) / p.size for p, q in neighbours))


def average_gradient(a: Plane, b: Plane, fused: Plane) -> float:
    """AG: Cui, Feng, Xu, Li and Chen 2015."""
    # Twice the gradient: central differences, and at the border twice the one-sided ones.
    f = np.pad(fused.levels.astype(np.int16), 1, "reflect", reflect_type="odd")

    def length(x: Plane) -> np.ndarray:
        across, down = x.values[1:-1, 2:] - x.values[1:-1, :-2], x.values[2:] - x.values[:-2]
        return np.sqrt(across * across + np.square(down[:, 1:-1]))

    return float(local_mean(length, 3, Plane(f))) / np.sqrt(8)


def correlation(a: Plane, b: Plane, fused: Plane) -> float:
    """CC: Deshmukh and Bhosale 2010."""

    def pearson(x: Plane) -> float:
        rows, columns = (LEVELS - histogram(plane) @ LEVELS for plane in (x, fused))
        spread = (histogram(x) @ rows**2) * (histogram(fused) @ columns**2)
        return rows @ joint_histogram(x, fused) @ columns / np.sqrt(spread)

    return (pearson(a) + pearson(b)) / 2


def correlation_u8(a: Plane, b: Plane, fused: Plane) -> float:
    """CC with every difference and product saturated to 8 bits."""

    def pearson(x: Plane) -> float:
        rows, columns = (rounded(LEVELS - p.levels.mean()).astype(float) for p in (x, fused))
        product = np.sum(joint_histogram(x, fused) * rounded(np.outer(rows, columns)))
        spread = (histogram(x) @ rounded(rows**2)) * (histogram(fused) @ rounded(columns**2))
        return product / np.sqrt(spread)

    return (pearson(a) + pearson(b)) / 2


def _pearson(x: np.ndarray, y: np.ndarray) -> float:
    x, y = (x - x.mean()).ravel(), (y - y.mean()).ravel()
    return x @ y / np.sqrt((x @ x) * (y @ y))


def scd(a: Plane, b: Plane, fused: Plane) -> float:
    """SCD: Aslantas and Bendes 2015."""
    return sum(_pearson(fused.values - y.values, x.values) for x, y in ((a, b), (b, a)))


def scd_u8(a: Plane, b: Plane, fused: Plane) -> float:
    """SCD with the differences clamped at zero."""
    return sum(
        _pearson(cv2.subtract(fused.levels, y.levels), x.values) for x, y in ((a, b), (b, a))
    )
