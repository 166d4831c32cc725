import cv2
import numpy as np
import pytest
import tifffile

import msgan
from common import pixels
from common.errors import FusionError
from experiments import drawings
from tests.msgan.scenes import bands, beads, noisy, planned, sheet
from tests.support import gap, need_field

SPOILT = {
    "black": (lambda x: 0 * x, "blank"),
    "dark noise": (lambda x: noisy(0 * x + 3, 2), "blank"),
    "white": (lambda x: 0 * x + 255, "blank"),
    "misfire": (lambda x: noisy(0.04 * x, 1.5), "far too dark"),
    "weak flash": (lambda x: noisy(0.25 * x, 1.5), "far too dark"),
    "overexposed": (lambda x: noisy(4.0 * x, 1), "washed out"),
    "blurred": (lambda x: cv2.GaussianBlur(x, (0, 0), 20), "sharp nowhere"),
}


@pytest.fixture(scope="module")
def breathing(cards):
    return [drawings.moved(x, 1 + 0.02 * away) for away, x in enumerate(cards[0], -1)]


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("kind", SPOILT)
def test_a_spoilt_frame_is_named_and_changes_nothing(breathing, kind, align):
    spoil, reason = SPOILT[kind]
    without = planned(breathing, align=align)
    for position in (0, 2, 3):  # The second would be the reference.
        frames = [*breathing[:position], spoil(breathing[1]), *breathing[position:]]
        stack = planned(frames, align=align)
        assert stack.left_out == {position: reason}
        assert all(
            gap(a.pixels, b.pixels) == 0
            for a, b in zip(stack.aligned(), without.aligned(), strict=True)
        )


@pytest.mark.parametrize("model", ["plus", "paper"])
def test_a_black_frame_takes_no_part_in_a_result(cards, model, caplog):
    first, *others = (x[:96, :128] for x in cards[0])
    fused = msgan.fuse_stack(iter([0 * first, first, *others]), model, align=False)
    assert gap(fused, msgan.fuse_stack([first, *others], model, align=False)) == 0
    assert "frame 0: left out, as it is blank" in caplog.text
    assert gap(msgan.fuse_stack([first, 0 * first], model), first) == 0


def test_a_shaken_frame_amid_the_sweep_is_left_out(breathing):
    shaken = noisy(cv2.GaussianBlur(breathing[1], (0, 0), 5), 4)
    assert list(planned([*breathing[:2], shaken, breathing[2]]).left_out) == [2]


def test_depth_counts_the_frames_that_are_left_out(cards):
    near, middle, far = cards[0]
    _, depth = msgan.fuse_stack_with_depth([0 * near, near, 0 * near, middle, far], z_step=0.5)
    found = [np.median(depth[at]) for at in (np.s_[180:, :120], np.s_[120:, 220:], np.s_[:40])]
    assert found == pytest.approx([0.5, 1.5, 2], abs=0.05)


def test_a_blank_frame_cannot_be_made_the_reference(cards):
    with pytest.raises(FusionError, match="frame 1: is blank; choose another reference"):
        msgan.fuse_stack([cards[0][0], 0 * cards[1], cards[0][2]], reference=1)


def test_a_dim_reference_does_not_set_the_scale_of_deep_frames(cards):
    frames = [pixels.rescale(x, 250, np.uint16) for x in cards[0]]
    stack = planned([*frames[:2], frames[1] // 16, frames[2]])
    assert max(abs(x.pixels.mean() / frames[1].mean() - 1) for x in stack.aligned()) < 0.05


def test_a_frame_with_one_small_or_faint_thing_in_focus_is_kept(cards):
    soft = cv2.GaussianBlur(cards[1], (0, 0), 12)
    whisker = cv2.line(soft.copy(), (20, 20), (26, 24), (60, 60, 60))
    frames = [cv2.rectangle(x.copy(), (0, 0), (320, 70), (130,) * 3, -1) for x in cards[0]]
    grain = cv2.GaussianBlur(frames[0], (0, 0), 12)
    grain[:40] = noisy(grain[:40], 3)
    assert not planned([whisker, *(cv2.GaussianBlur(x, (0, 0), 0.7) for x in frames)]).left_out
    assert not planned([*frames, grain]).left_out


def test_a_texture_like_noise_is_not_blank():
    sand = np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)
    for sigmas in ((2, 0), (3, 2, 0, 2, 3)):
        frames = [cv2.GaussianBlur(sand, (0, 0), x) if x else sand for x in sigmas]
        assert sigmas.index(0) in planned(frames).numbers


@pytest.mark.parametrize("planes", [sheet, beads])
def test_optical_sections_are_taken_as_they_are(planes):
    stack = planned(frames := planes())
    assert stack.is_sections and all(x.matrix is x.gain is None for x in stack.placements)
    kept = np.max([x.pixels for x in stack.aligned()], 0)
    lit = np.max(frames, 0) > 300
    assert gap(kept[lit], np.max(frames, 0)[lit]) == 0


def test_a_photograph_among_optical_sections_is_refused(street):
    frames = sheet()
    frames.insert(4, cv2.resize(pixels.grey(street[1]), (256, 192)).astype(np.uint16) * 10)
    with pytest.raises(FusionError, match="frame 4: does not show the same scene"):
        planned(frames)


@pytest.mark.parametrize("strangers", [1, 5])
def test_another_subject_on_the_same_black_ground_is_refused(cards, street, strangers):
    first, second = np.zeros((2, 240, 320, 3), np.uint8)
    first[30:130, 20:140], second[120:, 170:] = cards[1][:100, :120], street[1][60:180, :150]
    with pytest.raises(FusionError, match="frame 5: does not show the same scene"):
        planned(bands(first) + bands(second)[:strangers])


@pytest.mark.parametrize("name", ["8bit__mitotic_plate_calibrated", "calibrated_16bit__golgi_bfa"])
def test_real_sections_are_known_without_their_files_tags(name):
    stack = planned(tifffile.imread(need_field("focus/zstacks") / f"xyz_{name}.tif"))
    assert stack.is_sections and all(x.matrix is x.gain is None for x in stack.placements)


def test_a_dim_plane_with_a_faint_spot_of_its_own_is_kept():
    frames = [x - 100 for x in beads()[2:4]] * 2
    faint = cv2.circle(np.full((128, 128), 5, np.uint16), (3, 3), 1, 60, -1)
    assert not planned([*frames, faint], align=False).left_out
