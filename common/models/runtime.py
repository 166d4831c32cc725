"""Runs exported networks through ONNX Runtime, on a GPU where its GPU build is installed."""

import functools
import re
from pathlib import Path
from typing import Any

import numpy as np

from common import hardware
from common.errors import FusionError
from common.io import files
from common.models import run_folder

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_OUT_OF_MEMORY = re.compile("bad_alloc|failed to allocate|out of memory|pthread_create", re.I)


@functools.cache
def _ort() -> Any:
    """ONNX Runtime, loaded on first use: a heat view runs no network."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # For a program that loaded it before it imported us.
    return onnxruntime


def on_gpu() -> bool:
    return _CUDA in _ort().get_available_providers()


class Graph:
    """One ONNX file. Its inputs and outputs are lists of arrays, in the file's order."""

    def __init__(self, path: Path, threads: int) -> None:
        self.path, settings = path, _ort().SessionOptions()
        settings.intra_op_num_threads = threads
        settings.log_severity_level = 4  # Its errors are raised as well.
        # Idle threads that spin would take the cores from the arithmetic around the network.
        settings.add_session_config_entry("session.force_spinning_stop", "1")
        # Planning memory for each new shape would hold a block for every size of tile.
        settings.enable_mem_pattern = False
        if on_gpu():
            _ort().preload_dlls()  # Finds CUDA where pip put it.
        providers = [_CUDA, _CPU] if on_gpu() else [_CPU]
        content = path.read_bytes()
        # A tensor that is kept in another file names it under this key, and ours have none.
        if b"location" in content:
            raise FusionError(f"{path}: names external data; export the graph as one file")
        try:
            self.session = _ort().InferenceSession(content, settings, providers)
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise self._explained(error) from error
        self.names = [source.name for source in self.session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        try:
            return self.session.run(None, dict(zip(self.names, inputs, strict=True)))
        except Exception as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
            return MemoryError()
        return FusionError(f"{self.path}: is not a usable ONNX graph")


class ExportedModel:
    """A shipped model or a run folder. Only its record and its graphs are read; it runs no code."""

    def __init__(self, family: str, name: str | Path) -> None:
        self.folder = run_folder.locate(family, name)
        self.flags: dict[str, Any] = run_folder.read_record(self.folder, family)["flags"]
        if self.flags["model"] not in ("paper", "plus"):
            raise FusionError(f"{self.folder}: holds a model that this release does not have")
        self.label = f"{family} {self.flags['model']}"
        if name not in ("paper", "plus"):
            self.label += f" from {self.folder}"
        if not (self.folder / run_folder.GRAPH).exists():
            raise FusionError(f"{self.folder}: has no graph; run python -m {family}.export on it")

    @functools.cached_property
    def graph(self) -> Graph:
        """For one caller at a time, on every core."""
        return Graph(self.folder / run_folder.GRAPH, hardware.cores())

    @functools.cached_property
    def serial_graph(self) -> Graph:
        """For callers that already have a thread on each core."""
        return Graph(self.folder / run_folder.GRAPH, 1)

    @functools.cached_property
    def tile_graph(self) -> Graph:
        """Takes the sources, then the whole-image means that `graph` puts out."""
        path = self.folder / run_folder.TILE_GRAPH
        return Graph(path, hardware.cores()) if path.exists() else self.graph

    @functools.cached_property
    def checksum(self) -> str:
        """Changes whenever what the model computes does."""
        return files.checksum(self.folder / run_folder.GRAPH) + files.checksum(
            self.folder / run_folder.RECORD
        )


@functools.lru_cache(maxsize=8)
def _cached(family: str, name: str | Path, exported: int) -> ExportedModel:
    return ExportedModel(family, name)


def load(family: str, name: str | Path) -> ExportedModel:
    """The model, kept in memory until its graph is exported again."""
    graph = run_folder.locate(family, name) / run_folder.GRAPH
    return _cached(family, name, graph.stat().st_mtime_ns if graph.exists() else 0)
