"""Exports a generator to ONNX.

A mean over the whole image makes tiles disagree. A network that takes any is exported twice: one
graph also puts those means out, and the other, for tiles, takes them in.
"""

from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx.optimizer
from onnx.utils import Extractor

from common.io import files
from common.models import run_folder
from common.training import blocks

_WHOLE_IMAGE = ("GlobalAveragePool", "ReduceMean")
# Now and then this pass leaves a one-channel result with an extra axis, and `from_function` has no
# argument that leaves it out.
tf2onnx.optimizer._optimizers.pop("reshape_optimizer", None)


def _save(graph: onnx.ModelProto, path: Path) -> None:
    with files.atomic(path) as draft:
        onnx.save(graph, draft)


def _convert(generator: keras.Model) -> onnx.ModelProto:
    signature = [tf.TensorSpec((1, *x.shape[1:]), x.dtype, x.name) for x in generator.inputs]

    @tf.function(autograph=False)
    def run(*inputs: tf.Tensor) -> tf.Tensor:
        return generator(list(inputs) if len(inputs) > 1 else inputs[0], training=False)

    return tf2onnx.convert.from_function(run, signature, opset=18)[0]


def _fix_scales(graph: onnx.GraphProto, generator: keras.Model) -> None:
    """Gives each upsampling a constant factor, without which ONNX Runtime takes a slow path."""
    nodes = [node for node in graph.node if node.op_type == "Resize"]
    every = blocks.every_layer([generator])
    sizes = [x.size for x in every if getattr(x, "interpolation", None) == "bilinear"]
    for node, size in zip(nodes, sizes, strict=True):
        scales = np.array([1, 1, *size], np.float32)
        graph.initializer.append(onnx.numpy_helper.from_array(scales, f"{node.name}_scales"))
        node.input[1:] = ["", f"{node.name}_scales"]


def _piece(graph: onnx.ModelProto, inputs: list[str], outputs: list[str]) -> onnx.ModelProto:
    """What leads from the inputs to the outputs, and nothing else."""
    return Extractor(graph).extract_model(inputs, outputs)


def export(generator: keras.Model, folder: Path) -> None:
    graph = _convert(generator)
    _fix_scales(graph.graph, generator)
    sources, results = [x.name for x in graph.graph.input], [x.name for x in graph.graph.output]
    means = [node.output[0] for node in graph.graph.node if node.op_type in _WHOLE_IMAGE]
    graph.graph.value_info.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 4)
        for name in means
    )
    if means:
        _save(_piece(graph, sources + means, results), folder / run_folder.TILE_GRAPH)
    _save(_piece(graph, sources, results + means), folder / run_folder.GRAPH)
