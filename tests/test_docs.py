"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from common import metrics
from common.io import images
from tests.support import ROOT, psnr

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("experiments/*/README.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.fixture
def folder(tmp_path, street, cards, monkeypatch):
    """The files that the examples name."""
    images.write(tmp_path / "thermal.tif", street[0], maker="")
    shutil.copy(ROOT / "experiments/samples/radiometric.jpg", tmp_path / "FLIR0001.jpg")
    shutil.copytree(tmp_path, tmp_path / "DCIM", ignore=shutil.ignore_patterns("*.tif", "DCIM"))
    Image.fromarray(street[1]).save(tmp_path / "photo.jpg", quality=95)
    for index, frame in enumerate(cards[0]):
        images.write(tmp_path / "frames" / f"{index}.png", frame, maker="")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readmes_commands_work(folder, street, cards):
    lines = [x for block in blocks("README.md", "sh") for x in block.splitlines()]
    ours = [line for line in lines if re.match("mjgan-|msgan-|fusion-", line)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = [shutil.which("sh"), "-ec", "\n".join(ours)]
    assert "Q_CB" in subprocess.check_output(script, env=os.environ | {"PATH": path}, text=True)
    assert psnr(images.read(folder / "sharp.tif"), cards[1]) > 30
    assert images.read(folder / "fused.png")[140, 243].mean() > street[1][140, 243].mean() + 50


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_python_examples_work(folder, street, cards, page):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert psnr(names["sharp"], cards[1]) > 30
    assert names["fused"][140, 243].mean() > street[1][140, 243].mean() + 50


def test_every_metric_is_in_the_guide():
    words = set(re.findall(r"\w+", (ROOT / "docs/guide/metrics.md").read_text()))
    assert set(metrics.METRICS) <= words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_named_files_exist(page):
    text = page.read_text()
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles], anchor
    for name in re.findall(r"`((?:common|mjgan|msgan|experiments|tests)/[a-z0-9_./]*)`", text):
        assert (ROOT / name).exists(), name
