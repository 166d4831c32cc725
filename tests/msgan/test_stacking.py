import weakref

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import msgan
from common import pixels
from common.errors import FusionError
from experiments import drawings
from msgan import defocus
from msgan.paper import inference as paper
from tests.support import gap, outcomes, psnr

MODELS = pytest.mark.parametrize("model", ["plus", "paper"])


@MODELS
def test_the_result_is_far_sharper_than_any_frame(model, cards):
    frames, truth = cards
    assert psnr(msgan.fuse_stack(frames, model), truth) > max(psnr(x, truth) for x in frames) + 6


@MODELS
@pytest.mark.parametrize("shape", [(1, 1), (37, 53), (37, 53, 3), (2, 300, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_the_result_is_like_the_frames(model, shape, dtype):
    frame = pixels.to_depth(np.random.default_rng(0).integers(0, 256, shape, np.uint8), dtype)
    fused = msgan.fuse_stack([frame, frame], model)
    assert (fused.shape, fused.dtype) == (shape, dtype)
    assert psnr(fused, frame) > 30


def test_the_order_does_not_matter_and_pixels_stay_within_the_frames(cards):
    frames = [pixels.rescale(x, 20 / 255, np.uint8, 230) for x in cards[0]]
    for stack in (cards[0], frames):
        fused = msgan.fuse_stack(stack)
        assert gap(msgan.fuse_stack([stack[i] for i in (2, 0, 1)], align=False), fused) <= 1
        assert (np.min(stack, 0) <= fused).all() and (fused <= np.max(stack, 0)).all()


@pytest.mark.parametrize("align", [False, True])
def test_a_result_repeats_to_the_last_bit(cards, align):
    frames = [
        pixels.to_depth(drawings.moved(x, 1 + n / 100, 0), "f") for n, x in enumerate(cards[0])
    ]
    assert outcomes(lambda: msgan.fuse_stack(frames, align=align)) == 1


def test_frames_are_let_go_as_they_are_used(cards):
    alive, most = [], 0

    def frames():
        nonlocal most
        for index in range(200):
            frame = cards[0][index % 3].copy()
            alive.append(weakref.ref(frame))
            most = max(most, sum(reference() is not None for reference in alive))
            yield frame

    msgan.fuse_stack(frames(), align=False)
    assert len(alive) == 200 and most < 12


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_breathing_shake_and_roll_are_undone(seed):
    rng = np.random.default_rng(seed)
    frames, truth = drawings.stack((400, 300), 5)
    shot = [
        drawings.moved(x, 1 + 0.04 * away, rng.uniform(-1, 1), rng.uniform(-6, 6, 2)) if away else x
        for away, x in enumerate(frames, -2)
    ]
    fused = msgan.fuse_stack(shot)
    assert psnr(fused, truth, 30) > psnr(msgan.fuse_stack(frames), truth, 30) - 3
    assert psnr(fused, truth) > psnr(frames[2], truth) + 3  # So the rim holds nothing invented.


@MODELS
def test_where_a_frame_does_not_reach_the_reference_shows(model, cards):
    first, middle, _ = cards[0]
    fused = msgan.fuse_stack([drawings.moved(first, shift=(-20, 0)), middle], model)
    assert psnr(fused[:, :12], middle[:, :12]) > (60 if model == "plus" else 38)


def test_aligned_frames_with_dust_are_not_resampled(cards):
    frames = [frame.copy() for frame in cards[0]]
    for frame in frames:
        for centre in ((40, 30), (200, 100), (280, 200)):
            cv2.circle(frame, centre, 3, (20, 20, 20), -1)
    assert gap(msgan.fuse_stack(frames), msgan.fuse_stack(frames, align=False)) == 0


@pytest.mark.parametrize("dark", range(3))
def test_one_dark_frame_leaves_no_patch(cards, dark):
    frames = [pixels.rescale(x, 0.6, np.uint8) if i == dark else x for i, x in enumerate(cards[0])]
    assert psnr(msgan.fuse_stack(frames), msgan.fuse_stack(cards[0])) > 38


@MODELS
def test_small_16_bit_values_do_as_well_as_any(model, cards):
    frames = [drawings.moved(x, 1 + 0.02 * away) for away, x in enumerate(cards[0], -1)]
    deep = msgan.fuse_stack([x.astype(np.uint16) * 4 for x in frames], model)
    assert psnr(pixels.rescale(deep, 0.25, np.uint8), msgan.fuse_stack(frames, model)) > 38


@pytest.mark.parametrize("tint", [(1, 0.45, 0.03), (0.02, 0.02, 1)])
def test_a_subject_in_one_colour_is_as_sharp_as_a_grey_one(cards, tint):
    *frames, truth = (pixels.grey(x) for x in (*cards[0], cards[1]))
    tinted = [pixels.rescale(x[..., None] * np.float32(tint), 1, np.uint8) for x in frames]
    strongest = msgan.fuse_stack(tinted)[..., np.argmax(tint)]
    assert psnr(strongest, truth) > psnr(msgan.fuse_stack(frames), truth) - 0.5


def test_a_point_that_is_never_sharp_gets_no_rings():
    light = np.full((160, 160, 1), 0.002, np.float32)
    cv2.circle(light, (80, 80), 2, (4.0,), -1)
    layers = [defocus.Layer(light, np.ones_like(light), np.zeros_like(light))]
    rng = np.random.default_rng(0)
    pictures = (255 * defocus.render(layers, radius, 1)[..., 0] for radius in (6, 10, 15, 21))
    frames = [defocus.photographed(x, 1, 100, rng) for x in pictures]
    distance = np.hypot(*np.mgrid[-80:80, -80:80]).astype(int).ravel()
    fused = msgan.fuse_stack(frames).ravel()
    profile = (np.bincount(distance, fused) / np.bincount(distance))[:40]
    assert np.diff(profile).max() < 3
    assert profile[10:].max() < profile[-1] + 6


def test_frames_of_mixed_depth_and_colour_lose_nothing(cards):
    first, middle, last = (pixels.grey(x) for x in cards[0])
    mixed = msgan.fuse_stack([first, pixels.rgb(middle), pixels.to_depth(last, np.uint16)])
    assert gap(mixed / 257, pixels.rgb(msgan.fuse_stack([first, middle, last]))) <= 1


@MODELS
@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (("u1", 1), ("f4", 1)),
        (("f4", 1 / 255), ("f4", 1)),
        (("u2", 250), ("u2", 15.6)),
        (("u2", 16), ("u1", 1)),
    ],
)
def test_a_frame_on_another_scale_is_brought_to_the_references(model, cards, usual, odd):
    frames = [pixels.rescale(x, usual[1], usual[0]) for x in cards[0]]
    fused = msgan.fuse_stack([pixels.rescale(cards[0][0], odd[1], odd[0]), *frames[1:]], model)
    assert fused.dtype == usual[0]
    assert psnr(pixels.rescale(fused, 1 / usual[1], "u1"), msgan.fuse_stack(cards[0], model)) > 38


@MODELS
@pytest.mark.parametrize("align", [False, True])
def test_transparent_borders_take_no_part(model, align, cards):
    frames = [np.dstack([x, np.full((240, 320), 255, np.uint8)]) for x in cards[0]]
    frames[0][:, 220:] = frames[2][150:] = 0  # Where those frames are not the sharp one.
    assert psnr(msgan.fuse_stack(frames, model, align), msgan.fuse_stack(cards[0], model)) > 35


@pytest.mark.parametrize("align", [False, True])
def test_a_generator_may_reuse_its_buffer(cards, align):
    buffer = np.empty_like(cards[1])
    camera = (np.copyto(buffer, frame) or buffer for frame in cards[0])
    assert gap(msgan.fuse_stack(camera, align=align), msgan.fuse_stack(cards[0], align=align)) == 0


def test_arrays_that_would_be_misread_are_refused(cards):
    mistakes = {
        "one image": cards[1],
        "-1 to 1": [x / 127.5 - 1 for x in cards[0]],
        "neither H x W": [x[..., :2] for x in cards[0]],
    }
    for cause, frames in mistakes.items():
        with pytest.raises(FusionError, match=cause):
            msgan.fuse_stack(frames)


@pytest.mark.parametrize("position", range(4))
def test_a_stranger_is_named(cards, street, position):
    for stranger, cause in ((street[1], "does not show"), (cards[1][:-8], "is 320 x 232")):
        frames = list(cards[0])
        frames.insert(position, stranger)
        with pytest.raises(FusionError, match=f"frame {position}:? {cause}"):
            msgan.fuse_stack(frames)


def test_one_frame_is_not_a_stack(cards):
    for frames in ([], cards[0][:1]):
        with pytest.raises(FusionError, match="two frames"):
            msgan.fuse_stack(frames)


@pytest.mark.slow
def test_the_paper_models_tiles_agree_with_the_whole(monkeypatch):
    frames = drawings.stack((1101, 451), 2)[0]
    whole = msgan.fuse_stack(frames, "paper", align=False)
    monkeypatch.setattr(paper, "TILING", paper.TILING._replace(side=224))
    assert not paper.TILING.fits(frames[0])
    assert gap(msgan.fuse_stack(frames, "paper", align=False), whole) <= 1
