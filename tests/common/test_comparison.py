import csv
import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.comparison import markup, statistics
from common.comparison.page import Page
from common.data import datasets
from tests.support import need_data, refused, run


@given(st.lists(st.floats(-9, 9), min_size=2, max_size=12), st.integers(2, 5))
def test_more_frames_of_the_same_scenes_change_neither_interval_nor_test(values, copies):
    once, scenes = np.array(values)[:, None], list(range(len(values)))
    many = np.tile(once, (copies, 1))
    low, high = expected = statistics.interval(once, scenes)
    np.testing.assert_allclose(statistics.interval(many, scenes * copies), expected, atol=1e-9)
    assert min(values) - 1e-9 <= low <= high <= max(values) + 1e-9
    assert statistics.p_values(many, 0 * many, scenes * copies) == pytest.approx(
        statistics.p_values(once, 0 * once, scenes), abs=0.01
    )


def test_an_interval_is_as_wide_as_the_standard_error_says():
    values = np.random.default_rng(1).normal(size=(400, 1))
    low, high = statistics.interval(values, range(400))[:, 0]
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.08)


def test_the_paired_test_comes_to_the_exact_count_of_swaps():
    rng = np.random.default_rng(2)
    others = 50 * rng.normal(size=(9, 3))  # Far wider than the gaps, which only pairing reveals.
    gaps = np.stack([rng.normal(0.6, 1, 9), np.zeros(9), [np.nan, *range(8)]], 1)
    swaps = np.array(list(itertools.product((-1, 1), repeat=9)))
    exact = np.mean(np.abs(swaps @ gaps[:, 0]) >= abs(gaps[:, 0].sum()) - 1e-9)
    found = statistics.p_values(others + gaps, others, range(9))
    assert list(found) == pytest.approx([exact, 1, np.nan], abs=0.01, nan_ok=True)


def page(names=("a", "b", "c", "d"), count=2):
    values = [(0.5, 0.3), (0.90001, 0.1), (0.9, 0.2), (0.7, float("nan"))]
    rows = [
        {"method": name, "pairs": 3}
        | {f"M{n}{x}": own[n % 2] for n in range(count) for x in ("", "_low", "_high")}
        for name, own in zip(names, values, strict=True)
    ]
    return Page("Title", rows, {f"M{n}": not n % 2 for n in range(count)})


def test_the_best_is_bold_and_the_second_underlined_whichever_way_is_better():
    text = markup.as_markdown(page())
    assert "| b | **0.9000** | **0.1000** |\n| c | **0.9000** | <u>0.2000</u> |" in text
    assert "| a | 0.5000 | 0.3000 |" in text and "| d | <u>0.7000</u> |  |" in text
    assert r"c & \textbf{0.9000} & \underline{0.2000} \\" in markup.as_latex(page())


@given(st.integers(1, 40))
def test_rows_stay_short_and_no_column_is_lost(count):
    lines = markup.as_markdown(page(count=count)).splitlines()
    assert max(map(len, lines)) <= 170
    heads = re.findall(r"M\d+", "".join(x for x in lines if x.startswith("| method")))
    assert heads == [f"M{n}" for n in range(count)] * 2  # The scores, and their intervals.


def test_names_stay_text():
    odd = page(["[1] a_b & 5%", "*x*\n|y", "<i>", r"\end{table}"])
    assert r"{[}1] a\_b \& 5\% &" in markup.as_latex(odd)
    assert r"\textbackslash{}end\{table\} &" in markup.as_latex(odd)
    assert r"| \*x\* \|y |" in markup.as_markdown(odd) and "<i>" not in markup.as_markdown(odd)


def test_a_named_set_and_folders_make_a_table_without_the_research_packages():
    need_data("tno_cddfuse")
    ir, visible = (datasets.data_dir() / "ivif/tno_cddfuse" / x for x in ("ir", "vis"))
    flags = "--set=tno_cddfuse", f"--fused={ir}", f"--fused={visible}/", f"--against={visible}"
    flags += ("--metrics=cddfuse.MSE,cddfuse.SF",)
    plain = ["pandas", "scipy", "keras", "experiments"]
    latex = run("common.score", *flags, "--format=latex", without=plain).stdout
    first, second = csv.DictReader(run("common.score", *flags, "--format=csv").stdout.splitlines())
    assert first["MSE"] == second["MSE"] and float(first["MSE_p"]) == 1 and not second["SF_p"]
    assert float(second["SF_low"]) < float(second["SF"]) < float(second["SF_high"])
    assert rf"\textbf{{{max(float(x['SF']) for x in (first, second)):.2f}}}" in latex
    assert "\nvis & " in latex and "against vis:" in latex and "cddfuse evaluator" in latex
    refused("common.score", "--set=segmentation", f"--fused={ir}", naming=["tno_cddfuse"])
    refused("common.score", "--set=tno", f"--fused={ir}", naming=[ir, "has no image named"])
