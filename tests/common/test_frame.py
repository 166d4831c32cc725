import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common import pixels
from common.frame import Frame


@pytest.mark.parametrize(
    ("gain", "dtype", "white"),
    [
        (1, "u1", 255),
        (4, "u2", 1023),
        (16, "u2", 4095),
        (64, "u2", 16383),
        (200, "u2", 65535),
        (1 / 255, "f4", 1),
        (1, "f8", 255),
        (0.99, "f4", 255),
        (16, "i4", 4095),
    ],
)
def test_white_follows_from_the_values(cards, gain, dtype, white):
    assert Frame.of((cards[1] * float(gain)).astype(dtype), "a").white == white


def test_a_dark_picture_that_was_widened_to_sixteen_bits_stays_dark(cards):
    assert Frame.of(np.uint16(cards[1] // 8) * 257, "a").white == 65535


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0.05, 1), st.sampled_from(["u1", "f4"]))
def test_filling_keeps_the_valid_pixels_and_uses_only_them(height, width, share, dtype):
    rng = np.random.default_rng(0)
    image = rng.integers(100, 200, (height, width, 3)).astype(dtype)
    valid = rng.random((height, width)) < share
    valid[0, 0] = True
    image[~valid] = 0
    filled = pixels.filled(image, valid)
    assert (filled[valid] == image[valid]).all()
    assert 99.9 <= filled.min() <= filled.max() <= 199.1
