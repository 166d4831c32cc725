import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mjgan
from common import pixels
from common.data import datasets
from common.errors import FusionError
from common.geometry import mean_distance, scaling
from common.io import images
from experiments import drawings, registration
from mjgan.registration import points
from tests.support import gap, need_data, need_field

SIZE = 320, 240


def warped(image, matrix):
    return cv2.warpAffine(image, matrix[:2], pixels.size(image), None, 2, cv2.BORDER_REPLICATE)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([1, 2]))
def test_a_known_warp_is_recovered(street, seed, reduction):
    ir, visible = street
    warp = registration.random_warp(SIZE, np.random.default_rng(seed))
    small = cv2.resize(warped(ir, warp), None, None, 1 / reduction, 1 / reduction, cv2.INTER_AREA)
    found = mjgan.register(small, visible).matrix @ scaling(SIZE, pixels.size(small))
    assert mean_distance(found @ warp, np.eye(3), SIZE) < 0.5


def test_real_pairs_are_registered_left_alone_or_refused():
    need_data("roadscene")
    samples = datasets.load("roadscene", "train", ("ir", "vis"))
    case = registration.case(samples, 40, [0])
    assert registration.cropped(case)["placed"] == 1
    assert registration.warped(case)["within 1.5 px of own fit"]
    assert not any(registration.published(case).values())
    assert registration.unrelated(case)["refused"]


def test_registered_flat_and_tiny_pairs_are_left_alone(street):
    ir, visible = street
    for pair in (
        (ir, visible),
        (np.zeros_like(ir), visible),
        (ir[:1, :1], visible[:1, :1]),
    ):
        assert mjgan.register(*pair).is_plain


def test_another_aspect_ratio_is_registered_or_refused(street, cards):
    ir, visible = street
    narrow = cv2.resize(ir[:, 50:290], (160, 160), interpolation=cv2.INTER_AREA)
    transform = mjgan.register(narrow, visible)
    expected = np.array([[1, 0, 50], [0, 1, 0], [0, 0, 1]]) @ scaling((160, 160), (240, 240))
    assert mean_distance(transform.matrix, expected, (160, 160)) < 0.7
    fused = mjgan.fuse_pair(narrow, visible, transform=transform)
    assert gap(fused[:, :48], visible[:, :48]) <= 1 < gap(fused[:, 60:280], visible[:, 60:280])
    with pytest.raises(FusionError, match=r"different scenes.*mjgan-calibrate"):
        mjgan.register(narrow, cards[1])


