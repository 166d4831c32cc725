"""The test pairs of a set or of a user's folder, as the tables fuse them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from common import datasets
from experiments.tables.fingerprints import digest, of_code
from mjgan import data
from msgan import synthetic

ROLES = {"mjgan": data.ROLES, "msgan": ("a", "b")}


@dataclass(frozen=True)
class Pair:
    id: str
    scene: str
    digest: str
    read: Callable[[], list[np.ndarray]]  # The two sources, then the truth if there is one.


def _in_grey(sample: datasets.Sample) -> list[np.ndarray]:
    return list(cv2.split(data.read_pair(sample)))


def _synthetic(sample: datasets.Sample, variant: int) -> list[np.ndarray]:
    return [np.ascontiguousarray(x) for x in np.split(synthetic.pair(sample, variant), 3, -1)]


def load(family: str, name: str, truth: bool = False) -> list[Pair]:
    """Infrared pairs come in grey, as the paper has them. Lytro's triples are left out."""
    if name == "synthetic":
        code = of_code(Path(synthetic.__file__))
        return [
            Pair(
                f"{x.id}-{variant}",
                x.scene,
                digest(code, x.id, str(variant), *x.paths.values()),
                functools.partial(_synthetic, x, variant),
            )
            for x, variant in synthetic.variants(
                datasets.load("segmentation", "test", synthetic.ROLES)
            )
        ]
    roles = ROLES[family] + ("truth",) * truth
    return [
        Pair(
            x.id,
            x.scene,
            digest(*(x.paths[role] for role in roles)),
            functools.partial(_in_grey, x)
            if family == "mjgan"
            else functools.partial(x.read, *roles),
        )
        for x in datasets.load(name, "test", roles)
        if "c" not in x.paths
    ]
