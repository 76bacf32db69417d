"""How far apart `diff` says two tensors of integers are, against Python's own integers."""

import math

import ml_dtypes
import numpy as np
import onnx
import pytest
from harness import report, save
from onnx import helper, numpy_helper

SMALL = [np.bool_, ml_dtypes.int4, ml_dtypes.uint4]
TYPES = [*SMALL, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


def pairs():
    """Lengths are odd, and beyond one run of the comparison."""
    rng = np.random.default_rng(0)
    for dtype in TYPES:
        low, high = (0, 1) if dtype is np.bool_ else (ml_dtypes.iinfo(dtype).min, ml_dtypes.iinfo(dtype).max)
        wide = np.int64 if low < 0 else np.uint64
        for length in (3, 2051):
            a, b = (rng.integers(low, high, length, wide, endpoint=True).astype(dtype) for _ in range(2))
            yield a, np.where(np.arange(length) % 3 == 0, a, b).astype(dtype)
        yield np.ones(2051, dtype), b
    yield rng.integers(-128, 128, 2051, np.int8), rng.integers(0, 2**32, 2051, np.uint32)
    # Doubles hold the first runs, and cannot tell the last elements apart.
    mixed = np.concatenate([np.arange(2050), [2**60]])
    yield mixed, mixed + 1


def write(path, arrays):
    weights = [numpy_helper.from_array(array, f"w{i}") for i, array in enumerate(arrays)]
    nodes = [helper.make_node("Size", [weight.name], [f"size_{weight.name}"]) for weight in weights]
    outputs = [helper.make_tensor_value_info(node.output[0], onnx.TensorProto.INT64, []) for node in nodes]
    save(helper.make_model(helper.make_graph(nodes, "g", [], outputs, weights)), path)
    return path


def test_the_count_the_largest_and_the_relative_difference():
    cases = [(a, b) for a, b in pairs() if a.tolist() != b.tolist()]
    before, after = zip(*cases, strict=True)
    found = report("diff", write("a.onnx", before), write("b.onnx", after), expect=1)
    by_name = {change["name"]: change["elements"] for change in found["changes"] if "elements" in change}
    for i, (a, b) in enumerate(cases):
        p, q = ([int(value) for value in array] for array in (a, b))
        distances = [abs(x - y) for x, y in zip(p, q, strict=True)]
        norm = max(math.hypot(*p), math.hypot(*q))
        elements = by_name[f"w{i}"]
        assert (elements["differing"], elements["total"]) == (np.count_nonzero(distances), len(p)), a.dtype
        assert elements["largest"] == pytest.approx(max(distances), rel=1e-14), a.dtype
        precision = 1e-5 if a.itemsize == 8 else 1e-12  # Of two huge neighbours, the first stands for both in the norm.
        assert elements["relative"] == pytest.approx(math.hypot(*distances) / norm, rel=precision, abs=0), a.dtype
