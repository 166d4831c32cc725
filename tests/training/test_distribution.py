"""Training on two devices, and on two worker processes over loopback."""

import json
import shutil
import socket

import numpy as np
import pytest

from tests.support import finish, refused, run, start, state

pytestmark = pytest.mark.slow

NO_EXPORT = ["tf2onnx"]
TWO_DEVICES = """
import os; os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"; os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)"""
DIE_IN_STEP_6 = """
import os
from common.training.settings import Settings
rate = Settings.rate
Settings.rate = lambda self, step, *rest: os._exit(9) if step == 5 else rate(self, step, *rest)"""


@pytest.fixture(scope="module")
def flags(data):
    """MJ-GAN, because it has batch norm and discriminators."""
    return (
        *(f"--data={data}", "--width=2", "--nomfe", "--patch_size=48", "--batch_size=4"),
        *("--steps=8", "--head_start=0", "--checkpoint_every=2", "--precision=float32"),
        "--threads=1",
    )


@pytest.fixture(scope="module")
def alone(tmp_path_factory, flags):
    """One device's run after two steps, and after three."""
    before, after = (tmp_path_factory.mktemp("alone") / name for name in ("before", "after"))
    run("mjgan.train", *flags, f"--run_dir={before}", "--stop_after=2")
    run("mjgan.train", *flags, f"--run_dir={shutil.copytree(before, after)}", "--stop_after=3")
    return before, after


def assert_same_step(folder, alone):
    (before, _), (after, expected), (found, log) = map(state, (*alone, folder))
    assert log["recent"][-1] == pytest.approx(expected["recent"][-1], rel=1e-3)
    # The state holds Adam's moments, so a gradient of the wrong size would show.
    assert np.linalg.norm(found - after) < 5e-3 * np.linalg.norm(after - before)


def workers(flags, folders, second_runs=""):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{x.getsockname()[1]}" for x in (a, b)]}
    return [
        start(
            "mjgan.train",
            *(*flags, "--distribute=workers", f"--run_dir={folder}"),
            without=NO_EXPORT,
            before=second_runs * index,
            environment={
                "TF_CONFIG": json.dumps(
                    {"cluster": cluster, "task": {"type": "worker", "index": index}}
                ),
                "no_proxy": "127.0.0.1",
            },
        )
        for index, folder in enumerate(folders)
    ]


def test_two_devices_take_one_devices_step(tmp_path, flags, alone):
    folder = shutil.copytree(alone[0], tmp_path / "run")
    own = f"--run_dir={folder}", "--stop_after=3", "--distribute=mirrored"
    run("mjgan.train", *flags, *own, before=TWO_DEVICES)
    assert_same_step(folder, alone)


def test_a_batch_must_divide_among_the_devices(tmp_path, flags):
    own = f"--run_dir={tmp_path}", "--distribute=mirrored", "--batch_size=3"
    refused("mjgan.train", *flags, *own, before=TWO_DEVICES, naming=["--batch_size=3", "2 devices"])


def test_two_workers_take_one_devices_step_and_only_the_chief_writes(tmp_path, flags, alone):
    folders = shutil.copytree(alone[0], tmp_path / "chief"), tmp_path / "other"
    chief, other = map(finish, workers([*flags, "--stop_after=3"], folders))
    assert_same_step(folders[0], alone)
    assert chief.stdout and not other.stdout and not folders[1].exists()


def test_a_job_whose_worker_is_killed_resumes_to_the_same_weights(tmp_path, flags):
    for process in workers(flags, [tmp_path / "unbroken"] * 2):
        finish(process)
    chief, other = workers(flags, [tmp_path / "broken"] * 2, DIE_IN_STEP_6)
    finish(other, status=9)
    assert "worker was lost" in finish(chief, status=1).stderr.splitlines()[-1]
    assert state(tmp_path / "broken")[1]["step"] == 4
    for process in workers(flags, [tmp_path / "broken"] * 2):
        finish(process)
    np.testing.assert_array_equal(state(tmp_path / "broken")[0], state(tmp_path / "unbroken")[0])


@pytest.mark.parametrize(
    ("more", "cluster", "naming"),
    [([], "", "TF_CONFIG"), ([], "{nonsense", "TF_CONFIG"), (["--backend=jax"], "", "tensorflow")],
)
def test_workers_need_tensorflow_and_a_cluster(tmp_path, flags, more, cluster, naming):
    own = f"--run_dir={tmp_path}", "--distribute=workers", *more
    refused("mjgan.train", *flags, *own, environment={"TF_CONFIG": cluster}, naming=[naming])
