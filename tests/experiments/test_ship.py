"""Shipping, into copies of the repository's folders."""

import os
import shutil

import pytest

from common.cli import options
from common.errors import FusionError
from common.models import run_folder
from experiments import packed_weights, regression_scores, ship

pytestmark = pytest.mark.slow


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def finished_run(source, folder):
    shutil.copytree(source, folder)
    os.utime(folder / run_folder.RECORD, (0, 0))  # A checkout may have written it after the graph.
    return folder


@pytest.fixture
def target(tmp_path, monkeypatch):
    """The shipped infrared `plus`, in a repository of its own."""
    folder = finished_run(
        run_folder.SHIPPED / "mjgan_plus", tmp_path / "checkpoints" / "mjgan_plus"
    )
    shutil.copytree(packed_weights.FOLDER / "densefuse", tmp_path / "weights" / "densefuse")
    monkeypatch.setattr(run_folder, "SHIPPED", folder.parent)
    monkeypatch.setattr(packed_weights, "FOLDER", tmp_path / "weights")
    monkeypatch.setattr(regression_scores, "PATH", tmp_path / "scores.json")
    monkeypatch.setattr(regression_scores, "everything", lambda cache: {})
    return folder


@pytest.fixture
def run(tmp_path, target):
    folder = finished_run(target, tmp_path / "run")
    (folder / run_folder.WEIGHTS).write_bytes(b"new weights")
    return folder


def shipped(*folders):
    ship.ship(options.NoOptions(), list(map(str, folders)))


def test_a_run_replaces_its_model_and_nothing_else(run, target):
    model, own = contents(run), {".20240101.notes": b"mine", ".gitattributes": b"* binary"}
    for folder in (run, target):
        for name, content in own.items():
            (folder / name).write_bytes(content)
    (run / run_folder.STATE).write_bytes(b"not for shipping")
    (target / run_folder.TILE_GRAPH).write_bytes(b"of the model before")
    before = contents(run)
    shipped(run)
    assert contents(target) == model | own and contents(run) == before
    assert regression_scores.PATH.exists()


@pytest.mark.parametrize("name", ["checkpoints/mjgan_plus", "link", "weights/densefuse"])
def test_its_own_target_is_refused_before_anything_is_written(tmp_path, run, target, name):
    (tmp_path / "link").symlink_to(target)
    before = contents(target), contents(tmp_path / name)
    with pytest.raises(FusionError, match="is where this model is shipped to"):
        shipped(run, tmp_path / name)
    assert (contents(target), contents(tmp_path / name)) == before


def test_a_run_that_links_to_the_targets_files_loses_none(run, target):
    (run / run_folder.GRAPH).unlink()
    (run / run_folder.GRAPH).symlink_to(target / run_folder.GRAPH)
    before = contents(run)
    shipped(run)
    assert contents(target) == before


@pytest.mark.parametrize("lacking", [run_folder.WEIGHTS, run_folder.GRAPH])
def test_an_unfinished_run_is_refused(run, target, lacking):
    (run / lacking).unlink()
    before = contents(target)
    with pytest.raises(FusionError, match=r"has no generator|is not finished"):
        shipped(run)
    assert contents(target) == before
