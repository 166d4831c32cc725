import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mjgan
from common import pixels
from common.buffers import Buffers
from common.errors import FusionError
from experiments import drawings
from mjgan import colour
from mjgan.paper import inference as paper
from mjgan.plus import inference as plus
from mjgan.plus import pyramid
from mjgan.thermal import levels
from tests.support import gap, psnr

MODELS = pytest.mark.parametrize("model", ["plus", "paper"])


@MODELS
@pytest.mark.parametrize("shape", [(1, 1), (37, 53), (37, 53, 3), (2, 300, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_the_result_is_like_the_visible_frame(model, shape, dtype):
    visible = pixels.to_depth(np.random.default_rng(0).integers(0, 256, shape, np.uint8), dtype)
    fused = mjgan.fuse_pair(np.full(shape[:2], 8000, np.uint16), visible, model)
    assert (fused.shape, fused.dtype) == (shape, dtype)
    assert np.isfinite(fused).all()


@MODELS
def test_constant_frames_give_a_finite_result(model):
    fused = mjgan.fuse_pair(np.full((40, 40), np.nan), np.zeros((40, 40, 3), np.float32), model)
    assert np.isfinite(fused).all()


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


@given(st.integers(1, 5), st.integers(1, 5), st.booleans())
def test_the_bands_rebuild_either_source(rows, columns, from_ir):
    ir, visible = np.random.default_rng(0).random((2, 16 * rows, 16 * columns), np.float32)
    context = pyramid.context(ir, visible)
    maps = [from_ir, 0, 1] * pyramid.LEVELS + [from_ir, not from_ir, context[0 if from_ir else 2]]
    planes = [np.full((4 * rows, 4 * columns), value, np.float32) for value in maps]
    fused = pyramid.blend(
        pyramid.analyse(ir, visible, context, Buffers()).bands, planes, pyramid.ArrayOps(Buffers())
    )
    assert gap(fused, ir if from_ir else visible) < 1e-5


@pytest.mark.parametrize(
    ("dtype", "bad"), [(np.uint16, [0, 65535, 16383]), (np.float32, [np.nan, np.inf, -9999])]
)
def test_dead_pixels_change_nothing_else(street, dtype, bad):
    ir, visible = street
    ir = ir if dtype == np.uint16 else (ir / 25 - 300).astype(dtype)
    damaged, rng = ir.copy(), np.random.default_rng(0)
    damaged[rng.integers(240, size=90), rng.integers(320, size=90)] = bad * 30
    near = cv2.dilate((damaged != ir).astype(np.uint8), np.ones((15, 15), np.uint8)) > 0
    difference = np.abs(
        mjgan.fuse_pair(damaged, visible).astype(int) - mjgan.fuse_pair(ir, visible)
    )
    assert difference[~near].max() <= 2
    assert difference[near].mean() < 0.5


def test_the_unit_of_the_thermal_frame_does_not_matter(street):
    ir, visible = street
    assert gap(mjgan.fuse_pair(ir / 25 - 300, visible), mjgan.fuse_pair(ir, visible)) <= 1
    shown = pixels.to_depth(levels.to_display(ir), np.uint8) // 2
    for same in (shown.astype(np.uint16) * 257, shown / 255, pixels.rgb(shown)):
        assert gap(mjgan.fuse_pair(same, visible), mjgan.fuse_pair(shown, visible)) <= 1


def test_a_fixed_range_sets_black_and_white(street):
    ir, visible = street
    fixed = mjgan.fuse_pair(ir, visible, ir_range=(7000, 9000))
    assert gap(fixed, mjgan.fuse_pair((ir - 7000) / 2000, visible)) <= 1
    with pytest.raises(FusionError, match="not below"):
        mjgan.fuse_pair(ir, visible, ir_range=(5, 5))


def test_a_range_in_another_unit_is_refused_but_not_one_that_misses_the_scene(street):
    counts, visible = street
    degrees = counts / 25 - 300
    for ir, span in ((counts, (15, 40)), (degrees + 273.15, (15, 40)), (degrees, (7000, 9000))):
        with pytest.raises(FusionError, match="another unit"):
            mjgan.fuse_pair(ir, visible, ir_range=span)
    waiting = mjgan.fuse_pair(degrees, visible, ir_range=(200, 400))
    assert gap(waiting, mjgan.fuse_pair(np.zeros_like(counts), visible)) == 0


@pytest.mark.parametrize("at_top", [False, True])
def test_telemetry_rows_are_not_heat(street, at_top):
    ir, rows = cv2.resize(street[0], (160, 120)), np.zeros((2, 160), np.uint16)
    rows[:, :80] = np.random.default_rng(0).integers(0, 65535, (2, 80))
    frame = np.vstack([rows, ir] if at_top else [ir, rows])
    assert gap(mjgan.fuse_pair(frame, street[1]), mjgan.fuse_pair(ir, street[1])) == 0
    assert mjgan.register(frame, street[1]).ir_size == (160, 120)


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


def test_likely_mistakes_are_named(street):
    ir, visible = street
    with pytest.raises(FusionError, match="swapped"):
        mjgan.fuse_pair(visible, ir)
    palette = cv2.applyColorMap(
        pixels.to_depth(levels.to_display(ir), np.uint8), cv2.COLORMAP_INFERNO
    )
    with pytest.raises(FusionError, match="false-colour"):
        mjgan.fuse_pair(palette, visible)
    isotherm = pixels.rgb(pixels.to_depth(levels.to_display(ir), np.uint8))
    isotherm[ir > np.percentile(ir, 99.5)] = 255, 0, 0
    with pytest.raises(FusionError, match="isotherm"):
        mjgan.fuse_pair(isotherm, visible)
    with pytest.raises(FusionError, match="bytes seem to be swapped"):
        mjgan.fuse_pair(ir.byteswap(), visible)
    with pytest.raises(FusionError, match="-1 to 1"):
        mjgan.fuse_pair(ir, visible / 127.5 - 1)
    with pytest.raises(FusionError, match="neither H x W"):
        mjgan.fuse_pair(ir, visible[..., :2])
    with pytest.raises(FusionError, match="aspect ratio"):
        mjgan.fuse_pair(ir[:, :240], visible)


@pytest.mark.parametrize(("model", "module"), [("plus", plus), ("paper", paper)])
def test_tiles_agree_with_the_whole(monkeypatch, model, module):
    pair = drawings.street((650, 410) if model == "plus" else (330, 210))
    whole = mjgan.fuse_pair(*pair, model)
    monkeypatch.setattr(paper, "MAX_WHOLE", 0)
    monkeypatch.setattr(module, "TILING", module.TILING._replace(side=160))
    assert not module.TILING.fits(pair[1])
    assert gap(mjgan.fuse_pair(*pair, model), whole) <= 1


@MODELS
def test_a_hot_object_does_not_make_the_rest_flicker(model, street):
    ir, visible = street
    hot = ir.copy()
    hot[20:120, :50] = 9500
    fuser, far = mjgan.Fuser(model), np.s_[:, 200:]
    levels = [fuser(frame, visible)[far].mean() for frame in [ir] * 2 + [hot] * 4 + [ir] * 2]
    assert np.abs(np.diff(levels)).max() < 1.5
    assert abs(mjgan.fuse_pair(hot, visible, model)[far].mean() - levels[0]) > 5
