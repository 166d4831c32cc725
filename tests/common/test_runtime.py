import os
import shutil
import subprocess
import sys

import onnx
import pytest

from common import hardware
from common.models import run_folder
from tests.support import ROOT, refused


@pytest.mark.parametrize("module", ["mjgan", "msgan", "common.score", "experiments.tables.methods"])
def test_no_identifier_is_stored(tmp_path, module):
    """ONNX Runtime keeps quiet by itself where CI is set, so the environment is a bare one."""
    script = f"""
import os, sys
def check(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1"
sys.addaudithook(check)
import {module}
from common.models import runtime
runtime.load("mjgan", "plus").graph"""
    subprocess.run([sys.executable, "-c", script], env={"HOME": tmp_path}, cwd=ROOT, check=True)
    assert not list(tmp_path.iterdir())


def test_a_graph_that_names_external_data_is_refused(tmp_path, pair_files):
    folder = shutil.copytree(run_folder.locate("mjgan", "plus"), tmp_path / "run")
    graph = onnx.load(folder / run_folder.GRAPH)
    onnx.save(graph, folder / run_folder.GRAPH, save_as_external_data=True, location="more.bin")
    flags = f"--ir={pair_files[0]}", f"--visible={pair_files[1]}", f"--model={folder}"
    inside = f"import os; os.chdir({str(folder)!r})"
    refused("mjgan.fuse", *flags, "-o", "out.png", before=inside, naming=["external data"])


@pytest.mark.parametrize(
    ("membership", "quotas", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/job/step", {"job/cpu.max": "400000 100000", "job/step/cpu.max": "max 100000"}, 4),
        (
            "3:cpu,cpuacct:/a",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_threads_follow_a_containers_quota(tmp_path, monkeypatch, membership, quotas, cores):
    for name, text in (quotas | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(hardware, "_GROUPS", tmp_path)
    monkeypatch.setattr(hardware, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert hardware.cores.__wrapped__() == cores
