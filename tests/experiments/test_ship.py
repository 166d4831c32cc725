"""Shipping, into copies of the repository's folders."""

import os
import shutil

import pytest

from common import runs
from common.cli import options
from common.errors import FusionError
from experiments import packed, ship, stored


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def finished_run(source, folder):
    shutil.copytree(source, folder)
    os.utime(folder / runs.RECORD, (0, 0))  # A checkout may have written it after the graph.
    return folder


@pytest.fixture
def target(tmp_path, monkeypatch):
    """The shipped infrared `plus`, in a repository of its own."""
    folder = finished_run(runs.SHIPPED / "mjgan_plus", tmp_path / "checkpoints" / "mjgan_plus")
    shutil.copytree(packed.FOLDER / "densefuse", tmp_path / "weights" / "densefuse")
    monkeypatch.setattr(runs, "SHIPPED", folder.parent)
    monkeypatch.setattr(packed, "FOLDER", tmp_path / "weights")
    monkeypatch.setattr(stored, "PATH", tmp_path / "scores.json")
    monkeypatch.setattr(stored, "everything", lambda cache: {})
    return folder


@pytest.fixture
def run(tmp_path, target):
    folder = finished_run(target, tmp_path / "run")
    (folder / runs.WEIGHTS).write_bytes(b"new weights")
    return folder


def shipped(*folders):
    ship.ship(options.NoOptions(), list(map(str, folders)))


def test_a_run_replaces_its_model_and_nothing_else(run, target):
    model, own = contents(run), {".20240101.notes": b"mine", ".gitattributes": b"* binary"}
    for folder in (run, target):
        for name, content in own.items():
            (folder / name).write_bytes(content)
    (run / runs.STATE).write_bytes(b"not for shipping")
    (target / runs.TILE_GRAPH).write_bytes(b"of the model before")
    before = contents(run)
    shipped(run)
    assert contents(target) == model | own and contents(run) == before
    assert stored.PATH.exists()


@pytest.mark.parametrize("name", ["checkpoints/mjgan_plus", "link", "weights/densefuse"])
def test_its_own_target_is_refused_before_anything_is_written(tmp_path, run, target, name):
    (tmp_path / "link").symlink_to(target)
    before = contents(target), contents(tmp_path / name)
    with pytest.raises(FusionError, match="is where this model is shipped to"):
        shipped(run, tmp_path / name)
    assert (contents(target), contents(tmp_path / name)) == before


def test_a_run_that_links_to_the_targets_files_loses_none(run, target):
    (run / runs.GRAPH).unlink()
    (run / runs.GRAPH).symlink_to(target / runs.GRAPH)
    before = contents(run)
    shipped(run)
    assert contents(target) == before


@pytest.mark.parametrize("lacking", [runs.WEIGHTS, runs.GRAPH])
def test_an_unfinished_run_is_refused(run, target, lacking):
    (run / lacking).unlink()
    before = contents(target)
    with pytest.raises(FusionError, match=r"has no generator|is not finished"):
        shipped(run)
    assert contents(target) == before
