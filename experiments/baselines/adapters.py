"""Brings the baselines to one interface: two 8-bit arrays in, one out."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from common import hardware, pixels
from common.models import run_folder, runtime
from experiments.baselines.settings import MULTIPLE

Fuse = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _average(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return pixels.rescale(
        np.add(*(pixels.convert_like(x, a) for x in (a, b)), dtype="f"), 0.5, np.uint8
    )


def _stretched_average(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return pixels.rescale(pixels.stretch(np.add(a, b, dtype="f")), 255, np.uint8)


AVERAGES = {"average": _average, "average, stretched": _stretched_average}


def adapted(family: str, fuse: Fuse) -> Fuse:
    """Gives a baseline the channels that it expects, and cuts and rounds what it returns."""
    prepare = pixels.grey if family == "mjgan" else pixels.rgb

    def fitted(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        fused = fuse(prepare(a), prepare(b))[: a.shape[0], : a.shape[1]]
        fused = np.clip(np.rint(fused), 0, 255).astype(np.uint8)
        return fused if max(a.ndim, b.ndim) == 3 else pixels.grey(fused)

    return fitted


def learned(family: str, folder: Path) -> Fuse:
    """The infrared networks' results are stretched, as their authors' code saves them."""
    graph = runtime.Graph(folder / run_folder.GRAPH, hardware.cores())

    def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        sources = (pixels.signed(np.atleast_3d(pixels.padded(x, MULTIPLE)))[None] for x in (a, b))
        fused = graph(*sources)[0][0, : a.shape[0], : a.shape[1]]
        return 255 * pixels.stretch(fused[..., 0]) if family == "mjgan" else 127.5 * (fused + 1)

    return fuse
