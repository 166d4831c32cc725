"""Where the two evaluators behind most recent papers part from the usual definitions.

`cddfuse` is that of Zhao et al. 2023, and `tang` that of Tang et al. 2023. The manual lists their
quirks.
"""

import math

import numpy as np

from common.metrics import fidelity, information, statistics, structure
from common.metrics.moments import SSIM_WINDOW, Window
from common.metrics.planes import Plane, local_mean, padded

_BOX = Window(np.ones(7))


def mean_squared_error(a: Plane, b: Plane, fused: Plane) -> float:
    return (structure.squared_error(a, fused) + structure.squared_error(b, fused)) / 2


def cddfuse_information(a: Plane, b: Plane, fused: Plane) -> float:
    """In nats."""
    return information.mutual_information(a, b, fused) * math.log(2)


def cddfuse_psnr(a: Plane, b: Plane, fused: Plane) -> float:
    """The peak is the result's own brightest level."""
    return 10 * np.log10(int(fused.levels.max()) ** 2 / mean_squared_error(a, b, fused))


def cddfuse_vif(a: Plane, b: Plane, fused: Plane) -> float:
    """A flat source counts as wholly kept."""
    return sum(np.nan_to_num(fidelity.pixel_fidelity(x, fused), nan=1) for x in (a, b))


def cddfuse_ssim(a: Plane, b: Plane, fused: Plane) -> float:
    """The constants are for a range of 2. Sample variances come to a smaller second constant."""

    def both(a: Plane, b: Plane, fused: Plane) -> list[np.ndarray]:
        return [_BOX.similarity(x, fused, 0.02**2, 0.06**2 * 48 / 49) for x in (a, b)]

    return sum(local_mean(both, _BOX.size, a, b, fused))


def tang_gradient(a: Plane, b: Plane, fused: Plane) -> float:
    """The sum is divided by a row and a column too few."""
    height, width = fused.levels.shape
    return statistics.average_gradient(a, b, fused) * height * width / (height - 1) / (width - 1)


def tang_psnr(a: Plane, b: Plane, fused: Plane) -> float:
    """The peak is squared twice."""
    return 10 * np.log10(255**4 / mean_squared_error(a, b, fused))


def tang_vif(a: Plane, b: Plane, fused: Plane) -> float:
    return fidelity.pixel_fidelity(a, fused) + fidelity.pixel_fidelity(b, fused)


def tang_ssim(a: Plane, b: Plane, fused: Plane) -> float:
    """The constants are for a range of 1, and the border is repeated."""

    def both(a: Plane, b: Plane, fused: Plane) -> list[np.ndarray]:
        return [SSIM_WINDOW.similarity(x, fused, 0.01**2, 0.03**2) for x in (a, b)]

    planes = (padded(SSIM_WINDOW.size // 2, "edge", x) for x in (a, b, fused))
    return np.mean(local_mean(both, SSIM_WINDOW.size, *planes))
