"""MsGAN's synthetic multi-focus set (section 4.2), made from photographs and their masks."""

import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from common import pixels
from common.data.datasets import Sample
from msgan.photographs import photograph

SIGMAS = (0.8, 5.0)
MIN_OBJECT = 300  # Pixels; a smaller part of a mask stays with the background.


def regions(mask: np.ndarray) -> np.ndarray:
    """0 for the background, and 1, 2, ... for the separate objects."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats((mask > 127).astype(np.uint8))
    kept = statistics[:, cv2.CC_STAT_AREA] >= MIN_OBJECT
    kept[0] = False
    return (np.cumsum(kept) * kept)[labels]


def make_pair(
    image: np.ndarray,
    mask: np.ndarray,
    rng: np.random.Generator,
    soften: float = 0.0,
    grain: float = 0.0,
) -> np.ndarray:
    """H x W x 9: A, B and the truth. Each region is sharp in one source and blurred in the other.

    Every region has a Gaussian of its own. The largest object and the background are never
    sharp together.
    """
    scene = pixels.rgb(image).astype(np.float32)
    if softness := rng.uniform(0, soften):
        scene = cv2.GaussianBlur(scene, (0, 0), softness)
    noise = rng.uniform(0, grain)

    def add_grain(image: np.ndarray) -> np.ndarray:
        grains = noise * rng.standard_normal((*image.shape[:2], 1), np.float32)
        return pixels.rescale(image + grains, 1, np.uint8)

    labels = regions(pixels.grey(mask))
    areas = np.bincount(labels.ravel())
    blurred_in = rng.integers(2, size=len(areas))
    if len(areas) > 1:
        blurred_in[1 + areas[1:].argmax()] = 1 - blurred_in[0]
    truth = add_grain(scene)
    sources = [truth.copy(), truth.copy()]
    for region, source in enumerate(blurred_in):
        sigma = np.exp(rng.uniform(*np.log(SIGMAS)))
        blurred = add_grain(cv2.GaussianBlur(scene, (0, 0), sigma))
        cv2.copyTo(blurred, (labels == region).astype(np.uint8), sources[source])
    return np.dstack([*sources, truth])


def variants(samples: Sequence[Sample]) -> list[tuple[Sample, int]]:
    """Three pairs for every two photographs: 1,185 from all 790."""
    return [(x, variant) for index, x in enumerate(samples) for variant in range(1 + index % 2)]


def pair(sample: Sample, variant: int, soften: float = 0.0, grain: float = 0.0) -> np.ndarray:
    """The same on every call."""
    rng = np.random.default_rng([zlib.crc32(sample.id.encode()), variant])
    return make_pair(*photograph(sample), rng, soften, grain)


def pairs(samples: Sequence[Sample], soften: float = 0.0, grain: float = 0.0) -> list[np.ndarray]:
    return [pair(sample, variant, soften, grain) for sample, variant in variants(samples)]
