import cv2
import keras
import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from common.data import datasets
from msgan import photographs
from msgan.paper import losses, networks, synthetic, training
from msgan.paper.wavelet import Decompose, Reconstruct
from msgan.settings import Settings
from tests.support import gap, need_data

pytestmark = pytest.mark.slow


@given(
    st.sampled_from(["haar", "db2", "sym4", "bior2.2", "coif1"]),
    st.integers(4, 9),
    st.integers(4, 9),
)
def test_the_wavelet_layers_equal_pywavelets(wavelet, rows, columns):
    x = np.random.default_rng(0).random((2, 2 * rows, 2 * columns, 3), np.float32)
    approximation, details = pywt.dwt2(x, wavelet, "periodization", axes=(1, 2))
    bands = Decompose(wavelet)(x)
    np.testing.assert_allclose(bands, [approximation, *details], atol=1e-5)
    np.testing.assert_allclose(Reconstruct(wavelet)(bands), x, atol=1e-5)


def kernels(model):
    return [tuple(x.shape) for x in model.weights if len(x.shape) == 4]


def test_width_64_builds_table_1():
    stages = [(3, 3, 64), (4, 64, 128), (4, 128, 256), (4, 256, 512), (4, 512, 512)]
    encoder = [k for size, a, b in stages for k in ((size, size, a, b), (3, 3, b, b))]
    assert kernels(networks.discriminator(64, 5)) == encoder
    found = kernels(networks.generator(64, 5, "band"))
    assert found[:10] == encoder
    assert [k[2] for k in found[10:-1:3]] == [512, 256, 128, 64]  # ConvT keeps its outputs third.
    assert [k[3] for k in found[10:-1] if k[0] == 3] == [512, 512, 256, 256, 128, 128, 64, 64]
    assert found[-1] == (3, 3, 64, 3)


def test_coarser_scales_are_shallower_and_an_untrained_correction_averages():
    scales = networks.Scales(2, "haar", 2, "correction")
    assert [len(kernels(x)) for x in scales.generators] == [23, 18, 13]
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 2, 32, 64, 3)).astype("float32")
    np.testing.assert_allclose(scales.model([a, b]), (a + b) / 2, atol=1e-5)
    assert max(np.abs(band).max() for band in scales.decompose(np.sign(a))) <= 1 + 1e-6


def test_the_game_follows_equations_2_and_3():
    real, fake = np.log([[3.0]]), np.log([[0.25]])  # Probabilities of 0.75 and 0.2.
    assert float(losses.discriminator(real, fake)) == pytest.approx(-np.log(0.75 * 0.8))
    assert float(losses.adversarial(fake)) == pytest.approx(-np.log(0.2))


def test_pre_training_keeps_the_scales_apart_and_mscnn_has_no_critics(monkeypatch, cards):
    pair = np.dstack([cards[0][0], cards[0][2], cards[1]])
    monkeypatch.setattr(datasets, "train_and_validation", lambda *_: ([], []))
    monkeypatch.setattr(synthetic, "pairs", lambda *_: [pair])
    tiny = {"width": 2, "patch_size": 32, "batch_size": 2, "steps": 10, "output": "correction"}
    task = training.task(Settings(**tiny))
    assert [(x.name, x.steps) for x in task.phases[1:]] == [
        ("pre-training", 5),
        ("joint training", 5),
    ]
    batch = {name: keras.ops.array(x) for name, x in task.batch(0).items()}
    bands, phase = task.phases[1].forward(batch), task.phases[1]
    before, after = (phase.generator_loss(batch, x) for x in (bands, [bands[0] + 1, *bands[1:]]))
    assert {name for name in before if name[:2] == "L1" and before[name] != after[name]} == {
        "L1 level 1"
    }
    terms = [name for name in phase.critic_loss(batch, bands) if "accuracy" not in name]
    assert len(task.critics) == len(terms) == 3
    plain = training.task(Settings(**tiny, adversarial_weight=0))
    assert not plain.critics and not any(x.critic_loss for x in plain.phases)


@given(st.integers(0, 10**6))
def test_each_region_is_sharp_in_one_source_with_a_blur_of_its_own(seed):
    photograph = np.random.default_rng(0).integers(0, 256, (60, 90, 3), np.uint8)
    mask = np.zeros((60, 90), np.uint8)
    mask[5:35, 5:35] = mask[30:55, 60:85] = 255
    a, b, truth = np.dsplit(synthetic.make_pair(photograph, mask, np.random.default_rng(seed)), 3)
    assert gap(truth, photograph) == 0
    labels = cv2.connectedComponents(mask)[1]
    sharp = [[gap(x[labels == n], truth[labels == n]) == 0 for x in (a, b)] for n in range(3)]
    assert all(sum(region) == 1 for region in sharp)
    assert sharp[0] != sharp[1]


def test_the_synthetic_set_has_about_1200_pairs_split_40_40_20(monkeypatch):
    need_data("segmentation")
    monkeypatch.setattr(synthetic, "make_pair", lambda *_: None)
    splits = (datasets.load("segmentation", x, photographs.ROLES) for x in ("train", "test", "val"))
    assert [len(list(synthetic.pairs(split))) for split in splits] == [474, 474, 237]
