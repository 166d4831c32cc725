import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import msgan
from common import pixels
from common.geometry import about_centre, corner_movement, covered
from common.io.frames import FrameSource
from experiments import drawings
from msgan import defocus
from msgan.alignment import joint, plan
from msgan.alignment.pairwise import Link
from msgan.survey import halve
from tests.msgan.scenes import bands, noisy, planned
from tests.support import gap, need_field

SIZE = 256, 192
CENTRE = (np.array(SIZE) - 1) / 2
SEEDS = st.integers(0, 10**6)


def is_untouched(stack):
    return all(x.matrix is None and x.gain is None for x in stack.placements)


def whole(matrix):
    return np.eye(3) if matrix is None else np.vstack([matrix[:2], [0, 0, 1]])


def error(found, true, size=SIZE):
    return max(
        corner_movement(np.linalg.inv(whole(a)) @ b, size) for a, b in zip(found, true, strict=True)
    )


def shaky_poses(rng, count):
    return [
        about_centre(rng.normal(0, 0.03), rng.normal(0, 0.02), rng.normal(0, 6, 2), CENTRE)
        for _ in range(count)
    ]


def solved(links, count, reference=0):
    graph = joint.Graph(links, count, SIZE)
    return graph.solve(reference, graph.usual_steps(plan.MOTIONS["auto"]))


def exact_links(poses, strides=(1, 2)):
    return {
        (i, i + stride): Link(poses[i + stride] @ np.linalg.inv(poses[i]), 1e3 * np.eye(4), 0.9)
        for stride in strides
        for i in range(len(poses) - stride)
    }


@given(SEEDS, st.integers(2, 40))
def test_exact_links_give_the_true_warps(seed, count):
    poses = shaky_poses(rng := np.random.default_rng(seed), count)
    reference = int(rng.integers(count))
    true = [x @ np.linalg.inv(poses[reference]) for x in poses]
    assert error(solved(exact_links(poses), count, reference), true) < 0.1


@pytest.mark.parametrize("information", [1e-3, 1e3])
def test_one_wrong_link_is_outvoted(information):
    poses = [np.eye(3), *shaky_poses(np.random.default_rng(0), 7)]
    links = exact_links(poses, (1, 2, 3))
    wrong = about_centre(0, 0, np.array([8, 0]), CENTRE) @ links[3, 4].matrix
    links[3, 4] = Link(wrong, information * np.eye(4), 0.9)
    assert error(solved(links, 8), poses) < 0.1


def test_a_gap_in_the_links_is_crossed_at_the_pace_of_the_rest():
    poses = [about_centre(0, 0, np.array([2.0 * n, 0]), CENTRE) for n in range(8)]
    links = exact_links(poses, (1,))
    del links[3, 4]
    assert error(solved(links, 8), poses) < 0.15


def _hair(start, end):
    return cv2.line(np.full((192, 256), 200, np.uint8), start, end, 40, 2, cv2.LINE_AA)


def _spot():
    spot = cv2.circle(np.full((192, 256), 10, np.float32), (150, 80), 12, 230, -1)
    return [
        noisy(cv2.GaussianBlur(spot, (0, 0), 0.1 + 2 * abs(z)), 1.5, z + 5) for z in range(-4, 5)
    ]


def _foliage():
    """Blur in linear light brightens a contrasty texture, which is no change of exposure."""
    leaves = cv2.resize(np.random.default_rng(0).random((64, 86), np.float32), SIZE) ** 4
    layers = [defocus.Layer(leaves[..., None], *np.ones((2, 192, 256, 1), np.float32))]
    return [noisy(255 * defocus.render(layers, x, 6)[..., 0], 1) for x in np.linspace(0.5, 1.2, 5)]


