"""Image operators and criteria that several models' losses use. Images are N x H x W x 1."""

import functools

from keras import ops

from common.metrics.filters import gauss
from common.training.blocks import local_mean
from common.training.task import Tensor


def laplacian(x: Tensor) -> Tensor:
    """The gradient operator of the paper's predecessors: four neighbours, zeros outside."""
    p = ops.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    return p[:, :-2, 1:-1] + p[:, 2:, 1:-1] + p[:, 1:-1, :-2] + p[:, 1:-1, 2:] - 4 * x


def sobel(x: Tensor) -> Tensor:
    """Two channels, across and down, where the 3 x 3 window fits."""
    smoothed, down = x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:], x[:, 2:] - x[:, :-2]
    across = smoothed[:, :, 2:] - smoothed[:, :, :-2]
    return ops.concatenate([across, down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]], -1)


def ssim(x: Tensor, y: Tensor) -> Tensor:
    """Eq. 33, on [0, 1], where its luminance term has a meaning."""
    x, y = (x[..., 0] + 1) / 2, (y[..., 0] + 1) / 2
    local = functools.partial(local_mean, taps=gauss(11, 1.5))
    mean_x, mean_y = local(x), local(y)
    product, squares = mean_x * mean_y, ops.square(mean_x) + ops.square(mean_y)
    covariance, variances = local(x * y) - product, local(x * x + y * y) - squares
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    return ops.mean(luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2))


def least_squares(scores: Tensor, labels: Tensor) -> Tensor:
    return ops.mean(ops.square(scores - labels))
