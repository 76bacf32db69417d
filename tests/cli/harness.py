"""Running the command, and writing models for it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CONGRU_BUILD", ROOT / "build/test")).resolve()
CONGRU = BUILD / "bin/congru"
IO = "g (float[4] x) => (float[4] y) "


def run(*arguments, expect=0, **options):
    done = subprocess.run([CONGRU, *arguments], capture_output=True, text=True, timeout=120, check=False, **options)
    assert expect is None or done.returncode == expect, done.stdout + done.stderr
    return done


def report(*arguments, expect=0):
    return json.loads(run(*arguments, "--json", expect=expect).stdout)


def refusal(*arguments, **options):
    """The one line that bad input gives."""
    done = run(*arguments, expect=2, **options)
    assert done.stderr.startswith("congru: ") and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def digest(path, *flags):
    return run("hash", *flags, path).stdout[:64]


def changes(a, b, *flags):
    found = report("diff", a, b, *flags, expect=None)
    assert run("diff", a, b, *flags, expect=None).returncode == (0 if found["same"] else 1)
    return found["changes"]


def model(text, opset=19, ir_version=10, **weights):
    result = parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}, "l": 1]>\n{text}')
    result.graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in weights.items())
    return result


def function(text, opset=19):
    return f'\n<domain: "l", opset_import: ["": {opset}, "l": 1]> {text}'


def save(proto, path="in.onnx", data=None):
    """With `data`, every raw tensor goes to that file."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    if data:
        with (path.parent / data).open("wb") as file:
            for tensor in copy.graph.initializer:
                if tensor.HasField("raw_data"):
                    onnx.external_data_helper.set_external_data(tensor, data, file.tell(), len(tensor.raw_data))
                    file.write(tensor.raw_data)
                    tensor.ClearField("raw_data")
    path.write_bytes(copy.SerializeToString())
    return path


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def tied(seed=0, rows=512):
    """Three weights, of which two are equal."""
    text = (
        IO
        + "<int64[1] zero={0}> {a=MatMul(x,p) b=MatMul(a,r) c=MatMul(b,q) d=Unsqueeze(c,zero) e=Gemm<transB=1>(d,q) y=Squeeze(e,zero)}"
    )
    return model(text, p=noise(4, rows, seed=seed), q=noise(4, rows, seed=seed), r=noise(rows, 4, seed=seed + 1))


def graphs(proto):
    pending = [proto.graph, *proto.functions, *(training.algorithm for training in proto.training_info)]
    while pending:
        graph = pending.pop()
        yield graph
        for node in graph.node:
            for attribute in node.attribute:
                pending += [attribute.g] if attribute.HasField("g") else attribute.graphs


def nodes(proto):
    return [node for graph in graphs(proto) for node in graph.node]


def snapshot(folder="."):
    return {str(path): path.read_bytes() for path in sorted(Path(folder).rglob("*")) if path.is_file()}


def corpus(suffix):
    """Parameters for the outside models under CONGRU_CORPUS."""
    folder = os.environ.get("CONGRU_CORPUS")
    if not folder:
        return [pytest.param(None, marks=pytest.mark.skip(reason="CONGRU_CORPUS is not set"))]
    return [pytest.param(path.resolve(), id=path.name) for path in sorted(Path(folder).rglob(f"*{suffix}"))]