STILL = {
    "hair": lambda: bands(_hair((0, 96), (256, 100)), sigma=2),
    "slanting hair": lambda: bands(_hair((0, 10), (256, 180)), sigma=3),
    "ruler": lambda: bands(np.indices((192, 256))[1] // 3 % 2 * 160 + 40),
    "long lead-in": lambda: bands(drawings.stack(SIZE, 1)[1], range(-12, 6), 1.5),
    "lone spot": _spot,
    "foliage": _foliage,
}


@pytest.mark.parametrize("scene", STILL)
def test_a_still_stack_is_not_touched(scene):
    assert is_untouched(planned(STILL[scene]()))


def test_a_sweep_that_goes_out_and_back_does_not_drift(cards):
    frames = bands(cards[1][:192, :256], [0, 2, 4, 6, 8, 6, 4, 2, 0])
    poses = [about_centre(0.004 * n, 0, np.array([0.7 * n, 0]), CENTRE) for n in range(9)]
    shot = [
        cv2.warpAffine(x, m[:2], SIZE, None, 2, cv2.BORDER_REFLECT)
        for x, m in zip(frames, poses, strict=True)
    ]
    stack = planned(shot, reference=0)
    assert error([stack.placements[-1].matrix], poses[-1:]) < 0.15


def test_motion_limits_the_warps(cards):
    frames = [drawings.moved(x, 1 + 0.01 * n, 0, (5 * n, 0)) for n, x in enumerate(cards[0], -1)]
    assert planned(frames).placements[2].matrix[0, 0] == pytest.approx(1.01, abs=0.002)
    shift = planned(frames, motion="shift").placements[2].matrix
    assert gap(shift[:, :2], np.eye(2)) == 0 and gap(shift[:, 2], np.array([5, 0])) < 1
    frames[0] = pixels.rescale(frames[0], 0.7, np.uint8)
    held = planned(frames, motion="none").placements
    assert all(x.matrix is None for x in held)
    assert held[0].gain == pytest.approx([1 / 0.7] * 3, rel=0.04)
    assert all(x.gain is None for x in planned(frames, match_exposure=False).placements)
    with pytest.raises(msgan.FusionError, match="auto, shift, none"):
        msgan.fuse_stack(frames, motion="affine")


@pytest.mark.parametrize("levels", [(0.45, 0.6, 0.75, 0.9, 1), (0.4, 0.75, 1, 0.75, 0.4)])
def test_planes_that_really_differ_in_brightness_stay_so(cards, levels):
    for truth in (cards[1], pixels.grey(cards[1])):
        stack = planned(
            [pixels.rescale(x, k, np.uint8) for x, k in zip(bands(truth), levels, strict=True)]
        )
        assert is_untouched(stack) and not stack.left_out


@pytest.mark.parametrize(("scale", "dtype"), [(1, "u1"), (100, "i2"), (1e4, "i4"), (0.02, "f4")])
@pytest.mark.parametrize("levels", [(1, 0.6, 1, 1.1, 0.9), (0.6, 0.6, 1, 1, 1)])
def test_flicker_and_jumps_are_matched_in_any_type(cards, scale, dtype, levels):
    frames = [
        (x * float(scale) * k).astype(dtype) for x, k in zip(bands(cards[1]), levels, strict=True)
    ]
    found = [1 if x.gain is None else x.gain.mean() for x in planned(frames).placements]
    assert np.multiply(found, levels) == pytest.approx(1, abs=0.025)


@given(SEEDS)
def test_every_frame_covers_the_shared_area(seed):
    poses = shaky_poses(np.random.default_rng(seed), 4)
    area = plan.shared_area([plan.Placement(x[:2]) for x in poses], SIZE)
    seen = np.logical_and.reduce([covered(SIZE, x) for x in poses])
    assert seen[area].all() and seen[area].size > 0.85 * seen.sum()


def test_cropping_cuts_the_result_and_its_depth(cards):
    frames = [drawings.moved(x, shift=(10 * n, -4 * n)) for n, x in enumerate(cards[0], -1)]
    fused, depth = msgan.fuse_stack_with_depth(frames, crop=True)
    assert depth.shape == fused.shape[:2] == pytest.approx((232, 300), abs=2)
    assert gap(fused, msgan.fuse_stack(frames)[planned(frames, crop=True).area]) == 0


def test_dust_on_the_sensor_does_not_hold_a_small_subject_still(cards):
    inside = cv2.circle(np.zeros((240, 320, 1), np.uint8), (150, 120), 45, (1,), -1)
    dust = np.ones((240, 320, 1), np.float32)
    for centre in np.random.default_rng(0).integers(20, 220, (8, 2)).tolist():
        cv2.circle(dust, centre, 2, (0.7,), -1)
    frames = bands(np.where(inside, cards[1], 200), (1, 2, 3), 0)
    shot = [noisy(drawings.moved(x, shift=(3 * n, 0)) * dust, 1, n) for n, x in enumerate(frames)]
    assert gap(planned(shot).placements[2].matrix @ [150, 120, 1], np.array([153, 120])) < 0.3


def test_the_two_passes_over_a_real_specimen_meet():
    frames = FrameSource.open(need_field("focus/scorpion"))
    halved = [halve(lazy.read().pixels) for lazy in frames]
    found = planned(halved).placements
    there, back = whole(found[3].matrix), whole(found[12].matrix)
    direct = whole(planned([halved[3], halved[12]], reference=0).placements[1].matrix)
    assert error([back @ np.linalg.inv(there)], [direct], pixels.size(halved[0])) < 0.75
