"""MSVD: Naidu, Defence Science Journal 61(5), 2011. One level of a transform learned by SVD."""

import numpy as np

from common import pixels


def _blocks(image: np.ndarray) -> np.ndarray:
    """4 x H/2 x W/2: the four pixels of each 2 x 2 block."""
    return np.stack([image[row::2, column::2] for row in (0, 1) for column in (0, 1)])


def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    blocks = [_blocks(pixels.padded(image, 2)).astype(np.float64) for image in (a, b)]
    first, second = (np.linalg.svd(x.reshape(4, -1), full_matrices=False)[0] for x in blocks)
    second = second * np.where((first * second).sum(0) < 0, -1, 1)  # Their signs are arbitrary.
    bands_a, bands_b = np.tensordot(first.T, blocks[0], 1), np.tensordot(second.T, blocks[1], 1)
    bands = np.where(np.abs(bands_a) >= np.abs(bands_b), bands_a, bands_b)
    bands[0] = (bands_a[0] + bands_b[0]) / 2
    fused = np.tensordot((first + second) / 2, bands, 1).reshape(2, 2, *bands.shape[1:])
    return fused.transpose(2, 0, 3, 1).reshape(2 * bands.shape[1], -1)
