"""Thermal frames as cameras save them."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mjgan
from common import pixels
from common.errors import FusionError
from common.frame import Frame
from mjgan.thermal import levels, repair
from tests.support import gap, psnr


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


def test_likely_mistakes_are_named(street):
    ir, visible = street
    with pytest.raises(FusionError, match="swapped"):
        mjgan.fuse_pair(visible, ir)
    with pytest.raises(FusionError, match="is a photograph"):
        mjgan.fuse_pair(visible, visible)
    isotherm = pixels.rgb(pixels.to_depth(levels.to_display(ir), np.uint8))
    isotherm[ir > np.percentile(ir, 99.5)] = 255, 0, 0
    with pytest.raises(FusionError, match="isotherm"):
        mjgan.fuse_pair(isotherm, visible)
    for counts in (ir, ir // 4):  # The second spans only a few values of its high byte.
        with pytest.raises(FusionError, match="bytes seem to be swapped"):
            mjgan.fuse_pair(counts.byteswap(), visible)
    with pytest.raises(FusionError, match="-1 to 1"):
        mjgan.fuse_pair(ir, visible / 127.5 - 1)
    with pytest.raises(FusionError, match="neither H x W"):
        mjgan.fuse_pair(ir, visible[..., :2])
    with pytest.raises(FusionError, match="aspect ratio"):
        mjgan.fuse_pair(ir[:, :240], visible)


@pytest.mark.parametrize(("side", "ir_range"), [(2, None), (3, None), (3, (15, 320)), (9, None)])
def test_a_small_hot_target_is_the_brightest_thing(street, side, ir_range):
    degrees, target = np.float32(street[0] / 25 - 300), np.s_[200 : 200 + side, 90 : 90 + side]
    degrees[target] = 320
    assert mjgan.fuse_pair(degrees, street[1], ir_range=ir_range)[target].min() == 255


def test_a_saturated_area_is_white_and_the_scene_keeps_its_contrast(street):
    ir, visible = street
    fused = mjgan.fuse_pair(cv2.circle(ir.copy(), (50, 200), 25, 65535, -1), visible)
    assert fused[185:215, 35:65].min() == 255
    assert psnr(fused[:, 140:], mjgan.fuse_pair(ir, visible)[:, 140:]) > 28


def test_a_16_bit_picture_that_clips_fuses_as_its_8_bit_copy_does(street):
    shown = np.clip(1.3 * levels.to_display(street[0]) - 0.1, 0, 1)
    deep, plain = (pixels.to_depth(shown, dtype, 1) for dtype in (np.uint16, np.uint8))
    assert psnr(mjgan.fuse_pair(deep, street[1]), mjgan.fuse_pair(plain, street[1])) > 40


@given(st.integers(0, 238), st.integers(0, 318), st.sampled_from([0, 3000, 16383, 40000, 65535]))
def test_a_lone_pixel_is_repaired_and_a_square_of_four_never(street, row, column, value):
    for side in (1, 2):
        counts = street[0].copy()
        counts[row : row + side, column : column + side] = value
        repaired = repair.survey(Frame(counts)).values
        assert np.count_nonzero(repaired != counts) == (side == 1)
        assert side == 2 or street[0].min() <= repaired[row, column] <= street[0].max()


def test_a_point_with_a_halo_and_a_hot_wire_are_real_and_a_stuck_column_is_not(street):
    counts = street[0].copy()
    counts[200, 20:80] = 12000
    counts[219:222, 99:102] = [[8100, 9000, 8100], [9000, 13000, 9000], [8100, 9000, 8100]]
    counts[:, 300] = 65535
    repaired = repair.survey(Frame(counts)).values
    assert (repaired[200, 21:79] == 12000).all() and repaired[220, 100] == 13000
    assert repaired[:, 300].max() < 8300


def shutter(level, shading=0):
    rows, columns = np.ogrid[-1:1:240j, -1:1:320j]
    noise = np.random.default_rng(level).normal(0, 3, (240, 320))
    return np.uint16(level + shading * (rows**2 + columns**2) + noise)


CLIPS = {
    "opens on the shutter": lambda ir: [shutter(8000), ir],
    "half open": lambda ir: [shutter(8000, 30), np.vstack([shutter(8000)[:120], ir[120:]]), ir],
    "a pause": lambda ir: [ir, *map(shutter, range(8000, 8008)), ir + 60],
    "a frozen pause": lambda ir: [ir, ir, ir + 60],
    "in 8 bits": lambda ir: [np.uint8(shutter(128)), np.uint8((ir - 7800) // 2)],
}


@pytest.mark.parametrize("case", CLIPS)
def test_a_clip_is_right_as_soon_as_its_shutter_opens(street, case):
    fuser, clip = mjgan.Fuser(), CLIPS[case](street[0])
    last = [fuser(frame, street[1]) for frame in clip][-1]
    assert gap(last, mjgan.fuse_pair(clip[-1], street[1])) <= 1


def test_a_closed_shutters_noise_is_not_stretched(street):
    fuser = mjgan.Fuser()
    fuser(*street)
    assert fuser(shutter(8000), np.full((240, 320), 90, np.uint8)).std() < 4
