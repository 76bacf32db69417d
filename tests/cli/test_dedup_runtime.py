"""A result of dedup gives the same bits from the same kernels in ONNX Runtime, and quantises as well."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from fusable import Builder
from harness import IO, digest, function, model, nodes, noise, report, run, save
from judge import dedup, session
from onnxruntime import quantization

BATCHES = int(os.environ.get("CONGRU_FUSABLE_BATCHES", "8"))


def optimised(path, feeds):
    """The operators that are left, and the bits of two runs, with every NaN alike."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level, options.optimized_model_filepath = 1, 4, "optimised.onnx"
    runtime = ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    results = [np.where(np.isnan(y), np.nan, y).tobytes() for _ in range(2) for y in runtime.run(None, feeds)]
    left = nodes(onnx.load("optimised.onnx", load_external_data=False))
    return Counter(node.op_type for node in left if node.op_type != "Constant"), results


def require_same_runs(before, after, feeds):
    (was, expected), (now, found) = optimised(before, feeds), optimised(after, feeds)
    assert not now - was
    assert found == expected


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_fusable_models(batch):
    merged = Counter()
    for seed in range(40 * batch, 40 * batch + 40):
        print("seed", seed)
        builder = Builder(seed)
        source = save(builder.model())
        if session(source, optimise=True) is None:
            merged["refused by the runtime"] += 1
            continue
        merged.update(entry["kind"] for entry in report("dedup", source, "-o", "out.onnx")["models"][0]["merged"])
        require_same_runs(source, "out.onnx", builder.feeds())
        assert digest("out.onnx") == digest(source)
        run("dedup", "out.onnx", "-o", "again.onnx")
        assert Path("again.onnx").read_bytes() == Path("out.onnx").read_bytes()
    assert merged.pop("refused by the runtime", 0) < 8 and merged.pop("initializer") > 40 and merged.total() > 40


MATRIX = "g (float[2,16] x) => (float[2,16] y) "
TWINS = {"p": noise(16, 16), "q": noise(16, 16), "b": noise(16), "c": noise(16)}


@pytest.mark.parametrize(
    ("body", "merged", "reasons"),
    [
        ("{a=MatMul(x,p) d=MatMul(a,q) e=Mul(d,b) y=Mul(e,c)}", ["q", "c"], []),
        ("{a=MatMul(x,p) d=MatMul(x,q) e=Relu(a) f=Relu(d) y=Sub(e,f)}", ["q", "c", "d", "f"], []),
        ("{a=MatMul(x,p) d=MatMul(x,q) e=Add(a,x) f=Add(d,e) y=Neg(f)}", ["c"], ["fusion"]),
        ("{a=Gemm(x,p,b) y=Gemm(a,q,c)}", ["q"], ["operand"]),
        ("{a=MatMul(x,p) d=Add(a,b) e=MatMul(d,q) y=Add(e,c)}", ["q"], ["operand"]),
        ("{a=l.F(x,b) y=l.F(a,c)}" + function("F(x,b)=>(y){y=LayerNormalization(x,x,b)}"), ["q"], ["operand"]),
        ("{a=l.F(x,p) d=l.F(x,p) y=Sub(a,d)}" + function("F(x,w)=>(y){y=MatMul(x,w)}"), ["c"], ["fusion", "operand"]),
    ],
)
def test_twins_stay_apart_only_where_it_matters(body, merged, reasons):
    _, found = dedup(save(model(MATRIX + body, **TWINS)))
    assert [entry["removed"] for entry in found["merged"]] == merged
    assert sorted({entry["reason"] for entry in found["left_alone"]}) == reasons


@pytest.mark.parametrize(("ids", "merged"), [("ids", ["q"]), ("next", [])])
def test_half_weights_tie_unless_that_widens_them_in_each_run(ids, merged):
    text = (
        f"g (int64[2] ids) => (float16[2,16] y) {{next=Abs(ids) a=Gather(p,{ids}) d=Gemm<transB=1>(a,q) y=MatMul(d,r)}}"
    )
    source = save(model(text, **dict.fromkeys("pqr", noise(16, 16).astype(np.float16))))
    assert [entry["removed"] for entry in report("dedup", source, "-o", "out.onnx")["models"][0]["merged"]] == merged
    require_same_runs(source, "out.onnx", {"ids": np.int64([1, 2])})


def test_weights_that_keep_a_name_each_share_their_external_bytes():
    source = save(model(MATRIX + "{a=Gemm(x,p,b) y=Gemm(a,q,c)}", **TWINS), data="w.bin")
    assert report("dedup", source, "-o", "out.onnx")["shared_ranges"] == 1
    assert Path("out.onnx.data").stat().st_size == 4 * (16 * 16 + 16)


