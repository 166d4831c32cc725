"""Every row of the tables, behind one interface: two 8-bit arrays in, one out."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import mjgan
import msgan
from common import hardware, patches, pixels, runs, runtime
from experiments import packed
from experiments.baselines.settings import INFRARED, MULTIPLE
from experiments.tables.fingerprints import digest, of_code, of_package

HERE = Path(__file__).parent.parent
Fuse = Callable[[np.ndarray, np.ndarray], np.ndarray]

# From a row's name to its module in experiments/baselines/, or its folder in experiments/weights/.
CLASSICAL = {
    "MSVD": "msvd",
    "DCHWT": "dchwt",
    "MWGF": "mwgf",
    "CSR": "csr",
    "DWT": "dwt",
    "NSCT": "nsct",
    "MST-SR": "mst_sr",
}
LEARNED = {
    "DenseFuse": "densefuse",
    "CSF": "csf",
    "Dualbranch": "dualbranch",
    "FusionGAN": "fusiongan",
    "GANMcC": "ganmcc",
    "ECNN": "ecnn",
    "IFCNN": "ifcnn",
}
ABLATIONS = {
    "without MFE": "mjgan_without_mfe",
    "without JAF": "mjgan_without_jaf",
    "without both": "mjgan_without_both",
    "complete": "mjgan_complete",
    "MsCNN": "mscnn_short",
}
TRAINED = LEARNED | ABLATIONS


@dataclass(frozen=True)
class Method:
    name: str
    source: str
    digest: str  # Of its code and weights.
    load: Callable[[], Fuse]  # May take long, so it waits until there is something to fuse.
    trained_on: str = ""
    parameters: int = 0


def _average(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return pixels.rescale(np.add(*(pixels.like(x, a) for x in (a, b)), dtype="f"), 0.5, np.uint8)


def _stretched_average(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return pixels.rescale(pixels.stretch(np.add(a, b, dtype="f")), 255, np.uint8)


AVERAGES = {"average": _average, "average, stretched": _stretched_average}


def _adapted(family: str, fuse: Fuse) -> Fuse:
    """Gives a baseline the channels that it expects, and cuts and rounds what it returns."""
    prepare = pixels.grey if family == "mjgan" else pixels.rgb

    def adapted(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        fused = fuse(prepare(a), prepare(b))[: a.shape[0], : a.shape[1]]
        fused = np.clip(np.rint(fused), 0, 255).astype(np.uint8)
        return fused if max(a.ndim, b.ndim) == 3 else pixels.grey(fused)

    return adapted


def _learned(folder: Path) -> Fuse:
    """The infrared networks' results are stretched, as their authors' code saves them."""
    graph = runtime.Graph(folder / runs.GRAPH, hardware.cores())
    is_infrared = packed.record(folder)["flags"]["model"] in INFRARED

    def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        sources = (patches.signed(np.atleast_3d(pixels.padded(x, MULTIPLE)))[None] for x in (a, b))
        fused = graph(*sources)[0][0, : a.shape[0], : a.shape[1]]
        return 255 * pixels.stretch(fused[..., 0]) if is_infrared else 127.5 * (fused + 1)

    return fuse


def ours(family: str, model: str | Path) -> Fuse:
    if family == "mjgan":
        return lambda a, b: mjgan.fuse_pair(a, b, model)
    return lambda a, b: msgan.fuse_stack([a, b], model, align=False)


def _trained(family: str, name: str, folder: Path, cache: Path) -> Method:
    if name in LEARNED:
        source = "our re-implementation"
        code = of_code(
            HERE / "baselines" / f"{LEARNED[name]}.py", HERE / "baselines" / "learning.py"
        )
    else:
        source, code = "ours", of_package(family)
    is_packed = folder.parent == packed.FOLDER
    if not is_packed and name not in LEARNED:
        runtime.load(family, folder)  # Says what is wrong with a folder that is no model.
    record = packed.record(folder)
    key = digest(code, folder / runs.RECORD, folder / (packed.ARRAYS if is_packed else runs.GRAPH))

    def load() -> Fuse:
        ready = packed.exported(folder, cache / "graphs" / key) if is_packed else folder
        return _adapted(family, _learned(ready)) if name in LEARNED else ours(family, ready)

    flags = record["flags"]
    seen = " ".join(flags["data"]) + (
        f", after {flags['finetune']}" if flags.get("finetune") else ""
    )
    return Method(name, source, key, load, seen, record["parameters"])


def find(family: str, name: str, cache: Path, folder: Path | None = None) -> Method:
    """A row by its name, or a run folder. `folder` replaces a trained row's shipped weights."""
    if name in AVERAGES:
        return Method(name, "ours", digest(name, of_code(Path(__file__))), lambda: AVERAGES[name])
    if name in CLASSICAL:
        module = f"experiments.baselines.{CLASSICAL[name]}"
        return Method(
            name,
            "our re-implementation",
            of_code(HERE / "baselines" / f"{CLASSICAL[name]}.py"),
            lambda: _adapted(family, importlib.import_module(module).fuse),
        )
    shipped = packed.FOLDER / TRAINED[name] if name in TRAINED else runs.locate(family, name)
    return _trained(family, name, folder or shipped, cache)
