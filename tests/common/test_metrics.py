import csv
import functools
import json
import math
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from common import metrics
from common.errors import FusionError
from common.io import images
from common.metrics import phase, planes
from tests.support import ROOT, need, outcomes

CASES = [
    *("lytro_average", "lytro_cnn", "lytro_grey_dwt", "lytro_ifcnn", "road_copy", "road_csf"),
    *("tno_average", "tno_fusiongan", "tno_max", "tno_small"),
]


def noise(seed, shape=(48, 50), count=3):
    return list(np.random.default_rng(seed).integers(0, 256, (count, *shape), np.uint8))


def reference(case, *files):
    """A case's three images, and its rows in those files."""
    folder = Path(os.environ.get("FUSION_GOLDEN_DIR", "unset"))
    need(folder.is_dir(), "FUSION_GOLDEN_DIR does not name the reference triples")
    rows = [x for name in files for x in csv.DictReader((folder / name).read_text().splitlines())]
    triple = [images.read(folder / "cases" / f"{case}_{role}.png") for role in "abf"]
    return triple, [row for row in rows if row["case"] == case]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_the_other_evaluators(case):
    triple, rows = reference(case, "golden_more.csv")
    golden = {name: {} for name in ("cddfuse", "tang", "liu")}
    for row in rows:
        golden[row["evaluator"]][row["metric"]] = float(row["value"])
    cddfuse, tang, liu = golden.values()
    cddfuse["SSIM"] = cddfuse.pop("SSIM_float64")
    del tang["Nabf_as_called"]
    close = functools.partial(pytest.approx, rel=1e-6, abs=1e-6, nan_ok=True)
    assert metrics.score(*triple, "cddfuse") == close(cddfuse)
    assert metrics.score(*triple, "tang") == close(tang | metrics.score(*triple, "EN,SD,SF,CC,SCD"))
    assert metrics.score(*triple, "Nabf,FMI") == close(
        {"Nabf": tang["Nabf"], "FMI": tang["FMI_pixel"]}
    )
    assert metrics.score(*triple, "more_focus") == close(liu)


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_the_reference_code(case):
    triple, rows = reference(case, "golden.csv", "golden_variants.csv")
    golden = {row["metric"]: float(row["value"]) for row in rows}
    ours = metrics.score(*triple, "ir,focus")
    grey = metrics.score(*map(metrics.grey, triple), "focus,Qabf")
    ours |= {f"{name}_grey": value for name, value in grey.items()}
    # The reference's Qabf is per channel in colour; ours is on grey.
    golden["Qabf"] = golden.pop("Q_G_revised_grey", golden.pop("Q_G_revised", None))
    assert golden.keys() >= set(metrics.resolve("ir,focus"))
    assert {name: ours[name] for name in golden} == pytest.approx(golden, abs=1e-6, nan_ok=True)


