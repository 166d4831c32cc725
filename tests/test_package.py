import ast
import os
import shutil
import subprocess
import sys

import pytest
from absl import flags

import common
import mjgan
import msgan
from common.cli import options
from common.io import images
from mjgan.settings import Settings
from tests.support import ROOT, gap, run

ALLOWED = {"common": set(), "mjgan": {"common"}, "msgan": {"common"}}


def imports(path):
    """The dotted names that a file imports, at any depth."""
    found = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            found |= {x.name for x in node.names}
        elif isinstance(node, ast.ImportFrom):
            found |= {f"{node.module}.{x.name}" for x in node.names}
    return found


def importers(package):
    sources = (path for name in (*ALLOWED, "experiments") for path in (ROOT / name).rglob("*.py"))
    return {
        str(path.relative_to(ROOT))
        for path in sources
        if any(f"{name}.".startswith(f"{package}.") for name in imports(path))
    }


@pytest.mark.parametrize("package", ALLOWED)
def test_imports_run_one_way(package):
    users = {path.partition("/")[0] for path in importers(package)}
    assert users == {package, "experiments", *(x for x in ALLOWED if package in ALLOWED[x])}
    assert all(path.startswith("experiments/") for path in importers("experiments"))


@pytest.mark.parametrize("job", ["mjgan", "msgan"])
@pytest.mark.parametrize("model", ["paper", "plus"])
def test_the_two_models_never_import_each_other(job, model):
    outsiders = {
        x
        for x in importers(f"{job}.{model}")
        if not x.startswith((f"{job}/{model}/", "experiments/"))
    }
    assert outsiders == {f"{job}/fusion.py"}


def test_fusing_and_scoring_never_import_keras():
    script = "import sys, common.score, mjgan.fuse, msgan.fuse; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert {"mjgan.paper.inference", "msgan.plus.inference"} <= set(loaded)
    assert not {"keras", "tensorflow", "jax"} & set(loaded)


def test_only_the_engines_and_the_export_know_the_back_end():
    assert importers("jax") == {"common/training/engine_jax.py"}
    assert importers("tensorflow") == {
        "common/training/engine_tensorflow.py",
        "common/training/onnx_export.py",
    }


def test_only_the_entry_point_reads_the_command_line():
    readers = (
        x for name in ALLOWED for x in (ROOT / name).rglob("*.py") if "sys.argv" in x.read_text()
    )
    assert list(readers) == [ROOT / "common/cli/entry.py"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        *(
            f"{job}.{name}"
            for job in ("mjgan", "msgan", "experiments.baselines")
            for name in ("train", "export")
        ),
        *("mjgan.fuse", "mjgan.calibrate_rig", "msgan.fuse", "msgan.fuse_lytro", "common.score"),
        *(
            f"experiments.{x}"
            for x in ("tables", "benchmark", "ship", "layered", "nearness", "registration")
        ),
    ],
)
def test_every_command_has_help(command):
    assert "Example" in run(command, "--help").stdout


def test_the_citation_is_of_this_release():
    assert f"version: {common.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert mjgan.__version__ == msgan.__version__ == common.__version__


def test_flags_are_defined_in_one_place_and_never_globally():
    assert importers("absl") == {"common/cli/options.py"}
    before = set(flags.FLAGS)
    assert options.parse(Settings, ["--width=3"])[0].width == 3
    assert set(flags.FLAGS) == before


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout_without_the_extras(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    left_out = shutil.ignore_patterns(".*", "runs", "outputs", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=left_out)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", f"--target={site}", source]
    subprocess.run(install, check=True, capture_output=True)
    # Shadows every package that only an extra brings.
    for extra in ("tensorflow", "keras", "jax", "h5py", "onnx", "pywt", "scipy", "rawpy", "pandas"):
        (site / f"{extra}.py").write_text("raise ImportError")
    samples = source / "experiments" / "samples"
    pair = f"--ir={samples / 'ir.png'}", f"--visible={samples / 'visible.jpg'}"

    def command(name, *arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(
            [site / "bin" / name, *arguments], cwd=tmp_path, env=environment
        )

    for model in ("plus", "paper"):
        command(
            "mjgan-fuse",
            *pair,
            f"--model={model}",
            f"--output={model}.png",
            f"--report={model}.html",
        )
        command("msgan-fuse", samples / "stack", f"--model={model}", f"--output={model}.tif")
        ir, visible, *frames = map(
            images.read,
            [samples / "ir.png", samples / "visible.jpg", *sorted((samples / "stack").iterdir())],
        )
        assert gap(images.read(tmp_path / f"{model}.png"), mjgan.fuse_pair(ir, visible, model)) == 0
        assert gap(images.read(tmp_path / f"{model}.tif"), msgan.fuse_stack(frames, model)) == 0
    command("mjgan-calibrate", *pair, "--page=points.html")
    assert "save.onclick" in (tmp_path / "points.html").read_text()
    assert b"Q_CB" in command("fusion-score", "--fused=plus.tif", "paper.tif", "paper.png")
    assert len(list(site.glob("checkpoints/*/generator.onnx"))) == 4
    assert (site / "common/data/manifests/ivif.csv").exists() and len(
        list(site.glob("*/py.typed"))
    ) == 3
