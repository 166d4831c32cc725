import json
import shutil

import numpy as np
import onnx
import pytest

from common.errors import FusionError
from common.models import run_folder, runtime
from experiments import regression_scores
from tests.support import assert_graph_equals_weights, need_data

SHIPPED = pytest.mark.parametrize(
    "name", ["mjgan_paper", "mjgan_plus", "msgan_paper", "msgan_plus"]
)


def holds(name, model):
    """Whether a model scores what is stored, allowing for other processors' rounding."""
    need_data(*regression_scores.PAIRS[name[:5]])
    kept, found = (
        json.loads(regression_scores.PATH.read_text())[name],
        regression_scores.of_model(name[:5], model),
    )
    assert found.keys() == kept.keys()
    return all(found[pair] == pytest.approx(kept[pair], rel=5e-4) for pair in kept)


@pytest.mark.slow
@SHIPPED
def test_every_metric_matches_its_stored_value(name):
    assert holds(name, name[6:])


@pytest.mark.slow
@SHIPPED
def test_one_perturbed_weight_is_noticed(tmp_path, name):
    folder = shutil.copytree(run_folder.SHIPPED / name, tmp_path / name)
    graph = onnx.load(folder / run_folder.GRAPH)
    first = next(node for node in graph.graph.node if node.op_type == "Conv")
    (kernel,) = (x for x in graph.graph.initializer if x.name == first.input[1])
    values = onnx.numpy_helper.to_array(kernel).copy()
    values.flat[np.abs(values).argmax()] *= -8
    kernel.CopyFrom(onnx.numpy_helper.from_array(values, kernel.name))
    onnx.save(graph, folder / run_folder.GRAPH)
    assert not holds(name, folder)


@pytest.mark.slow
@SHIPPED
@pytest.mark.parametrize("sides", [(64, 96), (128, 32)])
def test_the_graph_equals_its_keras_weights(name, sides):
    assert_graph_equals_weights(run_folder.SHIPPED / name, sides)


def test_the_checkpoints_stay_small():
    sizes = [path.stat().st_size for path in run_folder.SHIPPED.glob("*/*")]
    assert max(sizes) < 16e6 and sum(sizes) < 25e6


def test_a_folder_of_another_family_or_a_later_format_is_refused(tmp_path):
    with pytest.raises(FusionError, match="trained by msgan"):
        runtime.load("mjgan", run_folder.SHIPPED / "msgan_plus")
    (tmp_path / run_folder.RECORD).write_text('{"format": 2, "family": "mjgan"}')
    with pytest.raises(FusionError, match="later release"):
        runtime.load("mjgan", tmp_path)
