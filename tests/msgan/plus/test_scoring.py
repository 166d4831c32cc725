"""The model by itself: no frame is screened out before it."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import msgan
from common import pixels
from experiments import drawings, hard_stacks
from msgan import fusion, screening
from msgan.plus import features, scoring, solo
from tests.msgan import scenes
from tests.support import ROOT, gap, psnr


@pytest.fixture(autouse=True)
def unscreened(monkeypatch):
    monkeypatch.setattr(screening, "left_out", lambda *_: {})


def fused(frames, model="plus"):
    return msgan.fuse_stack(frames, model, align=False)


SPOILED = {
    "black": lambda x: 0 * x,
    "white": lambda x: 0 * x + 255,
    "misfire": lambda x: scenes.noisy(0.04 * x, 1.5),
    "blurred": lambda x: cv2.GaussianBlur(x, (0, 0), 30),
}


@pytest.mark.parametrize("kind", SPOILED)
def test_a_spoiled_frame_does_not_show(cards, kind):
    frames = [scenes.noisy(x, 1, seed) for seed, x in enumerate(cards[0])]
    assert psnr(fused([*frames, SPOILED[kind](frames[1])]), fused(frames)) > 35


def test_a_long_blurred_lead_in_does_not_show(cards):
    with_lead_in = scenes.bands(cards[1], range(-25, 5), 1.5)
    assert psnr(fused(with_lead_in), cards[1]) > psnr(fused(with_lead_in[-5:]), cards[1]) - 2


@pytest.mark.parametrize("offset", [0, 30000])
def test_a_confocal_sheet_keeps_its_signal_above_any_offset(offset):
    planes = np.array(scenes.sheet()) + np.uint16(offset)
    assert hard_stacks.signal(fused(list(planes)), planes) > 0.85


def test_dim_beads_are_kept_beside_bright_ones():
    planes = np.array(scenes.beads())
    result = fused(list(planes)) - 100.0
    for plane in planes[[1, 2, 3, 5, 6]] - 100.0:
        cores = plane > 0.7 * plane.max()
        assert result[cores].mean() > 0.75 * plane[cores].mean()


@pytest.fixture(scope="module")
def changing(cards):
    mask = cv2.circle(np.zeros((240, 320), np.uint8), (160, 120), 110, 255, -1)
    return hard_stacks.changing_stack(cards[1], mask, np.random.default_rng(0))


def test_a_background_that_changes_stays_smooth(changing):
    frames, background = changing
    assert hard_stacks.structure(fused(frames), frames, background) < 1.3
    patchy = np.where(np.arange(768)[:, None] // 64 % 2, frames[0], frames[1])
    assert hard_stacks.structure(patchy, frames, background) > 3


def test_a_moved_frames_rim_leaves_no_step_in_such_a_background(changing):
    frames, _ = changing
    stack = scenes.planned([frames[2], frames[3] // 2 + 100], align=False)
    stack.place([None, np.array([[1, 0, -40], [0, 1, 0.0]])])
    columns = stack.fuse(fusion.load("plus")).image.pixels[:, :100].astype(float)
    assert np.abs(cv2.blur(np.diff(columns, axis=1), (1, 31))).max() < 3


def test_other_channels_follow_the_one_that_decides(cards):
    deciding = [pixels.grey(x) for x in cards[0]]
    numbered = [np.full_like(x, 1000 * n, np.uint16) for n, x in enumerate(deciding)]
    stacks = [scenes.planned(x, align=False) for x in (deciding, numbered)]
    first, second = fusion.load("plus").fuse_together(stacks, with_depth=True)
    assert gap(first.image.pixels, fused(deciding)) == 0
    assert np.ptp(first.depth) > 0.9 and gap(second.image.pixels, 2000 * first.depth) <= 1


def test_a_stack_too_long_to_spool_gives_the_same_result(monkeypatch, cards):
    frames = [drawings.moved(x, 1 + n / 100) for n, x in enumerate(cards[0])]
    spooled = msgan.fuse_stack(frames)
    monkeypatch.setattr(scoring, "MAX_SPOOLED", 0)
    assert gap(msgan.fuse_stack(frames), spooled) == 0


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(1, 200), st.integers(1, 70))
def test_measures_are_the_same_across_strips_as_along_them(seed, height, width):
    grey = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    for own, turned in zip(features.measure(grey), features.measure(grey.T.copy()), strict=True):
        assert gap(own, np.swapaxes(turned, -1, -2)) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "module", "side"),
    [("plus", scoring, 56), (ROOT / "tests/data/release_0.2/msgan_plus", solo, 224)],
)
def test_tiles_agree_with_the_whole(monkeypatch, model, module, side):
    frames = drawings.stack((1101, 451), 2)[0]
    whole = fused(frames, model)
    monkeypatch.setattr(module, "TILING", module.TILING._replace(side=side))
    assert not module.TILING.fits(frames[0])
    assert gap(fused(frames, model), whole) <= 1
