"""The train commands, end to end, on tiny networks."""

import shutil

import numpy as np
import pytest

import mjgan
import msgan
from common import pixels
from common.cli import options
from common.io import images
from common.models import run_folder
from common.training.resume import saved_settings
from experiments.baselines.settings import Settings as BaselineSettings
from mjgan.paper import training
from mjgan.settings import Settings
from mjgan.thermal import levels
from msgan.settings import Settings as FocusSettings
from tests.support import (
    ROOT,
    assert_graph_equals_weights,
    correlation,
    gap,
    psnr,
    refused,
    run,
    run_on_avx2,
    state,
)

pytestmark = pytest.mark.slow

TINY = "--width=2", "--batch_size=2", "--checkpoint_every=4", "--validate_every=20"
NO_EXPORT = ["tf2onnx"]


@pytest.fixture(scope="module")
def flags(data):
    return (
        "--flagfile=experiments/flags/mjgan_short.flags",
        *(*TINY, f"--data={data}", "--steps=20", "--nomfe", "--threads=1"),
        *("--batch_size=4", "--learning_rate=1e-4", "--precision=float32"),
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory, flags):
    folder = tmp_path_factory.mktemp("finished")
    run("mjgan.train", *flags, f"--run_dir={folder}")
    return folder


@pytest.fixture(scope="module")
def paused(tmp_path_factory, flags):
    """Two of the discriminators' three first steps, so what follows crosses a phase."""
    folder = tmp_path_factory.mktemp("paused")
    run("mjgan.train", *flags, f"--run_dir={folder}", "--stop_after=2")
    return folder


def test_a_run_records_itself(finished, data):
    record = run_folder.read_record(finished, "mjgan")
    assert record["phases"] == {"warm-up": 0, "head start": 3, "game": 20}
    assert record["steps"] == 23 and record["seconds"] > 0 and record["hardware"]
    assert record["flags"]["width"] == 2 and record["data"]["sets"] == [str(data)]
    losses = record["history"][0]["losses"]
    gauges = {"D_IR accuracy", "D_VI accuracy", "adversarial share"}
    assert set(losses) == {"D_IR", "D_VI", "content", "SSIM", "adversarial", *gauges}
    assert all(0 < losses[name] <= 1 for name in gauges)
    assert images.read(finished / "curves.png").shape[0] == 5 * 184  # Nineteen panels, four across.
    assert len(list((finished / "samples").iterdir())) == 2


def test_the_exported_graph_gives_what_training_saw(finished, street):
    ir, visible = pixels.to_depth(levels.to_display(street[0]), np.uint8), pixels.grey(street[1])
    network = training.generator(saved_settings(Settings, finished))
    network.load_weights(finished / run_folder.WEIGHTS)
    padded = [pixels.signed(np.pad(x, 12, "edge"))[None, ..., None] for x in (ir, visible)]
    expected = np.asarray(network(padded))[0, 12:-12, 12:-12, 0]
    assert gap(mjgan.fuse_pair(ir, visible, finished), 255 * pixels.stretch(expected)) <= 1


def test_a_run_killed_inside_a_checkpoint_resumes_to_the_same_state(
    tmp_path, flags, paused, finished
):
    folder = shutil.copytree(paused, tmp_path / "run")
    kill = """
import os, numpy
whole, calls = numpy.savez, []
def half(path, *values, **named):
    whole(path, *values, **named)
    calls.append(path)
    if len(calls) == 4:
        os.truncate(path, 1000)
        os._exit(9)
numpy.savez = half"""
    run("mjgan.train", *flags, f"--run_dir={folder}", before=kill, status=9)
    assert state(folder)[1]["step"] == 8
    run("mjgan.train", *flags, f"--run_dir={folder}", without=NO_EXPORT)
    np.testing.assert_array_equal(state(folder)[0], state(finished)[0])
    assert state(folder)[1]["history"] == state(finished)[1]["history"]


