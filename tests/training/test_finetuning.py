"""Fine-tuning, the dry run, the logs, and run folders that come from elsewhere."""

import json
import shutil

import cv2
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mjgan
import msgan
from common import geometry, pixels
from common.cli import options
from common.data import datasets
from common.io import images
from common.models import run_folder
from experiments import drawings
from mjgan import training_data as infrared_data
from mjgan.registration.transform import Transform
from mjgan.settings import Settings
from tests.support import ROOT, psnr, refused, run, run_on_avx2, state

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """As users have them: raw counts at half the camera's size, and photographs with no masks."""
    root = tmp_path_factory.mktemp("own")
    for seed in range(3):
        ir, visible = drawings.street((256, 192), seed)
        images.write(root / f"mjgan/ir/{seed}.tif", pixels.resized(ir, (128, 96)))
        images.write(root / f"mjgan/visible/{seed}.jpg", visible)
        images.write(root / f"msgan/{seed}.jpg", visible)
    return root


@pytest.mark.parametrize("model", ["plus", "paper"])
@pytest.mark.parametrize("family", ["mjgan", "msgan"])
def test_each_model_is_tuned_by_one_command(tmp_path, folders, street, cards, family, model):
    flags = f"--finetune={model}", f"--data={folders / family}", f"--run_dir={tmp_path}"
    # The discriminators are left out only because they take long to trace.
    quick = ["--steps=2", "--batch_size=1", "--threads=1"]
    quick += {"mjgan": ["--head_start=0", "--warmup_share=1"], "msgan": ["--adversarial_weight=0"]}[
        family
    ]
    run_on_avx2(f"{family}.train", *flags, *quick)
    record = run_folder.read_record(tmp_path, family)
    assert [entry["step"] for entry in record["history"]] == [0, 2]
    assert record["history"][0]["merit"] != record["history"][1]["merit"]
    if family == "mjgan":
        tuned, shipped = (mjgan.fuse_pair(*street, x) for x in (tmp_path, model))
    else:
        tuned, shipped = (msgan.fuse_stack(cards[0], x) for x in (tmp_path, model))
    assert psnr(tuned, shipped) > 28  # So it began from the shipped weights.

    log = EventAccumulator(str(tmp_path / "logs")).Reload()
    expected = [
        (x["step"], pytest.approx(next(iter(x["validation"].values())))) for x in record["history"]
    ]
    first = next(iter(record["history"][0]["validation"]))
    assert [(x.step, x.value) for x in log.Scalars(f"validation/{first}")] == expected
    assert log.Tags()["images"] == ["samples"]


def test_raw_counts_and_a_rigs_transform_give_a_usable_pair(folders):
    sample = datasets.load(str(folders / "mjgan"), "train", infrared_data.ROLES)[0]
    whole = infrared_data.read_pair(sample)
    assert whole.shape == (192, 256, 2) and np.ptp(whole[..., 0]) > 200
    shift = np.array([[1, 0, 40], [0, 1, 0], [0, 0, 1]]) @ geometry.scaling((1, 1), (2, 2))
    part = infrared_data.read_pair(sample, Transform(shift, (128, 96), (256, 192)))
    width = part.shape[1]
    assert 205 < width <= 216 and np.array_equal(part[..., 1], whole[:, -width:, 1])
    assert cv2.absdiff(part[..., 0], whole[:, 216 - width : 216, 0]).mean() < 2


@pytest.mark.parametrize(
    ("flags", "naming"),
    [
        (["--finetune=plus"], "--data"),
        (["--finetune=nowhere", "--data=tno"], "nowhere"),
        (["--finetune=checkpoints/msgan_plus", "--data=tno"], "trained by msgan"),
    ],
)
def test_what_cannot_be_tuned_is_refused(tmp_path, flags, naming):
    refused("mjgan.train", *flags, f"--run_dir={tmp_path / 'run'}", naming=[naming])
    assert not (tmp_path / "run").exists()


def test_a_strangers_folder_runs_no_code(tmp_path, data):
    folder, sign = (
        shutil.copytree(run_folder.SHIPPED / "mjgan_plus", tmp_path / "run"),
        tmp_path / "ran",
    )
    flags = f"--finetune={folder}", f"--data={data}", f"--run_dir={tmp_path / 'tuned'}"
    (folder / run_folder.WEIGHTS).write_text(f"cos\nmkdir\n(S'{sign}'\ntR.")  # A pickle.
    refused("mjgan.train", *flags, naming=[run_folder.WEIGHTS])
    record = json.loads((folder / run_folder.RECORD).read_text())
    for changed in ({"model": "calibrate_rig"}, {"flagfile": "experiments/flags/mjgan_plus.flags"}):
        (folder / run_folder.RECORD).write_text(
            json.dumps(record | {"flags": record["flags"] | changed})
        )
        refused("mjgan.export", folder, naming=[run_folder.RECORD, *changed])
    assert not sign.exists()


def test_a_dry_run_prints_a_flag_file_and_writes_nothing(tmp_path, data):
    flags = "--finetune=plus", f"--data={data}", f"--run_dir={tmp_path / 'run'}", "--patch_size=64"
    printed = run("mjgan.train", *flags, "--dry_run").stdout
    assert not list(tmp_path.iterdir())
    parameters = run_folder.read_record(run_folder.SHIPPED / "mjgan_plus", "mjgan")["parameters"]
    assert f"Generator: {parameters:,} parameters" in printed and "Expected time" in printed
    (tmp_path / "printed.flags").write_text(printed)
    settings = options.parse(Settings, [f"--flagfile={tmp_path / 'printed.flags'}"])[0]
    assert (settings.model, settings.steps, settings.patch_size) == ("plus", 1000, 64)
    assert not settings.dry_run and settings.precision != "auto"


def test_a_run_that_release_0_1_paused_goes_on(tmp_path, data):
    folder = shutil.copytree(ROOT / "tests/data/run_0.1", tmp_path / "run")
    record = json.loads((folder / run_folder.RECORD).read_text())
    record["flags"]["data"] = [str(data)]
    (folder / run_folder.RECORD).write_text(json.dumps(record))
    before = state(folder)
    flags = "--model=plus", "--width=2", "--patch_size=64", "--batch_size=2", "--steps=4"
    run(
        "mjgan.train",
        *flags,
        "--validate_every=2",
        f"--data={data}",
        f"--run_dir={folder}",
        without=["tf2onnx"],
    )
    values, progress = state(folder)
    assert progress["step"] == 4 and progress["history"][0] == before[1]["history"][0]
    assert 0 < np.median(np.abs(values - before[0])) < 1e-3
