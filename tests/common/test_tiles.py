import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from common import tiles


@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.integers(4, 40),
    st.sampled_from([2, 4, 8]),
    st.booleans(),
)
def test_tiles_equal_the_whole(height, width, side, multiple, halve):
    image = np.random.default_rng(0).random((height, width), np.float32)

    def operation(part):
        assert not part.shape[0] % multiple and not part.shape[1] % multiple
        widened = cv2.dilate(part, np.ones((9, 9), np.uint8))
        return widened[::2, ::2] if halve else widened

    tiled, whole = (
        tiles.apply(operation, [image], tiles.Tiling(size, 8, multiple), 2, 1 + halve)
        for size in (side, 1000)
    )
    assert whole.shape == (image[::2, ::2] if halve else image).shape
    np.testing.assert_array_equal(tiled, whole)