def test_a_narrow_view_is_found_at_any_zoom_and_a_hot_spot_does_not_hide_it(street):
    ir, visible = street
    for left, top, width in ((40, 30, 240), (20, 70, 120)):
        part = ir[top : top + width * 3 // 4, left : left + width].copy()
        cv2.circle(part, (30, 50), 12, 65535, -1)
        part[10:13, 80:83] = 60000
        corner = mjgan.register(part, visible).to_visible([0, 0])
        assert np.abs(corner - (left, top)).max() < 1


@pytest.mark.parametrize(("roll", "cautious"), [(14, True), (100, False)])
def test_a_tilted_camera_is_found_and_a_turned_one_when_calibrating(street, roll, cautious):
    matrix = np.vstack([cv2.getRotationMatrix2D((80, 60), roll, 1.6), [0, 0, 1]])
    matrix[:2, 2] += 80, 60
    truth = mjgan.Transform(matrix, (160, 120), SIZE)
    frames = [(truth.pull(street[0], truth.ir_size), street[1])]
    assert mjgan.calibrate(frames, cautious=cautious).distance(truth) < 0.005


@pytest.mark.parametrize("distortion", [0, -0.14])
def test_distortion_is_fitted_only_where_there_is_some(street, distortion):
    matrix = np.array([[1.5, 0, 40], [0, 1.5, 20], [0, 0, 1]])
    truth = mjgan.Transform(matrix, (160, 128), SIZE, distortion)
    found = mjgan.register(truth.pull(street[0], truth.ir_size), street[1])
    assert found.distortion == pytest.approx(distortion, rel=0.2) and found.distance(truth) < 0.003


def test_a_mavic_pair_gets_its_lens_and_two_substations_are_refused():
    def read(*names):
        return [images.read(need_field(f"thermal/{name}.jpg")) for name in names]

    found = mjgan.register(*read("metu/thermal/cloudy5_00007", "metu/visible/cloudy5_00007"))
    assert -0.16 < found.distortion < -0.11
    with pytest.raises(FusionError, match="different scenes"):
        mjgan.register(*read("substation/I4", "substation/V4"))


def test_a_start_is_refined_replaced_or_kept(street):
    ir, visible = street[0][60:180, 90:250], street[1]

    def centred(zoom):
        matrix = np.array([[zoom, 0, 160 - 80 * zoom], [0, zoom, 120 - 60 * zoom], [0, 0, 1]])
        return mjgan.Transform(matrix, (160, 120), SIZE)

    for start in (centred(1.07), centred(1.9)):
        assert np.abs(mjgan.register(ir, visible, start).to_visible([0, 0]) - (90, 60)).max() < 0.5
    assert mjgan.register(np.zeros_like(ir), visible, start) is start
    with pytest.raises(FusionError, match="160 x 120"):
        mjgan.register(street[0], visible, start)


def test_night_and_smoke_are_neither_refused_nor_moved(street):
    ir, visible = cv2.resize(street[0], (160, 120)), pixels.grey(street[1])
    noise = np.random.default_rng(0).normal(0, 3, visible.shape)
    billows = cv2.resize(np.random.default_rng(1).normal(150, 25, (12, 16)), SIZE, None, 0, 0, 2)
    for seen in (visible * 0.01 + 9, billows):
        assert mjgan.register(ir, (seen + noise).clip(0, 255).astype(np.uint8)).is_plain


def test_blank_borders_are_not_matched_to_each_other(street):
    smoke = np.random.default_rng(0).normal(150, 3, SIZE[::-1]).astype(np.uint8)
    ir = pixels.to_depth(pixels.stretch(street[0]), np.uint8, 1)
    framed = [np.pad(x[n:-n, n:-n], n) for x, n in ((ir, 11), (smoke, 5))]
    assert mjgan.register(*framed).is_plain


def test_another_scene_is_refused_unless_it_is_of_one_size(street, cards):
    assert mjgan.register(street[0], cards[1]).is_assumed
    assert not mjgan.register(*street).is_assumed
    with pytest.raises(FusionError, match=r"hot\.png: .*different scenes"):
        mjgan.register(cv2.resize(street[0], (160, 120)), cards[1], name="hot.png")


def test_a_scene_that_repeats_is_refused_rather_than_guessed(street):
    tile = cv2.resize(
        np.random.default_rng(0).random((5, 6), np.float32), (36, 30), interpolation=0
    )
    panels = np.tile(tile, (10, 11))
    # Smoke hides these windows, and those of other houses are like them.
    for pair in ((1 - panels[50:170, 70:200], panels), (street[0][90:180, 180:300], street[1])):
        with pytest.raises(FusionError, match="no one part"):
            mjgan.register(*pair)


def test_a_clip_that_opens_on_its_shutter_is_registered(street):
    shutter = np.random.default_rng(0).normal(8000, 3, (150, 200)).astype(np.uint16)
    frames = [(ir, street[1]) for ir in (shutter, street[0][40:190, 70:270])]
    assert np.abs(mjgan.calibrate(frames).to_visible([0, 0]) - (70, 40)).max() < 0.5


def test_many_frames_calibrate_where_one_is_too_noisy():
    warp, rng = registration.random_warp(SIZE, np.random.default_rng(1)), np.random.default_rng(0)
    scenes = [drawings.street(SIZE, seed) for seed in range(16)]
    frames = [(warped(ir, warp) + rng.normal(0, 550, ir.shape), visible) for ir, visible in scenes]
    assert mjgan.register(*frames[0]).is_plain
    assert mean_distance(mjgan.calibrate(frames).matrix @ warp, np.eye(3), SIZE) < 1.5


@given(st.floats(1.5, 3), st.floats(-0.1, 0.1), st.sampled_from([0, 1e-3]))
def test_points_give_the_transform_that_made_them(zoom, roll, tilt):
    matrix = np.array([[zoom, -roll, 60], [roll, zoom, 40], [tilt * 2, 0, 1]])
    ir = np.array([[5, 5], [150, 8], [140, 110], [10, 115], [80, 50]], float)
    marked = np.hstack([ir, cv2.perspectiveTransform(ir[None], matrix)[0]])
    assert (
        mean_distance(points.fit(marked, (160, 120), (640, 480)).matrix, matrix, (160, 120)) < 0.1
    )


def test_poor_points_are_refused():
    ir = np.array([[5, 5], [150, 8], [140, 110], [10, 115], [80, 50], [30, 70]], float)
    marked = np.hstack([ir, 3 * ir])
    for bad, message in (
        (marked[:3], "four or more"),
        (marked[:, [0, 0, 2, 2]] / 2, "one line"),
        (marked[:, [2, 3, 0, 1]], "swapped"),
        (marked + np.outer([0, 0, 0, 0, 1, 0], [0, 0, 90, 0]), "pair 5"),
    ):
        with pytest.raises(FusionError, match=message):
            points.fit(bad, (160, 120), (640, 480))


@pytest.mark.parametrize(
    "text",
    [
        "ir_x,ir_y,visible_x,visible_y\n1.5,2,3,4\n",
        '\ufeffMy rig\r\n\r\n"Visible X";Visible Y;IR X;IR Y;note\r\n3;4;1,5;2;door\r\n;;;;\r\n',
    ],
)
def test_a_points_file_reads_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "points.csv").write_bytes(text.encode())
    assert points.read(tmp_path / "points.csv").tolist() == [[1.5, 2, 3, 4]]


def test_format_1_opens_and_a_later_one_is_refused(tmp_path):
    path = tmp_path / "rig.json"
    saved = {"format": 1, "ir_size": [160, 120], "visible_size": [640, 480]}
    saved["matrix"] = [[2.0, 0.0, 9.0], [0.0, 2.0, 7.0], [0.0, 0.0, 1.0]]
    path.write_text(json.dumps(saved))
    mjgan.Transform.load(path).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == saved | {
        "format": 2,
        "distortion": 0,
    }
    path.write_text(json.dumps(saved | {"format": 3}))
    with pytest.raises(FusionError, match=r"rig\.json"):
        mjgan.Transform.load(path)
