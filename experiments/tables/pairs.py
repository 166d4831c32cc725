"""The test pairs of a set or of a user's folder, as the tables fuse them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from common import parallel
from common.data import datasets
from experiments.tables.cache_keys import digest
from mjgan import training_data
from msgan import photographs
from msgan.paper import synthetic

ROLES = {"mjgan": training_data.ROLES, "msgan": ("a", "b")}


@dataclass(frozen=True)
class Pair:
    id: str
    scene: str
    digest: str  # Of its pixels.
    read: Callable[[], list[np.ndarray]]  # The two sources, then the truth if there is one.


def _in_grey(sample: datasets.Sample) -> list[np.ndarray]:
    return list(cv2.split(training_data.read_pair(sample)))


def _synthetic(sample: datasets.Sample, variant: int) -> list[np.ndarray]:
    return [np.ascontiguousarray(x) for x in np.split(synthetic.pair(sample, variant), 3, -1)]


def _pair(id: str, scene: str, read: Callable[..., list[np.ndarray]], *what: object) -> Pair:
    return Pair(id, scene, digest(*read(*what)), functools.partial(read, *what))


def load(family: str, name: str, truth: bool = False) -> list[Pair]:
    """Infrared pairs come in grey, as the paper has them. Lytro's triples are left out."""
    roles = ROLES[family] + ("truth",) * truth

    def generated(chosen: tuple[datasets.Sample, int]) -> Pair:
        sample, variant = chosen
        return _pair(f"{sample.id}-{variant}", sample.scene, _synthetic, sample, variant)

    def stored(sample: datasets.Sample) -> Pair:
        if family == "mjgan":
            return _pair(sample.id, sample.scene, _in_grey, sample)
        return _pair(sample.id, sample.scene, sample.read, *roles)

    if name == "synthetic":
        samples = datasets.load("segmentation", "test", photographs.ROLES)
        return list(parallel.ordered_map(generated, synthetic.variants(samples)))
    samples = [x for x in datasets.load(name, "test", roles) if "c" not in x.paths]
    return list(parallel.ordered_map(stored, samples))
