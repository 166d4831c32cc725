"""Finds the pairs of a user's folder that a model has trained on, by content and not by name."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from common import parallel, pixels
from common.data import datasets
from common.io import folders, images

_SIDE = 32
_SAME = 0.98  # Copies that were resized or saved again correlate more than this.


@functools.cache
def _signature(path: Path) -> np.ndarray:
    """A thumbnail's detail, as a vector of length 1."""
    small = pixels.thumbnail(images.read(path), _SIDE)
    detail = (small - cv2.GaussianBlur(small, (0, 0), 2)).ravel()
    return detail / max(float(np.linalg.norm(detail)), 1e-6)


@functools.cache
def _training_images(name: str) -> tuple[set[str], np.ndarray]:
    """The SHA-256 of a set's images outside its test split, and the signatures of those at hand."""
    rows = [x for x in datasets.manifest().get(name, []) if x["split"] != "test"]
    paths = [datasets.data_dir() / row["path"] for row in rows if row["role"] != "mask"]
    if name not in datasets.manifest():
        paths = list(filter(folders.is_still, Path(name).rglob("[!.]*")))
    signatures = list(parallel.ordered_map(_signature, filter(Path.is_file, paths)))
    return {row["sha256"] for row in rows}, np.reshape(signatures, (-1, _SIDE**2))


def count_seen(samples: Sequence[datasets.Sample], training_sets: Iterable[str]) -> int:
    """How many of the samples have an image that is in one of those sets, or folders."""
    known = [_training_images(name) for name in training_sets]

    def is_seen(path: Path) -> bool:
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        return any(
            checksum in checksums or (signatures @ _signature(path) > _SAME).any()
            for checksums, signatures in known
        )

    return sum(any(map(is_seen, sample.paths.values())) for sample in samples)
