import csv
import json

import numpy as np
import pytest

from common import metrics, pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import images
from tests.support import refused, run


def test_one_triple_as_json(stack_folder, cards):
    a, fused, b = sorted(stack_folder.iterdir())
    done = run(
        "common.score",
        f"--fused={fused}",
        "--metrics=focus,SD",
        "--format=json",
        a,
        b,
        without=["tensorflow", "keras"],
    )
    expected = metrics.score(cards[0][0], cards[0][2], cards[0][1], "focus,SD")
    assert json.loads(done.stdout) == pytest.approx(expected)


def test_folders_side_by_side_with_names_that_stay_text(tmp_path, cards):
    (a, _, b), truth = cards
    for folder, image in (("a", a), ("b", b), ("truth", truth), ("good", truth), ("poor", a)):
        for name in ("=1+1", "plain"):
            images.write(tmp_path / folder / f"{name}.{'bmp' if folder == 'b' else 'png'}", image)
    flags = [f"--fused={tmp_path / name}" for name in ("good", "poor")]
    flags += [f"--truth={tmp_path / 'truth'}", "--metrics=SSIM,SCD", "--format=csv", "--each"]
    done = run("common.score", *flags, tmp_path / "a", tmp_path / "b")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [row["image"] for row in rows] == ["'=1+1", "plain", "mean"] * 2
    assert float(rows[2]["SSIM"]) == pytest.approx(1) and float(rows[5]["SSIM"]) < 0.9
    assert rows[5]["SCD"] == "nan" and "undefined here: SCD" in done.stderr

    (tmp_path / "poor" / "plain.png").unlink()
    refused("common.score", *flags, tmp_path / "a", tmp_path / "b", naming=["poor", "plain"])


def test_raw_thermal_data_is_refused_and_twelve_bits_score_as_eight(
    tmp_path, pair_files, street, cards
):
    refused(
        "common.score", f"--fused={pair_files[1]}", *pair_files, naming=[pair_files[0], "counts"]
    )
    for raw in (street[0] / 25 - 300, street[0] - 6000):
        with pytest.raises(FusionError, match="counts or degrees"):
            metrics.score(raw, street[1], street[1], "Qabf")
    with pytest.raises(FusionError, match="b: holds counts"):
        metrics.score(street[1], street[0], street[1], "Qabf")
    eight = [pixels.grey(frame) // 2 for frame in cards[0]]
    eight[0][0, 0] = 255
    twelve = [pixels.rescale(frame, 4095 / 255, np.uint16) for frame in eight]
    assert metrics.score(*twelve, "SD,Qabf") == metrics.score(*eight, "SD,Qabf")


def test_a_transparent_rim_is_not_scored(stack_folder, cards):
    a, fused, b = sorted(stack_folder.iterdir())
    valid = np.zeros((240, 320), bool)
    valid[20:, :300] = True
    images.write(a, Frame(cards[0][0], valid=valid))
    done = run("common.score", f"--fused={fused}", "--metrics=MI", "--format=json", a, b)
    inside = (cards[0][n][20:, :300] for n in (0, 2, 1))
    assert json.loads(done.stdout) == pytest.approx(metrics.score(*inside, "MI"))


def test_the_metrics_are_listed_with_their_sources():
    rows = json.loads(run("common.score", "--list", "--format=json").stdout)
    assert [row["metric"] for row in rows] == list(metrics.EVERY)
    assert rows[5] == {
        "metric": "VIF",
        "group": "ir",
        "better": "higher",
        "source": "Han et al. 2013",
    }


def test_bad_input_is_named(stack_folder):
    a, b, _ = sorted(stack_folder.iterdir())
    images.write(small := stack_folder / "small.png", np.zeros((5, 7), np.uint8))
    refused("common.score", f"--fused={small}", a, b, naming=[small, "7 x 5"])
    refused("common.score", "--fused=gone.png", a, b, naming=["gone.png"])
    refused("common.score", f"--fused={a}", "--metrics=nope", a, b, naming=["nope"])
