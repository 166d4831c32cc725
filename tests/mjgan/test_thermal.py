"""Thermal frames as cameras save them."""

import cv2
import numpy as np
import pytest

import mjgan
from common import pixels
from common.errors import FusionError
from mjgan.thermal import levels
from tests.support import gap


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
