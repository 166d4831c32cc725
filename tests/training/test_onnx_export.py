import keras
import numpy as np
import pytest
import tf2onnx.optimizer

from common.models import run_folder, runtime
from common.training import onnx_export

pytestmark = pytest.mark.slow


def test_one_channel_keeps_its_shape_whichever_order_the_converter_works_in(tmp_path, monkeypatch):
    passes = tf2onnx.optimizer._optimizers
    unlucky = {name: passes[name] for name in ("optimize_transpose", "remove_identity")} | passes
    monkeypatch.setattr(tf2onnx.optimizer, "_optimizers", unlucky)
    source = keras.Input((None, None, 2), name="source")
    network = keras.Model(source, keras.layers.Conv2D(1, 3, activation="tanh")(source))
    onnx_export.export(network, tmp_path)
    image = np.random.default_rng(0).random((1, 9, 12, 2), np.float32)
    (found,) = runtime.Graph(tmp_path / run_folder.GRAPH, 1)(image)
    np.testing.assert_allclose(found, np.asarray(network(image)), atol=1e-5, strict=True)
