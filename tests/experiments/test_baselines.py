import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from common import pixels
from common.models import run_folder, runtime
from experiments import packed_weights, regression_scores
from experiments.baselines import registry
from experiments.baselines.focus import nsct
from experiments.baselines.infrared import csf
from experiments.baselines.settings import Settings
from experiments.tables import catalogue, methods
from tests.support import gap, need_data, psnr, run_on_avx2

pytestmark = pytest.mark.slow

FAMILY = {row: family for family, row in regression_scores.ROWS}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize(("family", "row"), regression_scores.ROWS)
def test_every_row_matches_its_stored_scores(cache, family, row):
    need_data(*regression_scores.PAIRS[family])
    kept = json.loads(regression_scores.PATH.read_text())[f"{family} {row}"]
    found = regression_scores.of_row(family, row, cache)
    assert found.keys() == kept.keys() and len(found) >= 2
    for pair in kept:
        assert found[pair] == pytest.approx(kept[pair], rel=2e-3)


@pytest.mark.parametrize("row", registry.LEARNED)
def test_a_graph_equals_its_keras_network(cache, row, cards):
    folder = packed_weights.FOLDER / registry.WEIGHTS[row]
    method = methods.find(FAMILY[row], row, cache)
    method.load()
    frames = [x[64:160, 96:224] for x in cards[0][::2]]
    if FAMILY[row] == "mjgan":
        frames = [pixels.grey(x)[..., None] for x in frames]
    sources = [x[None].astype(np.float32) / 127.5 - 1 for x in frames]
    found = runtime.Graph(cache / "graphs" / method.digest / run_folder.GRAPH, 1)(*sources)[0]
    assert np.abs(found - np.asarray(packed_weights.unpacked(folder)(sources))).mean() < 1e-4


@pytest.mark.parametrize("row", registry.CLASSICAL)
@pytest.mark.parametrize("sides", [(61, 83), (20, 17)])
def test_a_classical_method_gives_back_an_image_fused_with_itself(cache, row, sides, street):
    image = pixels.grey(street[1])[100:, 100:][: sides[0], : sides[1]].copy()
    fused = methods.find(FAMILY[row], row, cache).load()(image, image)
    assert gap(fused, image) <= (12 if row == "CSR" else 1)  # A sparse code drops faint detail.


@pytest.mark.parametrize("row", [*registry.CLASSICAL, *registry.LEARNED])
def test_blank_sources_are_no_trouble(cache, row):
    blank = np.full((48, 64), 90, np.uint8)
    with np.errstate(invalid="raise"):
        fused = methods.find(FAMILY[row], row, cache).load()(blank, blank)
    if row in catalogue.NETWORKS:  # Their results are stretched, so the level may be any.
        assert fused.shape == blank.shape
    else:
        assert gap(fused[8:-8, 8:-8], blank[8:-8, 8:-8]) <= (1 if row in registry.CLASSICAL else 8)


@pytest.mark.parametrize("row", ["DWT", "NSCT", "MST-SR", "ECNN", "IFCNN", "MsCNN"])
def test_a_focus_method_beats_either_frame_and_their_average(cache, row, cards):
    (a, _, b), truth = cards
    fused, average = (methods.find("msgan", x, cache).load()(a, b) for x in (row, "average"))
    assert psnr(fused, truth) > max(psnr(x, truth) for x in (a, b, average))


@given(st.integers(8, 80), st.integers(8, 80))
def test_the_contourlet_filters_lose_nothing(height, width):
    responses = list(nsct._filters(height, width))
    assert len(responses) == 44
    np.testing.assert_allclose(np.square(responses).sum(0), 1, atol=1e-5)


def test_csf_differentiates_its_classifier_correctly():
    classifier = csf.generator(Settings()).get_layer("classifier")
    x = tf.constant(np.random.default_rng(0).normal(size=(1, 32, 48, 24)), tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(x)
        logit = classifier.logits(x)[0, 1]
    expected = tape.gradient(logit, x).numpy()
    assert gap(classifier(x, wanted=1).numpy(), expected) < 1e-4 * np.abs(expected).max()


@pytest.mark.parametrize("name", [x.name for x in registry.LEARNED.values()])
def test_each_learned_baseline_takes_a_step_and_validates(tmp_path, data, name):
    flags = f"--flagfile=experiments/flags/{name}.flags", f"--data={data}", f"--run_dir={tmp_path}"
    small = "--batch_size=1", "--patch_size=64", "--steps=1", "--threads=1"
    run_on_avx2("experiments.baselines.train", *flags, *small, without=["tf2onnx"])
    (entry,) = run_folder.read_record(tmp_path)["history"]
    assert entry["losses"] and all(0 < value < np.inf for value in entry["losses"].values())


def test_the_weights_stay_small():
    assert {x.name for x in packed_weights.FOLDER.iterdir()} == set(registry.WEIGHTS.values())
    assert sum(path.stat().st_size for path in packed_weights.FOLDER.glob("*/*")) < 15e6


def test_the_ablations_took_the_same_steps_as_the_complete_model():
    found = {row: methods.find("mjgan", row, Path("unused"), seed=2) for row in catalogue.ABLATIONS}
    assert len({x.schedule for x in found.values()}) == 1
    flags = [run_folder.read_record(x.record)["flags"] for x in found.values()]
    switches = [(x["mfe"], x["jaf"], x["warmup_share"] < 1) for x in flags]
    assert switches == [(1, 1, 0), (0, 1, 1), (1, 0, 1), (0, 0, 1), (1, 1, 1)]
