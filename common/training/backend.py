"""Starts Keras on the chosen back end."""

import importlib.util
import os

from common import hardware
from common.cli import entry
from common.errors import FusionError
from common.training import onednn


def is_installed(*modules: str) -> bool:
    return all(importlib.util.find_spec(module) for module in modules)


def start_keras(backend: str, threads: int = 0) -> None:
    """Imports Keras, having set what it and TensorFlow read only then."""
    if not is_installed("keras", "tensorboardX", backend):
        extra = "train" if backend == "tensorflow" else backend
        raise FusionError(f'this needs Keras and {backend}: pip install ".[{extra}]"')
    os.environ["KERAS_BACKEND"] = backend
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if backend == "tensorflow":
        onednn.choose()
    if not threads and hardware.is_limited():  # It would not see a CPU quota.
        threads = hardware.cores()
    if threads:
        os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = str(threads)
    with entry.muted():  # Whatever the log level, TensorFlow announces oneDNN and a lack of CUDA.
        importlib.import_module("keras")
        if backend == "tensorflow":
            importlib.import_module(backend).config.list_physical_devices()
