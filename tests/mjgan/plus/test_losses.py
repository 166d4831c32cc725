import cv2
import numpy as np
import pytest

from common import pixels
from mjgan.plus import losses
from mjgan.thermal import levels

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pair(street):
    """Both within 0.25 to 0.75, which leaves room to spoil a result without clipping it."""
    both = levels.to_display(street[0]), pixels.to_depth(pixels.grey(street[1]), np.float32)
    return [0.25 + image[80:208, 128:256] / 2 for image in both]


def terms(*images):
    return {name: float(x) for name, x in losses.terms(*(x[None] for x in images)).items()}


def blurred(image):
    return cv2.GaussianBlur(image, (0, 0), 1.5)


def test_a_copy_of_two_equal_sources_costs_little(pair):
    found = terms(*[pair[1]] * 3)
    assert [found[x] for x in ("oversharpening", "brightness", "clipping")] == [0, 0, 0]
    assert found["information"] < 0.01
    # The sigmoids of the one, and the stabilising constants of the other, keep them off 0.
    assert found["edges"] < 0.2 and found["patches"] < 0.1


@pytest.mark.parametrize(
    ("spoil", "charged"),
    [
        (blurred, ["edges", "patches", "information"]),
        (lambda x: 1 - x, ["edges", "patches", "information"]),
        (lambda x: 3 * x - 2 * blurred(x), ["oversharpening"]),
    ],
    ids=["blurred", "reversed", "oversharpened"],
)
def test_each_fault_is_charged(pair, spoil, charged):
    source = pair[1]
    good, bad = terms(source, source, source), terms(spoil(source), source, source)
    assert all(bad[name] > good[name] + 0.015 for name in charged), bad


def test_more_contrast_earns_no_more_information(pair):
    source = pair[1]
    louder = 1.5 * (source - source.mean()) + source.mean()
    assert terms(louder, source, source)["information"] == pytest.approx(0, abs=1e-6)


def test_brightness_and_clipping_are_mean_distances(pair):
    found = terms(np.full((128, 128), 1.25, np.float32), *pair)
    assert found["clipping"] == pytest.approx(6 * 0.25)
    assert found["brightness"] == pytest.approx(0.3 * (1.25 - np.maximum(*pair)).mean(), rel=1e-4)


def test_a_sum_keeps_both_sources_and_a_copy_of_one_does_not(pair):
    ir, visible = pair
    assert terms(ir + visible - 0.5, *pair)["differences"] < 0.01
    assert terms(visible, *pair)["differences"] > 0.3
