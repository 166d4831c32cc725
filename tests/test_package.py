import ast
import os
import re
import shutil
import subprocess
import sys

import pytest
from absl import flags

from common.cli import options
from common.io import images
from mjgan.settings import Settings
from tests.support import ROOT

ALLOWED = {"common": set(), "mjgan": {"common"}, "msgan": {"common"}}


def imports(path):
    """The top-level packages that a file imports, at any depth."""
    found = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if hasattr(node, "module") else [x.name for x in node.names]
            found |= {name.partition(".")[0] for name in names}
    return found


def importers(*packages):
    sources = (path for name in (*ALLOWED, "experiments") for path in (ROOT / name).rglob("*.py"))
    return {str(path.relative_to(ROOT)) for path in sources if imports(path) & set(packages)}


@pytest.mark.parametrize("package", ALLOWED)
def test_imports_run_one_way(package):
    imported = set().union(*map(imports, (ROOT / package).rglob("*.py")))
    assert imported & {*ALLOWED, "experiments"} == {package, *ALLOWED[package]}


def test_only_the_engines_and_the_export_know_the_back_end():
    assert importers("jax") == {"common/training/on_jax.py"}
    assert importers("tensorflow") == {
        "common/training/on_tensorflow.py",
        "common/training/graphs.py",
    }


def test_flags_are_defined_in_one_place_and_never_globally():
    assert importers("absl") == {"common/cli/options.py"}
    before = set(flags.FLAGS)
    assert options.parse(Settings, ["--width=3"])[0].width == 3
    assert set(flags.FLAGS) == before


def test_the_wheel_works_outside_the_checkout_without_the_extras(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    left_out = shutil.ignore_patterns(".*", "runs", "outputs", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=left_out)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", f"--target={site}", source]
    subprocess.run(install, check=True, capture_output=True)
    # Shadows every package that only an extra brings.
    for extra in ("tensorflow", "keras", "jax", "h5py", "onnx", "pywt", "scipy", "PIL", "pandas"):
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
        assert (
            images.read(tmp_path / f"{model}.png").shape
            == images.read(tmp_path / f"{model}.tif").shape
        )
    assert b"Q_CB" in command("fusion-score", "--fused=plus.tif", "paper.tif", "paper.png")
    assert len(list(site.glob("checkpoints/*/generator.onnx"))) == 4
    assert (site / "common" / "manifests" / "ivif.csv").exists()


def test_the_docs_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / link if link else page
            assert target.exists(), (page, link)
            if anchor:
                titles = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles], link
