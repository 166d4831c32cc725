import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common import pixels
from experiments import drawings
from msgan.plus import examples
from msgan.plus.scenes import parts, shooting

LAYERS = drawings.cards((200, 160))
PHOTOGRAPHS = [
    pixels.rescale(np.dstack([x.light[..., 0] ** 0.45, x.alpha]), 255, np.uint8) for x in LAYERS
]


@pytest.mark.parametrize("kind", shooting.KINDS, ids=lambda kind: kind.__name__)
@pytest.mark.parametrize("count", [2, 5])
def test_the_frames_named_best_are_nearer_the_truth_than_the_worst(kind, count):
    best, worst = 0, 0
    for seed in range(6):
        scene = kind(PHOTOGRAPHS, 96, count, np.random.default_rng(seed))
        assert scene.frames.shape == scene.regret.shape == (count, 96, 96)
        assert scene.regret.min() >= 0 and scene.regret.max() <= 1
        errors = np.abs(scene.frames - scene.truth) * scene.regret.max(0)
        best += parts.chosen(errors, scene.best).mean()
        worst += parts.chosen(errors, scene.regret.argmax(0)).mean()
    assert best < 0.6 * worst


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.booleans())
def test_an_example_depends_only_on_its_seed(seed, in_context):
    first, again, other = (
        examples.example(PHOTOGRAPHS, 64, in_context, x) for x in (seed, seed, seed + 1)
    )
    assert all(np.isfinite(x).all() and np.array_equal(x, again[k]) for k, x in first.items())
    assert not np.array_equal(first["frames"], other["frames"])
    assert (first["best"].sum(0) == 255 * len(examples.GROUPS)).all()
