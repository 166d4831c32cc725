import os
import shutil
import signal

import numpy as np
import pytest

import msgan
from common.cli import ledger
from common.io import images
from tests.support import finish, gap, run, start

FUSE = "msgan.fuse"


@pytest.fixture
def stacks(tmp_path, stack_folder):
    for name in "ab":
        shutil.copytree(stack_folder, tmp_path / "stacks" / name)
    return tmp_path / "stacks"


@pytest.fixture
def batch(tmp_path, stacks):
    """Runs the batch, and returns the names that it did."""

    def done(*flags, status=0):
        printed = run(FUSE, stacks, f"--output={tmp_path / 'out'}", *flags, status=status).stdout
        return "".join(line[-5] for line in printed.split())

    return done


def test_a_rerun_redoes_what_is_stale_and_no_more(tmp_path, stacks, batch, cards):
    depth = f"--depth_map={tmp_path / 'depth'}"
    assert batch(depth) == "ab"
    os.utime(stacks / "a" / "0.png")
    assert batch(depth) == ""
    for index, frame in enumerate(cards[0]):
        images.write(stacks / "b" / f"{index}.png", frame[::-1], maker="")
    assert batch() == "b"
    assert gap(images.read(tmp_path / "out" / "b.png"), msgan.fuse_stack(np.flip(cards[0], 1))) == 0
    assert batch(depth) == "b"  # Its depth map is still that of the old frames.
    (tmp_path / "depth" / "a_depth.png").unlink()
    assert batch(depth) == "a"
    assert batch("--noalign") == "ab"
    assert batch("--noalign", "--model=paper") == "ab"


def test_a_file_that_the_batch_did_not_write_is_never_replaced(tmp_path, batch, cards):
    (mine := tmp_path / "out" / "a.png").parent.mkdir()
    mine.write_text("mine")
    assert batch(status=1) == "b"
    images.write(retouched := tmp_path / "out" / "b.png", cards[1])
    assert batch("--noalign", status=1) == ""
    assert mine.read_text() == "mine" and gap(images.read(retouched), cards[1]) == 0
    assert batch("--overwrite") == "ab"


def test_results_with_no_record_are_kept_while_they_are_newer(tmp_path, stacks, batch):
    batch()
    shutil.rmtree(tmp_path / "out" / ledger.FOLDER)
    assert batch() == ""
    os.utime(stacks / "a" / "0.png")
    assert batch(status=1) == ""


def test_a_killed_job_is_finished_by_a_rerun(tmp_path, stacks, batch):
    depth = f"--depth_map={tmp_path / 'depth'}"
    kill = """
import os
from common.io import images
whole = images.write
images.write = lambda *arguments: whole(*arguments) or os.kill(os.getpid(), 9)"""
    finish(start(FUSE, stacks, "-o", tmp_path / "out", depth, before=kill), -signal.SIGKILL)
    assert (tmp_path / "depth" / "a_depth.png").exists()
    assert batch(depth) == "ab"


def test_what_a_batch_cannot_use_is_named(tmp_path, stacks, stack_folder, cards):
    shutil.copytree(stack_folder, stacks / "nested" / "jpg")
    (stacks / "empty").mkdir()
    (stacks / "dead").symlink_to("gone")
    (stacks / "b" / "3.png").symlink_to("gone.png")
    (stacks / "slide.nd2").touch()
    images.write(stacks / "loose.jpg", cards[1], maker="")
    for name in "ab":
        images.write(stacks / "last week" / f"{name}.png", cards[1])
    done = run(FUSE, stacks, f"--output={tmp_path / 'out'}", status=1)
    assert done.stdout.split() == [str(tmp_path / "out" / "a.png")]
    assert done.stderr.endswith("5 of 6 failed: b, dead, empty, nested, slide\n")
    assert "loose.jpg: left out" in done.stderr and "last week: left out" in done.stderr


@pytest.mark.parametrize("names", ["a", "ab"])
def test_the_stacks_may_be_given_one_by_one(tmp_path, stacks, cards, names):
    run(FUSE, f"--output={tmp_path}/out/", *(stacks / name for name in names))
    results = sorted((tmp_path / "out").glob("*.png"))
    assert [path.stem for path in results] == list(names)
    assert gap(images.read(results[-1]), msgan.fuse_stack(cards[0])) == 0


def test_a_batch_goes_on_when_a_network_runs_out_of_memory(tmp_path, stacks):
    failing_once = """
import common, onnxruntime
run, calls = onnxruntime.InferenceSession.run, iter(range(99))
def failing(*arguments):
    if not next(calls):
        raise RuntimeError("BFCArena: Failed to allocate memory for requested buffer of size 9")
    return run(*arguments)
onnxruntime.InferenceSession.run = failing"""
    done = run(FUSE, stacks, "-o", tmp_path / "out", before=failing_once, status=1)
    assert done.stdout.split() == [str(tmp_path / "out" / "b.png")]
    assert "not enough memory" in done.stderr and "Traceback" not in done.stderr
