"""The bands of infrared `plus`."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from common.buffers import Buffers
from mjgan.plus import pyramid
from tests.support import gap


@given(st.integers(1, 5), st.integers(1, 5), st.booleans())
def test_the_bands_rebuild_either_source(rows, columns, from_ir):
    ir, visible = np.random.default_rng(0).random((2, 16 * rows, 16 * columns), np.float32)
    context = pyramid.context(ir, visible)
    maps = [from_ir, 0, 1] * pyramid.LEVELS + [from_ir, not from_ir, context[0 if from_ir else 2]]
    planes = [np.full((4 * rows, 4 * columns), value, np.float32) for value in maps]
    fused = pyramid.blend(
        pyramid.analyse(ir, visible, context, Buffers()).bands, planes, pyramid.ArrayOps(Buffers())
    )
    assert gap(fused, ir if from_ir else visible) < 1e-5