def drawn_triple():
    """Two frames and a fusion of them, in whole-number arithmetic, so the same on any machine."""
    y, x, channel = np.mgrid[:72, :90, :3]
    rings = ((x - 30) ** 2 + (y - 40) ** 2) // 9 % 64 + 40 * channel + x
    tiles = (x // 7 + y // 5) % 3 * 60 + (x * 31 + y * 17 + channel * 7) % 23 + y
    return [
        image.astype(np.uint8)
        for image in (rings, tiles, np.maximum(rings, tiles) * 3 // 4 + rings // 5)
    ]


def test_drawn_images_keep_their_scores():
    """For a clone without the reference triples. The values are from code that matches them."""
    a, b, fused = drawn_triple()
    golden = json.loads((ROOT / "tests/data/drawn_scores.json").read_text())
    assert metrics.score(a, b, fused, metrics.EVERY, b) == pytest.approx(golden, abs=1e-6)


def test_psnr_and_ssim_match_their_definitions():
    truth, other = noise(0, count=2)
    fused = (0.8 * truth + 0.2 * other).astype(np.uint8)
    x, y = truth.astype(float), fused.astype(float)

    def mean(values):
        return ndimage.gaussian_filter(values, 1.5, radius=5)[5:-5, 5:-5]

    luminance = (2 * mean(x) * mean(y) + 6.5025) / (mean(x) ** 2 + mean(y) ** 2 + 6.5025)
    spread = mean(x * x) - mean(x) ** 2 + mean(y * y) - mean(y) ** 2
    structure = (2 * (mean(x * y) - mean(x) * mean(y)) + 58.5225) / (spread + 58.5225)
    expected = {
        "PSNR": 10 * np.log10(255**2 / np.mean((x - y) ** 2)),
        "SSIM": np.mean(luminance * structure),
    }
    assert metrics.score(truth, other, fused, "PSNR,SSIM", truth) == pytest.approx(expected)


@given(st.integers(0, 10**6))
def test_the_type_of_the_arrays_does_not_matter(seed):
    triple = noise(seed)
    expected = metrics.score(*triple, "ir")
    for convert in (np.float64, np.int32, lambda x: x / 255, lambda x: x.astype(np.uint16) * 257):
        np.testing.assert_equal(metrics.score(*map(convert, triple), "ir"), expected)


@given(st.integers(0, 10**6))
def test_symmetric_metrics_ignore_the_order_of_the_sources_and_a_transpose(seed):
    a, b, fused = noise(seed)
    names = "EN,MI,MSSIM,SF,SD,CC,SCD,CC_u8,SCD_u8,Q_MI,Q_NCIE,Q_CB,AG,Q_Y,Q_W,Q_E,Q_CV"
    assert metrics.score(b.T, a.T, fused.T, names) == pytest.approx(
        metrics.score(a, b, fused, names), nan_ok=True
    )


@given(st.integers(0, 10**6))
def test_a_perfect_copy_reaches_each_ceiling(seed):
    (x,) = noise(seed, count=1)
    ceilings = {"MSSIM": 1, "VIF": 1, "CC": 1, "Q_MI": 2, "Q_G": 0.98666, "Q_CB": 1}
    ceilings |= {"Nabf": 0, "FMI": 1, "Q_Y": 1, "Q_W": 1, "Q_E": 1, "Q_CV": 0, "tang.VIF": 2}
    assert metrics.score(x, x, x, ceilings) == pytest.approx(ceilings, abs=1e-5)


def test_methods_share_the_work_on_their_sources(monkeypatch):
    a, b, *fused = noise(1, count=5)
    apart = [metrics.score(a, b, image) for image in fused]
    calls, bank = [], phase._filter_bank
    monkeypatch.setattr(phase, "_filter_bank", lambda *sides: calls.append(sides) or bank(*sides))
    np.testing.assert_equal(metrics.score_many(a, b, fused), apart)
    assert len(calls) == 5


def test_scores_repeat_to_the_last_bit():
    triple = noise(1)
    assert outcomes(lambda: list(metrics.score(*triple).values())) == 1


def test_undefined_scores_are_nan_and_stay_in_the_mean():
    small = metrics.score(*noise(0, (20, 20)), "EN,MSSIM,VIF")
    assert [math.isnan(value) for value in small.values()] == [False, True, True]
    assert math.isnan(metrics.mean([small, metrics.score(*noise(0), small)])["VIF"])
    flat = metrics.score(*noise(0, count=2), np.full((48, 50), 9, np.uint8))
    assert {name for name, value in flat.items() if math.isnan(value)} >= {"CC", "Q_P", "Q_CB"}
    assert metrics.score(*noise(0, (1, 1)))["EN"] == 0


@pytest.mark.parametrize(
    ("fused", "names", "message"),
    [
        (np.zeros((9, 9)), "EN", "fused: is 9 x 9"),
        (np.full((48, 50), 300.0), "EN", "outside 0 to 255"),
        (np.zeros((48, 50)), "Q_X", "no such metric"),
        (np.zeros((48, 50)), "PSNR", "needs a truth"),
    ],
)
def test_bad_requests_are_refused(fused, names, message):
    with pytest.raises(FusionError, match=message):
        metrics.score(*noise(0, count=2), fused, names)


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(500, 9000))
def test_strips_and_tiles_score_as_a_whole_image_does(seed, strip):
    triple = np.random.default_rng(seed).integers(256, size=(3, 150, 61), dtype=np.uint8)
    names = "MSSIM,VIF,Q_G,Qabf,SSIM,AG,Nabf,Q_Y,Q_E,cddfuse,tang.SSIM"
    whole = metrics.score(*triple, names, triple[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planes, "MAX_WHOLE", 0)
        patch.setattr(planes, "STRIP", strip)
        assert metrics.score(*triple, names, triple[0]) == pytest.approx(whole, 1e-9, nan_ok=True)


@pytest.mark.parametrize("sides", [(72, 90), (71, 89)])
def test_a_large_images_precision_and_tiles_leave_phase_congruency_alone(monkeypatch, sides):
    triple = [x[: sides[0], : sides[1], 0] for x in drawn_triple()]
    whole = metrics.score(*triple, "Q_P")
    monkeypatch.setattr(phase, "MAX_DOUBLE", 0)
    monkeypatch.setattr(phase, "_filter_bank", phase._filter_bank.__wrapped__)
    monkeypatch.setattr(phase, "_STRIP", 700)
    monkeypatch.setattr(phase, "_PIXELWISE", phase._PIXELWISE._replace(side=40))
    monkeypatch.setattr(phase, "_WINDOWED", phase._WINDOWED._replace(side=40))
    with np.errstate(divide="ignore"):
        assert phase._filter_bank(*sides)[0].dtype == np.float32
    assert metrics.score(*triple, "Q_P") == pytest.approx(whole, abs=1e-6)


def test_an_evaluators_names_are_given_in_full_only_beside_others():
    triple = noise(0)
    alone = metrics.score(*triple, "cddfuse.MI,cddfuse.AG")
    mixed = metrics.score(*triple, "MI,cddfuse.MI")
    assert list(alone) == ["MI", "AG"] and alone["MI"] == mixed["cddfuse.MI"]
    assert mixed["cddfuse.MI"] == pytest.approx(mixed["MI"] * math.log(2))


@pytest.mark.parametrize("sides", [(1, 1), (2, 9), (3, 3), (7, 8), (41, 43)])
def test_every_metric_takes_any_size_and_flat_images(sides):
    for triple in (noise(0, sides), [np.full(sides, 7, np.uint8)] * 3):
        assert metrics.score(*triple, metrics.EVERY, triple[0]).keys() == metrics.EVERY.keys()
