import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from common import metrics
from common.data import datasets
from common.frame import Frame
from common.io import video_writing
from common.io.frames import FrameSource
from common.models import run_folder, runtime
from common.training import onednn
from common.training.resume import saved_settings
from experiments import packed_weights

ROOT = Path(__file__).parent.parent


def need(condition, reason):
    """Skips for want of something outside the repository; in CI, that is a failure."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_data(*names):
    for name in names:
        need(datasets.is_present(name), f"the {name} data set is not in {datasets.data_dir()}")


def need_field(name):
    """The path of a real camera's file or folder."""
    path = datasets.data_dir() / "field" / name
    need(path.exists(), f"{path} is missing")
    return path


def program(*words):
    """What another program prints."""
    need(shutil.which(words[0]), f"{words[0]} is not on the PATH")
    return subprocess.run(list(map(str, words)), capture_output=True, check=True).stdout


def ffmpeg(*words):
    return program("ffmpeg", "-v", "error", "-y", *words)


def write_video(path, images, rate=30):
    video_writing.write(path, map(Frame, images), rate)


def read_video(path):
    return [lazy.read() for lazy in FrameSource([path])]


def start(module, *arguments, without=(), before="", environment=None):
    """Starts a command as a user would, with some modules missing or some code run first."""
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({list(without)!r}))\n{before}\n"
        f"runpy.run_module({module!r}, run_name='__main__')"
    )
    inherited = {k: v for k, v in os.environ.items() if k != "TF_ENABLE_ONEDNN_OPTS"}
    return subprocess.Popen(
        [sys.executable, "-c", script, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="surrogateescape",
        cwd=ROOT,
        env=inherited | (environment or {}),
    )


def finish(process, status=0):
    try:
        printed, logged = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, logged
    return subprocess.CompletedProcess(process.args, status, printed, logged)


def run(module, *arguments, status=0, **options):
    return finish(start(module, *arguments, **options), status)


def run_on_avx2(module, *arguments, **options):
    """Trains with oneDNN held to AVX2, and fails if it ever takes its slow reference kernel."""
    held = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ONEDNN_VERBOSE": "profile_exec"}
    done = run(module, *arguments, environment=held, **options)
    kernels = set(re.findall(r",exec,cpu,(?:de)?convolution,([^,]+),", done.stdout))
    assert kernels or not onednn.has_compiled_kernels()
    assert not any(kernel.startswith("ref") for kernel in kernels), kernels
    return done


def refused(module, *arguments, naming, **options):
    """The command fails with one line that holds each piece of `naming`."""
    done = run(module, *arguments, status=1, **options)
    assert len(done.stderr.splitlines()) == 1, done.stderr
    for piece in naming:
        assert str(piece) in done.stderr
    assert not done.stdout


def psnr(image, truth, border=0):
    inner = np.s_[border : -border or None, border : -border or None]
    return metrics.score(truth[inner], truth[inner], image[inner], "PSNR", truth[inner])["PSNR"]


def gap(first, second):
    """The largest difference between two images of one shape."""
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).max()


def state(folder):
    """A run's variables as one vector, and its progress."""
    with np.load(folder / run_folder.STATE) as saved:
        values = [saved[name].ravel() for name in saved.files if name != "progress"]
        return np.concatenate(values), json.loads(saved["progress"].item())


def outcomes(work):
    """How many different arrays `work` returns, as its own come to lie elsewhere in memory."""
    ballast, found = [], set()
    for size in np.random.default_rng(0).integers(100, 9000, 30):
        ballast.append(np.empty(size))
        found.add(np.asarray(work()).tobytes())
    return len(found)


def assert_graph_equals_weights(folder, sides=(64, 96)):
    """The folder's ONNX graph computes what its weights do in the network that our code builds."""
    family = run_folder.read_record(folder)["family"]
    settings = saved_settings(packed_weights.KINDS[family], folder)
    network = settings.recipe().generator(settings)
    network.load_weights(folder / run_folder.WEIGHTS)
    rng, inputs = np.random.default_rng(0), []
    for source in network.inputs:
        free = (side * (2 if source.name == "fine" else 1) for side in sides)
        inputs.append(rng.random([1, *(n or next(free) for n in source.shape[1:])], np.float32))
    expected = np.asarray(network(inputs if len(inputs) > 1 else inputs[0]))
    found = runtime.load(family, folder).graph(*inputs)[0]
    assert np.ptp(expected) > 0  # A network that gives a constant would agree with any graph.
    np.testing.assert_allclose(found, expected, atol=min(2e-3, np.ptp(expected) / 100), rtol=1e-3)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]
