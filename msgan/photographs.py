"""The sharp photographs, with masks of their objects, that both focus models train on."""

import zlib

import cv2
import numpy as np

from common import pixels
from common.data.datasets import Sample

ROLES = ("image", "mask")
OUTLINE_SCALE = 160  # Pixels between the bends of a random outline.


def photograph(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """A photograph and its mask. One that has no mask gets smooth, random outlines."""
    if "mask" in sample.paths:
        image, mask = sample.read(*ROLES)
        return image, mask
    (image,) = sample.read("image")
    cells = [side // OUTLINE_SCALE + 3 for side in image.shape[:2]]
    hills = np.random.default_rng(zlib.crc32(sample.id.encode())).random(cells, np.float32)
    hills = cv2.resize(hills, pixels.size(image), interpolation=cv2.INTER_CUBIC)
    return image, cv2.compare(hills, float(np.median(hills)), cv2.CMP_GT)
