import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mjgan
from common import pixels
from common.buffers import Buffers
from experiments import drawings
from mjgan import colour
from mjgan.paper import inference as paper
from mjgan.plus import inference as plus
from mjgan.thermal import levels
from tests.support import correlation, gap, psnr

MODELS = pytest.mark.parametrize("model", ["plus", "paper"])


@MODELS
@pytest.mark.parametrize("shape", [(1, 1), (37, 53), (37, 53, 3), (2, 300, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_the_result_is_like_the_visible_frame(model, shape, dtype):
    visible = pixels.to_depth(np.random.default_rng(0).integers(0, 256, shape, np.uint8), dtype)
    fused = mjgan.fuse_pair(np.full(shape[:2], 8000, np.uint16), visible, model)
    assert (fused.shape, fused.dtype) == (shape, dtype)
    assert 0 <= fused.min() <= fused.max() <= pixels.dtype_max(fused.dtype) + 1e-4
    if visible.size > 1:  # The infrared frame is flat, so all that there is to show is the other.
        assert correlation(pixels.grey(fused), pixels.grey(visible)) > 0.6


@pytest.mark.parametrize("level", [0, 0.3, 1])
def test_constant_frames_give_a_constant_result(level):
    fused = mjgan.fuse_pair(np.full((40, 40), 21.5), np.full((40, 40, 3), level, np.float32))
    assert np.ptp(fused) < 0.05 and fused.mean() == pytest.approx(max(level, 0.5), abs=0.35)


@MODELS
def test_an_infrared_frame_with_no_data_leaves_the_visible_one(model, street):
    assert gap(mjgan.fuse_pair(np.full((240, 320), np.nan), street[1], model), street[1]) <= 1


@MODELS
def test_a_person_in_smoke_stands_out(model, street):
    ir, visible = street
    around = np.s_[125:165, 225:262]
    hot = ir[around] > 8150

    def contrast(image):
        grey = pixels.grey(image)[around].astype(float)
        return grey[hot].mean() - grey[~hot].mean()

    assert abs(contrast(visible)) < 10
    assert contrast(mjgan.fuse_pair(ir, visible, model)) > 60


def test_a_person_in_glare_stands_out(street):
    ir, visible = street[0], street[1].copy()
    cv2.circle(visible, (166, 155), 50, (255, 255, 255), -1)
    fused = pixels.grey(mjgan.fuse_pair(ir, cv2.GaussianBlur(visible, (0, 0), 3)))[135:180, 150:182]
    hot = ir[135:180, 150:182] > 8150
    assert fused[hot].mean() - fused[~hot].mean() > 25


@pytest.mark.parametrize("noisy", [0, 1])
def test_noise_is_not_amplified(street, noisy):
    clean = [pixels.to_depth(levels.to_display(street[0]), np.uint8), pixels.grey(street[1])]
    sources = list(clean)
    sources[noisy] = pixels.rescale(
        clean[noisy] + np.random.default_rng(0).normal(0, 5, (240, 320)), 1, np.uint8
    )
    added = mjgan.fuse_pair(*sources).astype(float) - mjgan.fuse_pair(*clean)
    assert added.std() < 5


@given(st.tuples(*[st.integers(0, 255)] * 3), st.floats(0.02, 0.98))
def test_colour_keeps_its_hue_at_any_brightness(rgb, brightness):
    visible = np.float32([[rgb]]) / 255
    luma = pixels.grey(visible)
    run_generator = colour.recolour(np.float32([[brightness]]), visible, luma, 1.0, Buffers())
    assert pixels.grey(run_generator) == pytest.approx(brightness, abs=1e-4)
    assert -1e-4 <= run_generator.min() <= run_generator.max() <= 1 + 1e-4
    before, after = (visible - luma).ravel(), run_generator.ravel() - brightness
    assert np.cross(before, after) == pytest.approx(0, abs=1e-4)
    assert -1e-6 <= before @ after <= before @ before + 1e-4


@MODELS
@pytest.mark.parametrize("gain", [4, 16, 64])
def test_fewer_bits_in_sixteen_fuse_as_well_as_eight(model, street, gain):
    ir, visible = street
    deep = mjgan.fuse_pair(ir, np.uint16(visible) * gain, model)
    assert psnr(pixels.rescale(deep, 1 / gain, np.uint8), mjgan.fuse_pair(ir, visible, model)) > 45


def test_one_highlight_in_floats_darkens_nothing_and_stays(street):
    ir, visible = street
    lit = np.float32(visible) / 255
    lit[30:32, 20:22] = 8
    fused = mjgan.fuse_pair(ir, lit)
    assert gap(255 * fused[100:], mjgan.fuse_pair(ir, visible)[100:]) < 2
    assert fused[30:32, 20:22].min() > 7


def test_where_the_visible_frame_is_transparent_the_thermal_one_shows(street):
    ir, visible = street
    cut = np.dstack([visible, np.full(ir.shape, 255, np.uint8)])
    cut[:, :40] = 0
    fused = mjgan.fuse_pair(ir, cut)
    assert gap(fused[:, :40, 0], 255 * levels.to_display(ir)[:, :40]) <= 1
    assert psnr(fused[:, 80:], mjgan.fuse_pair(ir, visible)[:, 80:]) > 35


@pytest.mark.parametrize(("model", "module"), [("plus", plus), ("paper", paper)])
def test_tiles_agree_with_the_whole(monkeypatch, model, module):
    pair = drawings.street((650, 410) if model == "plus" else (330, 210))
    whole = mjgan.fuse_pair(*pair, model)
    monkeypatch.setattr(paper, "MAX_WHOLE", 0)
    monkeypatch.setattr(module, "TILING", module.TILING._replace(side=160))
    assert not module.TILING.fits(pair[1])
    assert gap(mjgan.fuse_pair(*pair, model), whole) <= 1


@pytest.mark.parametrize("model", ["plus", pytest.param("paper", marks=pytest.mark.slow)])
def test_a_hot_object_does_not_make_the_rest_flicker(model, street):
    ir, visible = street
    hot = ir.copy()
    hot[20:120, :50] = 9500
    fuser, far = mjgan.Fuser(model), np.s_[:, 200:]
    levels = [fuser(frame, visible)[far].mean() for frame in [ir] * 2 + [hot] * 4 + [ir] * 2]
    assert np.abs(np.diff(levels)).max() < 1.5
    assert abs(mjgan.fuse_pair(hot, visible, model)[far].mean() - levels[0]) > 5
