import dataclasses
import functools
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common import metrics, pixels
from common.cli import options
from common.data import datasets
from common.io import images
from common.training import resume
from common.training.settings import OPERATIONAL
from experiments import packed_weights
from experiments.baselines import registry
from experiments.tables import (
    cache_keys,
    catalogue,
    claims,
    intervals,
    methods,
    records,
    retraining,
)
from msgan import fuse_lytro
from tests.support import ROOT, need_data, refused, run

pytestmark = pytest.mark.slow

PUBLISHED = ROOT / "experiments" / "results"
NO_FUSING = "from common.models import runtime; runtime.Graph = None"


def read(folder, name):
    return pd.read_csv(folder / f"{name}.csv", index_col="method")


def tables(work, *arguments, **more):
    return run("experiments.tables", *arguments, f"--work_dir={work}", **more)


def test_table_1_is_what_is_published_and_clears_its_floor(tmp_path):
    need_data("tno")
    tables(tmp_path, "mjgan_table1", "--only=MSVD,literal,paper,plus")
    found, published = read(tmp_path / "tables", "mjgan_table1"), read(PUBLISHED, "mjgan_table1")
    pd.testing.assert_frame_equal(found, published.loc[found.index], False, rtol=1e-3)
    assert "roadscene" in found["trained_on"]["plus"] and found["trained_on"]["paper"] == "tno"
    for name, least in {"MSSIM": 0.86, "SD": 32, "SF": 8.5, "Qabf": 0.37}.items():
        assert found[name]["paper"] >= least


@pytest.mark.parametrize("name", catalogue.SCORED)
def test_a_published_table_has_every_row_and_is_the_mean_of_its_pairs(name):
    table, published = catalogue.SCORED[name], read(PUBLISHED, name)
    assert list(published.index) == [*table.rows, *table.models]
    assert set(intervals.reported(name).index) <= set(published.index)
    for path in (PUBLISHED / "pairs").glob(f"{name}*.csv"):
        means = (
            read(path.parent, path.stem)
            .drop(columns=["pair", "scene", "seed"], errors="ignore")
            .groupby("method")
            .mean(skipna=False)
        )
        np.testing.assert_allclose(published.loc[means.index, means.columns], means, atol=1e-4)


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_a_published_table_has_short_rows(name):
    assert max(map(len, (PUBLISHED / f"{name}.md").read_text().splitlines())) <= 170


def test_a_standard_list_takes_an_evaluator_and_says_what_was_trained_on(tmp_path):
    need_data("tno", "tno_cddfuse")
    visible = datasets.data_dir() / "ivif/tno_cddfuse/vis"
    flags = "--only=average,plus", f"--row=Mine={visible}", "--metrics=tang.PSNR,tang.Nabf"
    tables(tmp_path, "tno_cddfuse", *flags, "--against=Mine")
    found = read(tmp_path / "tables", "tno_cddfuse")
    assert found["PSNR"].idxmax() == "average" and found["PSNR_p"]["average"] < 0.001
    assert found["Nabf"]["Mine"] == 0 and list(found["pairs"]) == [25] * 3
    page = (tmp_path / "tables/tno_cddfuse.md").read_text()
    assert re.search(r"plus has [5-9] of these 25 pairs", page) and "tang evaluator" in page


def test_the_two_copies_of_msgans_row_agree():
    assert (
        intervals.reported("msgan_table2").loc["paper"].drop("pairs").to_dict()
        == fuse_lytro.REPORTED
    )


def test_the_erratum_on_msgans_rows_is_what_the_published_results_score():
    published = read(intervals.REPORTED, "lytro_published")
    paper = intervals.reported("msgan_table2").drop(columns="pairs")
    for row, method in (("ECNN", "IFCNN-MAX"), ("IFCNN", "IFCNN-MEAN")):
        assert list(paper.loc[row]) == list(published.loc[method, paper.columns])
    assert (published.loc["ECNN", paper.columns] > paper.loc["paper"]).all()


