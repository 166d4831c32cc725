import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjgan import FusionError, Transform

IR, VISIBLE = (160, 120), (700, 500)


@st.composite
def transforms(draw):
    zoom, roll = draw(st.floats(1, 3)), draw(st.floats(-0.1, 0.1))
    tilt, distortion = draw(st.floats(-2e-4, 2e-4)), draw(st.sampled_from([0, -0.2, 0.1]))
    matrix = np.array([[zoom, -roll, 90], [roll, zoom, 70], [tilt, 0, 1]])
    return Transform(matrix, IR, VISIBLE, distortion)


def ramps(size):
    """Each pixel holds its own x and y."""
    return np.dstack(np.meshgrid(*map(np.arange, size))).astype(np.float32)


@given(transforms())
def test_points_go_there_and_back(transform):
    points = ramps(IR)[::17, ::53]
    assert np.allclose(transform.to_ir(transform.to_visible(points)), points, atol=1e-6)


@given(transforms())
def test_apply_and_coverage_put_pixels_where_to_visible_puts_points(transform):
    inside = cv2.erode(transform.coverage, np.ones((9, 9), np.uint8)) == 255
    found = transform.to_visible(transform.apply(ramps(IR))[inside])
    assert np.abs(found - ramps(VISIBLE)[inside]).max() < 0.6
    source = transform.to_ir(ramps(VISIBLE))
    assert not transform.coverage[((source < -1) | (source > IR)).any(-1)].any()
    assert inside[((source > 15) & (source < np.array(IR) - 15)).all(-1)].all()


@given(transforms(), st.sampled_from([1, 4]))
def test_pull_shows_the_thermal_view(transform, times):
    size = IR[0] * times, IR[1] * times
    expected = transform.to_visible((ramps(size) + 0.5) / times - 0.5)
    assert np.abs(transform.pull(ramps(VISIBLE), size) - expected).max() < 0.3 * transform.zoom


def test_pull_averages_what_it_shrinks_and_says_where_the_photograph_ends():
    transform = Transform(np.array([[4.3, 0, 300], [0, 4.3, 0], [0, 0, 1]]), IR, VISIBLE)
    stripes = np.tile(np.uint8([0, 255]), (500, 350))
    assert transform.pull(stripes, IR)[:100, :90].std() < 25
    reached = transform.pulled_coverage(IR)
    assert reached[:116, :92].all() and not reached[:, 94:].any()


@pytest.mark.parametrize(
    "wrong", ['"distortion": 3', '"distortion": NaN', '"distortion": "a"', '"k": 0']
)
def test_a_damaged_distortion_is_refused(tmp_path, wrong):
    Transform(np.eye(3), IR, VISIBLE).save(path := tmp_path / "rig.json")
    path.write_text(path.read_text().replace('"distortion": 0.0', wrong))
    with pytest.raises(FusionError, match="not a saved transform"):
        Transform.load(path)


@pytest.mark.parametrize("distortion", [0, -0.125])
def test_a_transform_is_saved_whole(tmp_path, distortion):
    Transform(np.diag([2.0, 2, 1]), IR, VISIBLE, distortion).save(tmp_path / "rig.json")
    loaded = Transform.load(tmp_path / "rig.json")
    assert loaded.distortion == distortion
    # As the guide has it: a corner lies (1 + k / 2) / (1 + k) times as far from the middle.
    corner = np.array([79.5, 59.5]) - np.array([80, 60]) * (1 + distortion / 2) / (1 + distortion)
    assert np.allclose(loaded.to_visible([-0.5, -0.5]), 2 * corner)
