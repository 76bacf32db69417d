"""What stats finds in the elements, and the transposed twins that dedup can store once."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from harness import digest, model, noise, report, run, save
from judge import session
from safetensors.numpy import save_file

SMALL = [getattr(ml_dtypes, f"float8_{name}") for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")]


def stats(path):
    return report("stats", path)[0]


def test_the_interface_and_the_data_that_nothing_names():
    path = save(
        model("g (float[n,4] x, float[4] p) => (float[n,4] y) {a=Add(x,p) y=MatMul(a,q)}", p=noise(4), q=noise(4, 4)),
        data="w.bin",
    )
    assert stats(path)["unnamed_bytes"] == 0
    with open("w.bin", "ab") as data:
        data.write(b"x" * 100)
    found = stats(path)
    assert found["inputs"] == [{"name": "x", "type": "f32[n,4]"}] and found["outputs"] == [
        {"name": "y", "type": "f32[n,4]"}
    ]
    assert (found["opsets"]["ai.onnx"], found["parameters"], found["unnamed_bytes"]) == (19, 20, 100)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ml_dtypes.bfloat16, *SMALL], ids=str)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_nans_and_infinities_are_counted(dtype):
    values = np.random.default_rng(0).integers(256, size=5 << 20, dtype="u1").view(dtype).copy()
    values[-2:] = np.nan, np.inf
    path = save(
        model(
            "g (float[4] x) => (float[4] y) {y=Relu(x)}",
            w=values,
            fine=np.ones(9).astype(dtype),
            splat=np.full(7, np.nan).astype(dtype),
        )
    )
    found = {one["name"]: (one["nans"], one["infinities"]) for one in stats(path)["non_finite"]}
    assert found == {"w": (np.isnan(values).sum(), np.isinf(values).sum()), "splat": (7, 0)}


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(70, 33), (40, 40), (2100, 2050)], ids=str)
def test_only_a_true_transpose_is_a_twin(dtype, shape):
    a = (noise(*shape) * 20 % 100).astype(dtype)
    near = a.T.copy()
    near[-1, -2] += 1
    save_file(
        {"a": a, "near": near, "twin": a.T.copy(), "reshaped": a.reshape(shape[::-1])[::-1].copy()}, "m.safetensors"
    )
    assert [sorted(one["names"]) for one in stats("m.safetensors")["transposed"]] == [["a", "twin"]]


def tied_head(head="MatMul(h,head)", dtype="float", inputs=""):
    table = noise(300, 40).astype({"float": "f", "float16": "e"}[dtype])
    text = f"g (int64[5] x{inputs}) => ({dtype}[5,300] y) {{e=Gather(table,x) h=Tanh(e) y={head}}}"
    return model(text, table=table, head=table.T.copy())


@pytest.mark.parametrize("data", [None, "w.bin"])
@pytest.mark.parametrize(
    "made", [tied_head(), tied_head("Gemm(h,head)"), tied_head(dtype="float16")], ids=["MatMul", "Gemm", "f16"]
)
def test_a_twin_is_stored_once_if_asked_with_the_same_bits(made, data):
    path = save(onnx.ModelProto.FromString(made.SerializeToString()), data=data)
    assert "--transposed stores it once" in run("dedup", path, "-o", "plain/").stdout
    assert digest("plain") == digest(path)
    Path("small").mkdir()
    found = report("dedup", path, "-o", "small/m.onnx", "--transposed")
    assert found["bytes_after"] < 0.52 * found["bytes_before"] and found["models"][0]["nodes_after"] == 4
    assert found["models"][0]["transposed"][0]["name"] == "table"
    onnx.checker.check_model("small/m.onnx", full_check=True)
    before, after = (session(one).run(None, {"x": np.int64([1, 7, 0, 299, 3])})[0] for one in (path, "small/m.onnx"))
    assert before.tobytes() == after.tobytes()


@pytest.mark.parametrize(
    ("made", "flags"), [(tied_head(inputs=", float[300,40] table"), []), (tied_head(), ["--keep", "head"])]
)
def test_a_twin_that_may_be_changed_or_is_kept_stays(made, flags):
    path = save(made)
    assert "both must stay" in run("dedup", path, "-o", "out.onnx", "--transposed", *flags).stdout
    assert Path("out.onnx").read_bytes() == Path(path).read_bytes()


def test_the_twin_that_another_model_needs_is_the_one_that_is_kept():
    encoder = model("g (int64[5] x) => (float[5,40] y) {y=Gather(table,x)}", table=noise(300, 40))
    found = report(
        "dedup", save(encoder, "encoder.onnx"), save(tied_head(), "decoder.onnx"), "-o", "out", "--transposed"
    )
    assert found["models"][1]["transposed"][0]["name"] == "head" and found["bytes_after"] < 0.35 * found["bytes_before"]
