import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from common.frame import Frame
from msgan import blending
from msgan.alignment.plan import Placement
from tests.support import gap


class Given:
    def __init__(self, scores):
        self.scores = scores

    def lead(self, at, rival):
        return (self.scores[at] - rival).max()

    def is_outdone(self, at):
        return False

    def within(self, at, part):
        return self.scores[at].copy()


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_streaming_equals_the_softmax_for_every_stack_that_shares_it(seed, count):
    rng = np.random.default_rng(seed)
    colour = rng.integers(0, 65536, (count, 6, 300, 3), np.uint16)
    grey = rng.normal(0, 1000, (count, 6, 300)).astype(np.float32)
    scores = rng.normal(rng.normal(0, 100), 5, grey.shape).astype(np.float32)
    blend = blending.Softmax([colour[0], grey[0]], with_depth=True)
    for *frames, score in zip(colour, grey, scores, strict=True):
        blend.add(list(map(Frame, frames)), [Placement()] * 2, Given(score))
    weights = np.exp(scores - scores.max(0), dtype=float)
    weights /= weights.sum(0)
    first, second = (x.pixels for x in blend.results())
    assert (first.dtype, second.dtype) == (np.uint16, np.float32)
    assert gap(first, (weights[..., None] * colour).sum(0)) <= 3
    assert gap(second, (weights * grey).sum(0)) < 0.2
    assert gap(blend.depth, np.tensordot(np.arange(count), weights, 1)) < 1e-3
