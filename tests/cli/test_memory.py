"""A model's weights do not all become resident, even if its names lie between them."""

import subprocess

import numpy as np
import pytest
from harness import CONGRU, model, save
from onnx import helper, numpy_helper

WEIGHTS, ELEMENTS = 6000, 8192


def peak_bytes(*arguments):
    # GNU time, because a child of this process would inherit its peak.
    done = subprocess.run(["time", "-f", "%M", CONGRU, *arguments], capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) * 1024


@pytest.mark.parametrize("form", ["initializers", "nodes"])
def test_many_small_weights(form):
    sums = "".join(f"v{n + 1}=Add(v{n},w{n}) " for n in range(WEIGHTS))
    proto = model(f"g (float[{ELEMENTS}] v0) => (float[{ELEMENTS}] v{WEIGHTS}) {{{sums}}}")
    for n in range(WEIGHTS):
        weight = numpy_helper.from_array(np.arange(ELEMENTS, dtype="float32") + n // 2 * (n % 50 + 1), f"w{n}")
        if form == "nodes":
            proto.graph.node.insert(2 * n, helper.make_node("Constant", [], [weight.name], value=weight))
        else:
            proto.graph.initializer.append(weight)
    path = save(proto)
    commands = ["hash"], ["hash", "--structure"], ["hash", "--tensors"], ["stats"], ["dedup", "-o", "out.onnx"]
    peaks = {command[-1]: peak_bytes(*command, path) for command in (*commands, ["diff", path])}
    assert max(peaks.values()) < path.stat().st_size * 0.75, peaks
