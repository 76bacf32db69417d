"""Judging a result of dedup by the onnx checker and ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from harness import digest, nodes, report, run

ort.set_default_logger_severity(4)
RANDOM = ("Random", "Multinomial", "Bernoulli")


def passes_checker(path):
    try:
        onnx.checker.check_model(str(path))
    except (onnx.checker.ValidationError, UnicodeDecodeError):
        return False
    return True


def session(path, optimise=False):
    """None if ONNX Runtime refuses the model."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception:
        return None


def bits(value):
    if isinstance(value, list):
        return [bits(item) for item in value]
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) and value.dtype != object else repr(value)


def outputs(path, as_bits=True):
    """The bits of the outputs for fixed inputs. None if the model does not run on them."""
    ort.set_seed(0)  # Or two runs of a Dropout in training would agree only by chance.
    runtime = session(path)
    if runtime is None:
        return None
    random, feeds = np.random.default_rng(0), {}
    try:
        for port in runtime.get_inputs():
            kind = port.type.removeprefix("tensor(").removesuffix(")")
            shape = [size if isinstance(size, int) and size >= 0 else 2 for size in port.shape]
            values = random.standard_normal(shape) if kind in {"float", "double", "float16"} else np.ones(shape)
            feeds[port.name] = np.asarray(values).astype({"float": "float32"}.get(kind, kind))
        results = runtime.run(None, feeds)
        return bits(results) if as_bits else results
    except Exception:
        return None


def interface(proto):
    return proto.graph.input, proto.graph.output, proto.ir_version, proto.opset_import, proto.metadata_props


def dedup(source, *flags, runs=True):
    """Dedups a model, checks every promise that holds for all, and returns the result with its report."""
    original, result = source.read_bytes(), Path("once", source.name)
    found = report("dedup", source, "-o", "once/", *flags)["models"][0]
    before, after = (onnx.load(path, load_external_data=False) for path in (source, result))
    assert source.read_bytes() == original
    assert interface(after) == interface(before)
    assert (found["nodes_before"], found["nodes_after"]) == (len(nodes(before)), len(nodes(after)))
    assert len(list(result.parent.iterdir())) > 1 or result.stat().st_size <= len(original)
    assert passes_checker(result) or not passes_checker(source)
    assert session(result, optimise=True) or not session(source, optimise=True)
    assert all(digest(result, *form) == digest(source, *form) for form in ([], ["--weights"]))
    ties = any(entry["bytes"] or entry["kind"] in ("initializer", "Constant") for entry in found["merged"])
    assert ties or digest(result, "--structure") == digest(source, "--structure")
    run("diff", source, result)

    run("dedup", result, "-o", "twice/", *flags)
    assert Path("twice", source.name).read_bytes() == result.read_bytes()

    expected = outputs(source)
    assert expected is not None or not runs
    if expected == outputs(source) and not any(node.op_type.startswith(RANDOM) for node in nodes(before)):
        assert outputs(result) == expected
    return after, found