def test_jax_without_tensorflow_takes_the_same_steps(tmp_path, flags, paused):
    """One step of the critics and one of the game. Over more, a GAN magnifies rounding."""
    results = []
    for backend, without in (("tensorflow", []), ("jax", ["tensorflow"])):
        folder = shutil.copytree(paused, tmp_path / backend)
        own = f"--run_dir={folder}", f"--backend={backend}", "--stop_after=4"
        run("mjgan.train", *flags, *own, without=without)
        results.append(state(folder))
    (first, first_log), (second, second_log) = results
    for one, other in zip(first_log["recent"], second_log["recent"], strict=True):
        assert one == pytest.approx(other, rel=0.02)
    change = first - state(paused)[0]
    assert np.linalg.norm(first - second) < 0.02 * np.linalg.norm(change)


def test_nan_stops_training_and_keeps_the_last_good_state(tmp_path, flags):
    done = run("mjgan.train", *flags, f"--run_dir={tmp_path}", "--learning_rate=1e38", status=1)
    assert "NaN" in done.stderr.splitlines()[-1]
    assert np.isfinite(state(tmp_path)[0]).all()


def test_a_finished_run_is_left_as_it_is(flags, finished):
    done = run("mjgan.train", *flags, f"--run_dir={finished}", without=["keras"])
    assert done.stdout == f"{finished}\n"


def test_a_run_is_not_resumed_with_other_flags(flags, finished):
    refused("mjgan.train", *flags, f"--run_dir={finished}", "--seed=5", naming=[finished, "seed=0"])


def test_a_missing_extra_is_named(tmp_path):
    missing = ["keras", "tensorflow"]
    refused("msgan.train", f"--run_dir={tmp_path}", without=missing, naming=[".[train]"])


@pytest.mark.parametrize(
    ("recipe", "backend", "more"),
    [
        ("msgan_short", "tensorflow", ["--levels=1", "--wavelet=db2", "--patch_size=32"]),
        ("msgan_paper", "jax", ["--levels=1"]),
        ("msgan_plus", "jax", []),
        ("mjgan_plus", "jax", []),
    ],
)
def test_each_model_trains_exports_and_fuses(tmp_path, data, street, cards, recipe, backend, more):
    family = recipe[:5]
    common = f"--flagfile=experiments/flags/{recipe}.flags", *TINY, f"--data={data}"
    own = "--steps=4", "--patch_size=64", f"--backend={backend}", f"--run_dir={tmp_path}"
    if backend == "tensorflow":
        run_on_avx2(f"{family}.train", *common, *own, *more)
    else:
        done = run(f"{family}.train", *common, *own, *more, without=["tensorflow"])
        assert f"python -m {family}.export" in done.stderr
        run(f"{family}.export", tmp_path)
    assert_graph_equals_weights(tmp_path)
    # Four steps leave a model near its start: a sum, a mean, or for the literal MsGAN, grey.
    if family == "mjgan":
        both = levels.to_display(street[0]) + pixels.grey(street[1]) / 255
        assert correlation(pixels.grey(mjgan.fuse_pair(*street, tmp_path)), both) > 0.9
    elif recipe == "msgan_paper":
        assert gap(msgan.fuse_stack(cards[0], tmp_path), np.full_like(cards[1], 128)) < 20
    else:
        mean = np.mean(cards[0], 0).round().astype(np.uint8)
        assert psnr(msgan.fuse_stack(cards[0], tmp_path), mean) > 30


@pytest.mark.parametrize(
    "path", sorted((ROOT / "experiments/flags").iterdir()), ids=lambda x: x.stem
)
def test_every_flag_file_has_a_run_folder_of_its_own(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    kind = {"mj": Settings, "ms": FocusSettings}.get(path.name[:2], BaselineSettings)
    assert options.parse(kind, [f"--flagfile={path}"])[0].run_dir == f"runs/{path.stem}"


def test_the_rate_falls_on_schedule():
    assert [FocusSettings().rate(step, 4) for step in (1999, 2000)] == pytest.approx([2e-4, 2e-5])
    cosine = Settings(schedule="cosine", steps=1000, learning_rate=1)
    assert [cosine.rate(step, 1) for step in (0, 20, 500, 999)] == pytest.approx(
        [0.025, 1, 0.5, 0], abs=0.002
    )