def test_table_2_admits_its_two_pairs_and_a_rerun_fuses_nothing(tmp_path):
    need_data("osu")
    flags = "mjgan_table2", "--only=DCHWT,plus"
    first = tables(tmp_path, *flags).stdout
    assert "only 2 of the paper's 24 pairs" in (tmp_path / "tables/mjgan_table2.md").read_text()
    assert tables(tmp_path, *flags, before=NO_FUSING).stdout == first
    # As after an interruption: only what is missing is made.
    lost, *kept = sorted(tmp_path.glob("cache/fused/*/*.png"))
    lost.unlink()
    times = [path.stat().st_mtime_ns for path in kept]
    assert tables(tmp_path, *flags).stdout == first
    assert lost.exists() and times == [path.stat().st_mtime_ns for path in kept]
    for figure in ("crops.jpg", "curves.png"):
        assert images.read(tmp_path / "figures/mjgan_table2" / figure).std() > 10


@pytest.fixture
def own(tmp_path, data):
    """A folder of pairs, and one of results: the visible frames themselves, as 16-bit TIFF."""
    pairs = shutil.copytree(data, tmp_path / "pairs")
    for path in (data / "vis").iterdir():
        deep = pixels.to_depth(images.read(path), np.uint16)
        images.write(tmp_path / "mine" / f"{path.stem}.TIF", deep)
    return pairs, tmp_path / "mine"


