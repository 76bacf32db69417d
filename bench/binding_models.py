"""A model of 2,000 convolutions, as congru and onnx-ir read it."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx_ir
from congru import models
from onnx import helper, numpy_helper

LAYERS = 2000


def convolutions() -> onnx.ModelProto:
    chance = np.random.default_rng(1)
    weights = [
        numpy_helper.from_array(chance.standard_normal((2, 2, 3, 3), np.float32), f"w{i}") for i in range(LAYERS)
    ]
    nodes = [
        helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"x{i + 1}"], kernel_shape=[3, 3], pads=[1] * 4, strides=[1, 1])
        for i in range(LAYERS)
    ]
    first, last = (helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [1, 2, 8, 8]) for i in (0, LAYERS))
    graph = helper.make_graph(nodes, "convolutions", [first], [last], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def read_by_both() -> tuple[models.Model, onnx_ir.Model]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "convolutions.onnx"
        onnx.save(convolutions(), path)
        return models.read(path), onnx_ir.load(path)
