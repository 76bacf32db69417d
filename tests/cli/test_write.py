"""Models that are read and written back, and those that the example optimiser has rewritten."""

import subprocess
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import BUILD, IO, ROOT, corpus, digest, function, graphs, model, nodes, noise, run, save, snapshot, tied
from judge import RANDOM, bits, outputs, passes_checker, session
from onnx import TensorProto, helper, numpy_helper
from test_hash_and_diff import random_model


def execute(program, *arguments, expect=0):
    done = subprocess.run([BUILD / "bin" / program, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == expect, done.stderr
    return done.stdout + done.stderr


def rewritten(source, *way, target="out/out.onnx"):
    Path(target).parent.mkdir(exist_ok=True)
    execute("rewrite_onnx", source, target, *way)
    assert digest(target) == digest(source)
    return Path(target)


def interface(proto):
    opsets = {(entry.domain or "ai.onnx", entry.version) for entry in proto.opset_import}
    return proto.graph.input, proto.graph.output, proto.ir_version, opsets, proto.metadata_props


def places(proto):
    """Each graph's names and operators, with the graphs in a fixed order."""
    return sorted(
        (graph.name, sorted((node.op_type, node.name, [name for name in node.output if name]) for node in graph.node))
        for graph in graphs(proto)
    )


def check_round_trip(source):
    result = rewritten(source)
    before, after = (onnx.load(path, load_external_data=False) for path in (source, result))
    assert interface(after) == interface(before)
    assert passes_checker(result) or not passes_checker(source)
    assert places(after) == places(before)
    assert len(nodes(after)) == len(nodes(before))
    expected = outputs(source)
    if expected and expected == outputs(source) and not any(node.op_type.startswith(RANDOM) for node in nodes(before)):
        assert outputs(result) == expected
    assert rewritten(result, target="again/out.onnx").read_bytes() == result.read_bytes()
    return before, after


@pytest.mark.parametrize("seed", range(10))
def test_random_model(seed):
    check_round_trip(save(random_model(seed)))


@pytest.mark.parametrize("path", corpus(".onnx"))
def test_outside_model(path):
    proto, _ = check_round_trip(path)
    execute("onnx_optimiser", path, "optimised.onnx")
    assert passes_checker("optimised.onnx") or not passes_checker(path)
    expected = outputs(path, as_bits=False)
    if expected and not any(node.op_type.startswith((*RANDOM, "Dropout")) for node in nodes(proto)):
        assert_close(outputs("optimised.onnx", as_bits=False), expected)


def assert_close(found, expected):
    for a, b in zip(found, expected, strict=True):
        if isinstance(b, np.ndarray) and b.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-5 * np.abs(np.nan_to_num(b)).max(initial=1))
        elif isinstance(b, (np.ndarray, list)):
            assert bits(a) == bits(b)


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/released/*/odd/*.onnx")), ids=lambda path: path.name)
def test_odd_model(path):
    if run("hash", path, expect=None).returncode == 0:
        rewritten(path)
    else:
        assert str(path) in execute("rewrite_onnx", path, "out.onnx", expect=2)


def backend_outputs(path, case):
    runtime = session(path)
    if runtime is None:
        return None
    given = [numpy_helper.to_array(x) if isinstance(x, TensorProto) else x for x in case.data_sets[0][0]]
    try:
        feeds = {
            port.name: np.asarray(x) if np.isscalar(x) else x
            for port, x in zip(case.model.graph.input, given, strict=True)
        }
        return bits(runtime.run(None, feeds))
    except Exception:
        return None


def test_backend_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    pairs = [(save(case.model, f"{case.name}.onnx"), f"{case.name}.out") for case in cases]
    execute("rewrite_onnx", *(path for pair in pairs for path in pair))
    ran = 0
    for case, (source, out) in zip(cases, pairs, strict=True):
        after = onnx.load(out)
        assert places(after) == places(case.model) and interface(after) == interface(case.model), case.name
        assert passes_checker(out) or not passes_checker(source), case.name
        expected = backend_outputs(source, case)
        if expected and expected == backend_outputs(source, case):
            assert backend_outputs(out, case) == expected, case.name
            ran += 1
    before, after = (
        run("hash", *(f"{case.name}.{end}" for case in cases)).stdout.split()[::2] for end in ("onnx", "out")
    )
    assert before == after and ran > len(cases) // 2


def test_descriptions_and_unknown_fields_come_back():
    proto = model(
        IO
        + "<float[4] a> {[first] a=Elu<alpha=1.0>(x) k=Constant<value=float[1]{2}>() b=l.F<s=2.0>(a) y=Sum(b,k,w)}"
        + function("F<s, t: float=1.0>(x)=>(y){a=Elu<alpha:float=@s>(x) y=Elu<alpha:float=@t>(a)}"),
        w=noise(4),
    )
    graph, body = proto.graph, proto.functions[0]
    described = [
        proto,
        graph,
        body,
        graph.node[0],
        graph.node[1],
        graph.initializer[0],
        graph.input[0],
        graph.output[0],
        graph.value_info[0],
    ]
    graph.node[1].attribute[0].t.CopyFrom(numpy_helper.from_array(noise(1), "inner"))
    for number, part in enumerate(described):
        part.doc_string = f"doc {number}"
        part.metadata_props.add(key="domain", value=str(number))
    graph.node[0].attribute[0].doc_string = "attribute"
    graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.quantization_annotation.add(tensor_name="a").quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="w")
    proto.producer_name, proto.domain, proto.model_version = "maker", "org", 7
    for part in (proto, graph, body, graph.node[3]):
        part.MergeFromString(b"\xa2\x06\x01!")
    for way in ([], ["saved"]):
        assert tidied(onnx.load(rewritten(save(proto), *way))) == tidied(proto)


def test_an_annotation_of_nothing_does_not_count():
    proto = model(IO + "<float s={1}, float t={1}> {y=Relu(x)}")
    plain = digest(save(proto))
    proto.graph.quantization_annotation.add(tensor_name="gone").quant_parameter_tensor_names.add(key="S", value="t")
    assert digest(rewritten(save(proto))) == digest("in.onnx") == plain


def tidied(proto):
    """Without the fields that are present and empty."""
    for node in nodes(proto):
        if not node.domain:
            node.ClearField("domain")
    return proto.SerializeToString(deterministic=True)


def test_every_form_of_tensor():
    weights = {
        "mask": noise(300_001) > 0,
        "truths": np.ones(300_001, bool),
        "zeros": np.zeros((600, 600), "f"),
        "empty": np.zeros((0, 3), "f"),
        "words": np.array(["a", "", "bc"]),
        "echo": np.array(["a"] * 3),
    }
    proto = model(IO + "{y=Relu(x)}", opset=21, **weights)
    graph = proto.graph
    graph.initializer.add(name="nibbles", data_type=TensorProto.INT4, dims=[5], raw_data=b"\x33\x33\x03")
    graph.initializer.add(name="typed", data_type=TensorProto.INT64, dims=[2], int64_data=[-1, 2])
    graph.initializer.add(name="newer", data_type=77, dims=[2], raw_data=b"ab")
    graph.initializer.add(name="miscounted", data_type=TensorProto.FLOAT, dims=[3], float_data=[1])
    values, indices = (
        numpy_helper.from_array(array, name) for array, name in ((noise(2), "thin"), (np.int64([0, 5]), "at"))
    )
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 3]))
    graph.node.append(helper.make_node("Constant", [], ["k"], sparse_value=graph.sparse_initializer[0]))
    after = onnx.load(rewritten(save(proto)))
    graph.initializer[-3].CopyFrom(numpy_helper.from_array(np.int64([-1, 2]), "typed"))
    assert tidied(after) == tidied(proto)
    assert Path(rewritten("in.onnx", "large")).stat().st_size < 1000


def test_external_data_stays_external_and_is_never_replaced():
    source = save(tied(), data="w.bin")
    expected = outputs(source)
    before = snapshot()
    rewritten(source, target="beside.onnx")
    assert Path("beside.onnx.data").stat().st_size == 2 * 8192 and outputs("beside.onnx") == expected
    execute("rewrite_onnx", save(tied(1), "other/in.onnx", data="w.bin"), "beside.onnx")
    assert Path("beside.onnx.1.data").exists() and Path("beside.onnx.data").exists()
    assert (
        outputs(rewritten(source, "none", target="whole/in.onnx")) == expected
        and len(list(Path("whole").iterdir())) == 1
    )
    assert "a file that an input needs" in execute("rewrite_onnx", source, "w.bin", expect=2)
    assert snapshot().items() >= before.items()
    Path("w.bin").chmod(0o600)
    execute("rewrite_onnx", source, "private.onnx")
    assert {Path(name).stat().st_mode & 0o777 for name in ("private.onnx", "private.onnx.data")} == {0o600}
    execute("rewrite_onnx", source, source)
    assert outputs(source) == expected


def optimised(text, **weights):
    source = save(model(text, **weights))
    counts = execute("onnx_optimiser", source, "out.onnx")
    onnx.checker.check_model("out.onnx")
    assert_close(outputs("out.onnx", as_bits=False), outputs(source, as_bits=False))
    after = onnx.load("out.onnx")
    assert interface(after) == interface(onnx.load(source))
    return after, counts


def listing(graph):
    return [f"{','.join(node.output)}={node.op_type}({','.join(node.input)})" for node in graph.node]


def test_the_optimiser_folds_and_keeps_the_names():
    after, counts = optimised(
        "g (float[1,2,3,4] x) => (float[1,3,4,5] y) <float[1,2,3,4] i, float[1,5,3,4] d, float[1,5,3,4] c, float[1,5,3,4] n, float[1,5,3,4] r, float[1,5,4,3] t> "
        "{i=Identity(x) [conv] c=Conv(i,w) n=BatchNormalization(c,s,b,m,v) r=Relu(n) d=Dropout(r) "
        "t=Transpose<perm=[0,1,3,2]>(d) y=Transpose<perm=[0,3,2,1]>(t)}",
        w=noise(5, 2, 1, 1),
        s=noise(5),
        b=noise(5, seed=1),
        m=noise(5, seed=2),
        v=noise(5) ** 2,
    )
    assert counts == '{"identity": 1, "norm into conv": 1, "dropout": 1, "transposes": 1}\n'
    assert (
        listing(after.graph) == ["n=Conv(x,w,b)", "r=Relu(n)", "y=Transpose(r)"] and after.graph.node[0].name == "conv"
    )
    assert [info.name for info in after.graph.value_info] == ["n", "r"]
    assert [tensor.name for tensor in after.graph.initializer] == ["w", "b"]


def test_a_dropout_stays_for_a_mask_that_is_read():
    text = "g (float[4] x) => (float[2] y, bool[2] z) {p,q=Split<num_outputs=2>(x) d,mask=Dropout(p) e,spare=Dropout(q) y=Add(d,e) z=Not(mask)}"
    assert listing(optimised(text)[0].graph) == ["p,q=Split(x)", "d,mask=Dropout(p)", "y=Add(p,q)", "z=Not(mask)"]


def test_the_interface_keeps_its_names():
    text = "g (float[4] x) => (float[4] a, float[4] b, float[4] c, float[4] d) {a=Identity(x) b=Identity(w) t=Neg(x) c=Identity(t) d=Identity(t)}"
    assert listing(optimised(text, w=noise(4))[0].graph) == [
        "c=Neg(x)",
        "a=Identity(x)",
        "b=Identity(w)",
        "d=Identity(c)",
    ]


def test_an_operation_stays_in_its_branch():
    text = (
        "g (float[4] x, bool c) => (float[4] y) <int64 n={2}> {once=Exp(x) i=Identity(once) "
        'y=Loop(n,"",x)<body=b(int64 i2, bool go, float[4] s)=>(bool k, float[4] t){k=Identity(go) each=Neg(x) '
        "u=If(c)<then_branch=p()=>(float[4] v){v=Identity(i)}, else_branch=q()=>(float[4] v){r=Exp(x) v=Identity(r)}> t=Sum(s,u,each)}>}"
    )
    assert {graph.name: listing(graph) for graph in graphs(optimised(text)[0])} == {
        "g": ["once=Exp(x)", "y=Loop(n,,x)"],
        "b": ["each=Neg(x)", "u=If(c)", "t=Sum(s,u,each)", "k=Identity(go)"],
        "p": ["v=Identity(once)"],
        "q": ["r=Exp(x)"],
    }


def test_the_outputs_of_a_body_have_their_types_or_can_be_inferred():
    text = (
        'g (float[4] x) => (float[4] y) <int64 n={2}> {y=Loop(n,"",x)<body=b(int64 i, bool go, float[4] s)=>(bool k, float[4] t)'
        "<float[4] u>{k=Identity(go) u=Neg(s) t=Identity(u)}>}"
    )
    optimised(text)
    onnx.checker.check_model("out.onnx", full_check=True)


def test_the_subgraph_of_a_foreign_operator_keeps_its_interface():
    proto = model(IO + "{y=l.Search(x)<body=b(float[n] x)=>(float[n] logits){u=Neg(x) logits=Identity(u)}>}")
    execute("onnx_optimiser", save(proto), "out.onnx")
    before, after = (each.graph.node[0].attribute[0].g for each in (proto, onnx.load("out.onnx")))
    assert (after.input, after.output, listing(after)) == (before.input, before.output, ["logits=Neg(x)"])


def test_the_optimiser_leaves_what_a_caller_decides():
    body = "F<p>(x)=>(y){t=Transpose<perm:ints=@p>(x) y=Transpose<perm=[0]>(t)}"
    assert optimised(IO + "{y=l.F<p=[0]>(x)}" + function(body))[1] == "{}\n"