def test_a_folder_becomes_a_row_and_its_name_stays_text(tmp_path, own):
    pairs, mine = own
    flags = "mjgan_table2", f"--data={pairs}", "--only=average", f"--row=@A|B <i> $x_1$ 5%={mine}"
    tables(tmp_path, *flags)
    found = read(tmp_path / "tables", "mjgan_table2")
    row = found.loc["'@A|B <i> $x_1$ 5%"]
    deviations = [metrics.grey(images.read(x)).std() for x in (pairs / "vis").iterdir()]
    assert row["pairs"] == 3 and row["SD"] == pytest.approx(np.mean(deviations), rel=1e-3)
    assert r"@A\|B &lt;i&gt;" in (tmp_path / "tables/mjgan_table2.md").read_text()
    assert r"\$x\_1\$ 5\%" in (tmp_path / "tables/mjgan_table2.tex").read_text()

    # The cache follows contents, not names: of a result, and of a source.
    images.write(mine / "0.TIF", images.read(mine / "0.TIF") // 2)
    images.write(pairs / "ir/1.png", images.read(pairs / "ir/1.png") // 2)
    tables(tmp_path, *flags)
    assert (read(tmp_path / "tables", "mjgan_table2")["SD"] != found["SD"]).all()


def test_a_row_with_a_missing_or_misshapen_image_is_refused(tmp_path, own):
    pairs, mine = own
    flags = "mjgan_table2", f"--data={pairs}", "--only=average", f"--work_dir={tmp_path}"
    images.write(mine / "1.TIF", images.read(mine / "1.TIF")[6:-6])
    refused("experiments.tables", *flags, f"--row={mine}", naming=["1.TIF", "128 x 84"])
    (mine / "1.TIF").unlink()
    refused("experiments.tables", *flags, f"--row={mine}", naming=[mine, "named 1"])
    refused("experiments.tables", *flags, f"--row=plus={mine}", naming=["plus is taken"])
    assert not (tmp_path / "tables").exists()


def test_exported_pairs_give_the_same_table(tmp_path):
    need_data("osu")
    tables(tmp_path, "mjgan_table2", f"--export_pairs={tmp_path / 'pairs'}")
    tables(tmp_path, "mjgan_table2", "--only=MSVD", f"--data={tmp_path / 'pairs/osu'}")
    found, published = read(tmp_path / "tables", "mjgan_table2"), read(PUBLISHED, "mjgan_table2")
    assert found["VIF"]["MSVD"] == pytest.approx(published["VIF"]["MSVD"], rel=1e-3)


def test_a_folder_that_a_model_trained_on_is_said_to_be_so(tmp_path, own):
    need_data("msrs_day")
    seen = datasets.load("msrs_day", "train", ("ir", "vis"))[0]
    for role, path in seen.paths.items():  # Under another name, size and format.
        images.write(own[0] / role / "renamed.jpg", pixels.resized(images.read(path), (320, 240)))
    tables(tmp_path, "mjgan_table4", f"--data={own[0]}", "--only=paper,plus")
    page = (tmp_path / "tables/mjgan_table4.md").read_text()
    assert page.startswith("# pairs,") and "MSRS" not in page
    assert "plus has 1 of these 4 pairs in its training data" in page and "paper has" not in page


def test_retraining_takes_a_rows_flag_file_once_for_each_seed(tmp_path, data):
    tiny = f"--data={data}", "--width=2", "--steps=2", "--batch_size=2", "--warmup_share=1"
    flags = "mjgan_table6", f"--data={data}", "--only=without both", "--retrain", "--seeds=2"
    tables(tmp_path, *flags, *(f"--train_flag={flag}" for flag in (*tiny, "--head_start=0")))
    row = read(tmp_path / "tables", "mjgan_table6").loc["without both"]
    assert (row["trained_on"], row["seeds"], row["pairs"]) == (str(data), 2, 3)
    assert row["schedule"] == "2 steps of 2 x 48 px, cosine 0.003"
    first, second = read(tmp_path / "tables/pairs", "mjgan_table6").groupby("seed")["SD"].mean()
    assert first != second and row["SD_low"] < min(first, second)


def test_a_recorded_row_is_left_out_for_other_pairs(tmp_path, data):
    tables(tmp_path, "mjgan_table1", f"--data={data}", "--only=literal,average")
    assert list(read(tmp_path / "tables", "mjgan_table1").index) == ["average"]


@pytest.mark.parametrize("row", dict.fromkeys([*registry.TRIALS, *catalogue.ABLATIONS]))
def test_retraining_would_use_the_flags_of_each_kept_run(tmp_path, monkeypatch, row):
    commands, done = [], subprocess.CompletedProcess([], 0)
    monkeypatch.setattr(subprocess, "run", lambda words, **_: commands.append(words) or done)
    monkeypatch.chdir(ROOT)
    family = (registry.TRIALS | registry.ABLATIONS)[row].family
    kind = packed_weights.KINDS[family]
    for seed in range(3 if row in catalogue.ABLATIONS else 1):
        name = retraining.trained(family, row, seed, tmp_path, ()).name
        folder = records.FOLDER if registry.is_recorded(row, seed) else packed_weights.FOLDER
        kept = dataclasses.asdict(resume.saved_settings(kind, folder / name))
        typed = commands[-1][3:]
        inherited = resume.tuning_defaults(options.parse(kind, typed)[0])
        again = dataclasses.asdict(options.parse(kind, inherited + typed)[0])
        assert {flag for flag in kept if kept[flag] != again[flag]} <= {*OPERATIONAL, "precision"}


def test_table_7_names_its_device_and_counts_parameters(tmp_path):
    need_data("tno", "osu", "roadscene", "msrs_day", "msrs_night")
    tables(tmp_path, "mjgan_table7", "--only=DenseFuse,plus", "--timed_pairs=1")
    found = read(tmp_path / "tables", "mjgan_table7")
    assert list(found.index) == ["DenseFuse", "plus"] and found["device"].notna().all()
    assert found["parameters_K"]["DenseFuse"] == 74.2 and found["TNO_s_paper"]["DenseFuse"] == 0.77
    assert (found[["TNO_s", "OSU_s", "RoadScene_s", "MSRS_s"]] > 0).all(axis=None)


def test_msgans_table_1_differs_from_the_papers_only_by_the_skips(tmp_path):
    tables(tmp_path, "msgan_table1", f"--output_dir={tmp_path}")
    found = pd.read_csv(tmp_path / "msgan_table1.csv")
    for name in ("normalisation", "activation"):
        assert found[name].equals(found[f"{name}_paper"])
    differing = found["layer"][found["convolution"] != found["convolution_paper"]]
    assert list(differing) == ["De_1", "De_1", "De_2", "De_3", "De_4"]
    assert found.equals(pd.read_csv(PUBLISHED / "msgan_table1.csv"))


def test_other_weights_are_cached_apart(tmp_path):
    folder = shutil.copytree(ROOT / "checkpoints/mjgan_plus", tmp_path / "run")
    before = methods.find("mjgan", str(folder), tmp_path).digest
    shutil.copyfile(ROOT / "checkpoints/mjgan_paper/generator.onnx", folder / "generator.onnx")
    assert methods.find("mjgan", str(folder), tmp_path).digest != before


@pytest.mark.parametrize(
    ("changed", "stale"),
    [
        ("common/pixels.py", {"MSVD", "CSF", "without JAF", "plus", "average"}),
        ("experiments/baselines/adapters.py", {"MSVD", "CSF", "average"}),
        ("experiments/baselines/infrared/msvd.py", {"MSVD"}),
        ("experiments/baselines/layers.py", {"CSF"}),
        ("mjgan/paper/networks.py", {"without JAF"}),
        ("experiments/tables/formats.py", set()),
    ],
)
def test_a_change_of_code_redoes_the_rows_that_use_it(tmp_path, monkeypatch, changed, stale):
    def keys():
        monkeypatch.setattr(cache_keys, "_module", functools.cache(parse))
        rows = "MSVD", "CSF", "without JAF", "plus", "average"
        return {row: methods.find("mjgan", row, tmp_path).digest for row in rows}

    for package in ("common", "mjgan", "msgan", "experiments"):
        left_out = shutil.ignore_patterns("weights", "results", "__pycache__")
        shutil.copytree(ROOT / package, tmp_path / package, ignore=left_out)
    monkeypatch.setattr(cache_keys, "ROOT", tmp_path)
    parse, path = cache_keys._module.__wrapped__, tmp_path / changed
    before = keys()
    path.write_text(path.read_text() + "# A comment.\n")
    assert keys() == before
    path.write_text(path.read_text() + "GAIN = 2\n")
    assert {row for row, key in keys().items() if key != before[row]} == stale


def test_a_key_is_not_made_from_a_module_that_is_gone():
    with pytest.raises(ModuleNotFoundError):
        cache_keys.of_code("mjgan.networks")


def test_leads_are_paired_and_ranks_count_the_rows_ahead():
    base = np.array([10.0, 30.0, 90.0])
    offsets = {"complete": 0, "without MFE": 1, "without JAF": -2, "not the paper's": 5}
    scores = pd.concat(
        pd.DataFrame({"method": name, "pair": list("abc"), "scene": list("abc"), "SD": base + x})
        for name, x in offsets.items()
    )
    leads = claims.leads("mjgan_table6", scores)
    assert leads[["lead", "lead_low", "lead_high"]].to_numpy().tolist() == [[-1] * 3, [2] * 3]
    assert claims.ranks(leads).endswith("among 3 of its rows: SD 2 (1).")


@given(st.lists(st.floats(-9, 9), min_size=2, max_size=4), st.integers(0, 99))
def test_an_interval_covers_every_seed_and_is_no_narrower_than_that_of_the_scenes(luck, draw):
    scenes = pd.DataFrame({"scene": range(6), "x": np.random.default_rng(draw).normal(size=6)})
    scores = pd.concat(
        [scenes.assign(seed=seed, x=scenes["x"] + x) for seed, x in enumerate(luck)],
        ignore_index=True,
    )
    (_, low, high), (_, bare_low, bare_high) = (
        intervals.estimate(x).loc["x"] for x in (scores, scenes)
    )
    assert scores.groupby("seed")["x"].mean().between(low, high).all()
    assert high - low >= bare_high - bare_low - 1e-9


def test_with_alike_scenes_the_interval_is_students():
    scores = pd.DataFrame({"scene": [0, 1] * 3, "seed": [0, 0, 1, 1, 2, 2]})
    found = intervals.estimate(scores.assign(x=scores["seed"] + 1.0)).loc["x"]
    assert list(found) == pytest.approx([2, 2 - 2.484, 2 + 2.484], abs=1e-3)
