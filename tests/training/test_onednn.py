"""Keeping clear of oneDNN's reference kernel. `run_on_avx2` checks whole runs for it."""

import os

import keras
import numpy as np
import pytest
import tensorflow as tf

from common import hardware
from common.errors import FusionError
from common.training import engine_tensorflow, onednn
from common.training.optimizers import Optimizers
from common.training.task import Phase, Task
from mjgan.settings import Settings

pytestmark = pytest.mark.slow


@pytest.fixture
def hold(monkeypatch):
    """Sets oneDNN's limit on a processor that has everything. TensorFlow has chosen already."""
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(hardware, "has_bfloat16", lambda: True)
    monkeypatch.setattr(onednn.cv2, "checkHardwareSupport", lambda _: True)
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: [])

    def hold(limit):
        os.environ["ONEDNN_MAX_CPU_ISA"] = limit
        onednn.choose()

    return hold


@pytest.mark.parametrize(
    ("limit", "switch", "precision"),
    [
        ("", "1", "mixed_bfloat16"),
        ("AVX512_CORE_BF16", "1", "mixed_bfloat16"),
        ("AVX512_CORE", "1", "float32"),
        ("avx2", "1", "float32"),
        ("AVX", "0", "float32"),
    ],
)
def test_the_automatic_choices_heed_the_limit(hold, limit, switch, precision):
    hold(limit)
    assert os.environ[onednn.SWITCH] == switch
    assert engine_tensorflow.Engine(Settings()).best_precision == precision


def test_a_precision_that_cannot_run_is_refused_with_its_cause(hold):
    hold("AVX2")
    with pytest.raises(FusionError, match=r"mixed_bfloat16: oneDNN is held to AVX2"):
        engine_tensorflow.Engine(Settings(precision="mixed_bfloat16"))


@pytest.mark.parametrize(
    ("message", "naming"),
    [
        (
            "Operation received an exception:Status: 3, message: could not create a primitive "
            "descriptor for the convolution, in file mkl_conv_ops.cc:1112",
            r"oneDNN .* float32 .*\(could not create a primitive descriptor for the convolution\)",
        ),
        ("Graph execution error:\n\nthe true cause\n\t [[{{node a}}]] [Op:b]", "the true cause$"),
    ],
)
def test_a_lone_process_blames_no_worker(message, naming):
    def forward(batch):
        raise tf.errors.AbortedError(None, None, message)

    task = Task(keras.Sequential(), [Phase("training", 1, forward, None)], dict, None, 1, {})
    step = engine_tensorflow.Engine(Settings()).stepper(
        task.phases[0], Optimizers(task, Settings())
    )
    with pytest.raises(FusionError, match=naming):
        step({}, 0.1)


@pytest.mark.parametrize("shape", [(1, 9, 8), (1, 1, 1), (3, 2, 2), (2, 3, 7)])
@pytest.mark.parametrize(("size", "stride"), [(3, 1), (5, 1), (4, 2), (3, 2)])
@pytest.mark.parametrize("kind", [keras.layers.Conv2D, keras.layers.Conv2DTranspose])
def test_padding_changes_no_result_and_no_gradient(hold, kind, size, stride, shape):
    layer = kind(3, size, stride, "same", activation="tanh", bias_initializer="ones")
    x = tf.constant(np.random.default_rng(0).normal(size=(*shape, 2)), tf.float32)

    def outcome():
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = layer(x)
        return [y, *tape.gradient(y, [x, *layer.trainable_variables])]

    plain = outcome()
    hold("AVX2")
    engine_tensorflow.Engine(Settings()).adapt([layer])
    for found, expected in zip(outcome(), plain, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4, strict=True)