@pytest.mark.parametrize("call", ["BatchNormalization<training_mode=1>", "l.Norm"])
def test_what_a_kernel_writes_into_is_not_its_twin(call):
    def norm(mean):
        body = function("Norm(x,s,b,m,v)=>(y,m2,v2){y,m2,v2=BatchNormalization<training_mode=1>(x,s,b,m,v)}")
        weights = {name: np.full(16, value, "f") for name, value in (("s", 1), ("b", 0), ("m", 0), ("v", 1))}
        return model(MATRIX + f"{{w=Identity(v) y,m2,v2={call}(x,s,b,{mean},w)}}" + body, **weights)

    source = save(norm("m"))
    run("dedup", source, "-o", "out.onnx")
    require_same_runs(source, "out.onnx", {"x": noise(2, 16) + 5})
    assert digest(source) == digest("out.onnx") != digest(save(norm("b"), "tied.onnx"))


@pytest.mark.parametrize("layer", ["Gemm(%s,%s,%s)", "Conv(%s,%s,%s)", "LSTM<hidden_size=4>(%s,%s,%s)"])
def test_quantising_afterwards_gives_the_same_model(layer):
    shape, weight, other = {
        "Gemm": ([1, 16], (16, 16), (16,)),
        "Conv": ([1, 16, 2], (16, 16, 1), (16,)),
        "LSTM": ([3, 1, 4], (1, 16, 4), (1, 16, 4)),
    }[layer[:4]]
    text = f"a={layer % ('x', 'p', 'b')} s=Mul(x,k) d={layer % ('s', 'q', 'c')} y=Sub(a,d)"
    weights = {"p": noise(*weight), "q": noise(*weight), "b": noise(*other, seed=1), "c": noise(*other, seed=1)}
    source = save(model(f"g (float{shape} x) => (float[] y) <float k={{0.01}}> {{{text}}}", **weights))
    run("dedup", source, "-o", "out.onnx")

    class Samples(quantization.CalibrationDataReader):
        def __init__(self):
            self.rest = ({"x": noise(*shape, seed=seed)} for seed in range(5))

        def get_next(self):
            return next(self.rest, None)

    results = []
    for path in (source, "out.onnx"):
        quantization.quantize_static(path, "static.onnx", Samples())
        quantization.quantize_dynamic(path, "dynamic.onnx")
        results.append([optimised(name, {"x": noise(*shape)})[1] for name in ("static.onnx", "dynamic.onnx")])
    assert results[0] == results[1]


def test_prepacked_copies_are_dropped_when_the_data_moves():
    options = ort.SessionOptions()
    options.optimized_model_filepath = "packed.onnx"
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    for key, value in (("file_name", "packed.bin"), ("min_size_in_bytes", "100")):
        options.add_session_config_entry(f"session.optimized_model_external_initializers_{key}", value)
    options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
    chain = model(
        MATRIX + "{a=MatMul(x,p) d=MatMul(a,q) y=MatMul(d,r)}",
        p=noise(16, 16),
        q=noise(16, 16),
        r=noise(16, 16, seed=1),
    )
    ort.InferenceSession(str(save(chain)), options)
    assert b"prepacked" in Path("packed.onnx").read_bytes()
    run("dedup", "packed.onnx", "-o", "out.onnx")
    require_same_runs("packed.onnx", "out.onnx", {"x": noise(2, 16)})
    assert Path("out.onnx.data").stat().st_size == 2 * 4 * 16 * 16


def test_what_shape_inference_reads_stays_inline():
    parts = ",".join(f"p{i}" for i in range(200))
    text = f"g (float[200] x) => (float[200] y) {{n=Identity(sizes) {parts}=Split(x,n) s=Sum({parts}) y=Mul(s,w)}}"
    proto = model(text, sizes=np.ones(200, np.int64), w=noise(200), big=noise(300))
    run("dedup", save(proto, "a.onnx"), save(proto, "b.onnx"), "-o", "both")
    assert [
        t.name for t in onnx.load("both/a.onnx", load_external_data=False).graph.initializer if t.external_data
    ] == ["big"]
    require_same_runs("a.onnx", "both/a.onnx", {"x": noise(200)})


def test_operands_of_unknown_operators_keep_their_names():
    _, found = dedup(save(model(IO + "{a=l.U(x,b) y=l.U(a,c)}", b=noise(16), c=noise(16))), runs=False)
    assert found["left_alone"] == [{"name": "c", "kind": "initializer", "reason": "operand"}]
