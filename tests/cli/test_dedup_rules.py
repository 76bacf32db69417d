"""What merges and what must not."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from harness import IO, corpus, function, model, nodes, noise, report, run, save
from judge import dedup
from onnx import TensorProto, helper, numpy_helper

IF = "g (float[4] x, bool c) => (float[4] y) "
TWICE = IO + "{a=Relu(x) b=Relu(x) y=Add(a,b)}"


def branch(name, then, otherwise="o=Neg(x)"):
    """Names are made unique by the name of the result."""
    then, otherwise = (
        text.replace("o=", f"{name}{side}=").replace("_", name + side) for text, side in ((then, "t"), (otherwise, "e"))
    )
    return f" {name}=If(c)<then_branch=t()=>(float[4] {name}t){{{then}}}, else_branch=e()=>(float[4] {name}e){{{otherwise}}}> "


def loop(name, body):
    ports = f"(int64 i{name}, bool c{name}, float[4] s{name}) => (bool k{name}, float[4] r{name})"
    return f' {name}=Loop(n,"",x)<body=b{ports}{{k{name}=Identity(c{name}) {body.replace("_", name)}}}> '


# The model, its count of nodes afterwards, and the reasons that are given for leaving twins alone.
RULES = {
    "twins": (TWICE, 2, []),
    "chains": (IO + "{a=Relu(x) b=Relu(x) c=Neg(a) d=Neg(b) y=Add(c,d)}", 3, []),
    "default attribute": (IO + "{a=Softmax(x) b=Softmax<axis=-1>(x) y=Add(a,b)}", 2, []),
    "default float": (
        IO + "{a=LeakyRelu(x) b=LeakyRelu<alpha=0.01>(x) c=LeakyRelu<alpha=0.02>(x) y=Sum(a,b,c)}",
        3,
        [],
    ),
    "swapped operands": (IO + "{r=Relu(x) a=Add(x,r) b=Add(r,x) y=Mul(a,b)}", 3, []),
    "ordered operands": (IO + "{r=Relu(x) a=Sub(x,r) b=Sub(r,x) c=Max(x,r) d=Max(r,x) y=Sum(a,b,c,d)}", 6, []),
    "constant and initializer": (
        IO + "<float p={2.0}> {q=Constant<value_float=2.0>() a=Mul(x,p) b=Mul(x,q) y=Add(a,b)}",
        2,
        [],
    ),
    "signed zero": (IO + "<float p={0.0}, float n={-0.0}> {a=Div(x,p) b=Div(x,n) y=Max(a,b)}", 3, []),
    "signed zero attribute": (IO + "{a=LeakyRelu<alpha=0.0>(x) b=LeakyRelu<alpha=-0.0>(x) y=Add(a,b)}", 3, []),
    "int and float": (
        IO + "{p=Constant<value_float=1.0>() n=Constant<value_int=1>() k=Cast<to=1>(n) y=Sum(x,p,k)}",
        4,
        [],
    ),
    "omitted input": (IO + '<float c={0.5}> {a=Clip(x,c) b=Clip(x,"",c) y=Sub(a,b)}', 3, []),
    "several outputs": (IO + "{a,b=Split<num_outputs=2>(x) c,d=Split<num_outputs=2>(x) y=Concat<axis=0>(d,a)}", 2, []),
    "omitted output": (
        IO + '<float[4] s={1,2,3,4}> {a,"",c=LayerNormalization(x,s) d,m,e=LayerNormalization(x,s) y=Sum(a,c,d,m,e)}',
        3,
        [],
    ),
    "unused": (IO + "<float p={2.0}> {a=Neg(x) y=Relu(x)}", 2, []),
    "two outputs": ("g (float[4] x) => (float[4] y, float[4] z) {y=Relu(x) z=Relu(x)}", 2, ["output"]),
    "into an output": ("g (float[4] x) => (float[4] y, float[4] z) {y=Relu(x) a=Relu(x) z=Neg(a)}", 2, []),
    "overridable": (
        "g (float[4] x, float p, float q) => (float[4] y) <float p={2.0}, float q={2.0}> {a=Mul(x,p) b=Mul(x,q) y=Add(a,b)}",
        3,
        ["overridable"],
    ),
    "random": (IO + "{a=RandomUniformLike(x) b=RandomUniformLike(x) c=Neg(a) d=Neg(b) y=Sub(c,d)}", 5, ["random"]),
    "bernoulli": (IO + "{p=Sigmoid(x) a=Bernoulli(p) b=Bernoulli(p) y=Sub(a,b)}", 4, ["random"]),
    "training dropout": (
        IO + "<float r={0.5}, bool t={1}> {a=Dropout(x,r,t) b=Dropout(x,r,t) y=Sub(a,b)}",
        3,
        ["random"],
    ),
    "dropout by input": (IF + "<float r={0.0}> {a=Dropout(x,r,c) b=Dropout(x,r,c) y=Sub(a,b)}", 3, ["random"]),
    "inference dropout": (
        IO + "<float r={0.5}, bool t={0}> {a=Dropout(x,r,t) b=Dropout(x,r,t) c=Dropout(x) d=Dropout(x) y=Sum(a,b,c,d)}",
        3,
        [],
    ),
    "quantisation": (
        IO + "<float s={0.1}> {q=QuantizeLinear(x,s) a=DequantizeLinear(q,s) b=DequantizeLinear(q,s) y=Add(a,b)}",
        4,
        ["quantization"],
    ),
    "calls": (IO + "{a=l.F(x) b=l.F(x) y=Add(a,b)}" + function("F(x)=>(y){a=Relu(x) b=Relu(x) y=Add(a,b)}"), 4, []),
    "random in a nested call": (
        IO
        + "{a=l.F(x) b=l.F(x) y=Sub(a,b)}"
        + function("F(x)=>(y){y=l.G(x)}")
        + function("G(x)=>(y){y=RandomUniformLike(x)}"),
        5,
        ["random"],
    ),
    "domain": (IO + "{a=Relu(x) b=l.Relu(x) y=Sub(a,b)}" + function("Relu(x)=>(y){y=Neg(x)}"), 4, []),
    "attribute references": (
        IO
        + "{y=l.F<p=1.0,q=2.0>(x)}"
        + function(
            "F<p,q>(x)=>(y){a=Elu<alpha:float=@p>(x) b=Elu<alpha:float=@q>(x) c=Elu<alpha:float=@p>(x) y=Sum(a,b,c)}"
        ),
        4,
        [],
    ),
    "inside a branch": (IF + "{" + branch("y", "a_=Relu(x) b_=Relu(x) o=Add(a_,b_)") + "}", 4, []),
    "from a branch outwards": (IF + "{r=Relu(x)" + branch("z", "a_=Relu(x) o=Abs(a_)") + "y=Add(r,z)}", 5, []),
    "a branch uses a merged value": (IF + "{a=Relu(x) b=Relu(x)" + branch("z", "o=Abs(b)") + "y=Add(a,z)}", 5, []),
    "not to a later outer twin": (
        IF + "{" + branch("z", "a_=Relu(x) o=Abs(a_)") + "r=Relu(x) y=Add(r,z)}",
        6,
        ["other_scope"],
    ),
    "not across branches": (
        IF + "{" + branch("y", "a_=Relu(x) o=Abs(a_)", "a_=Relu(x) o=Neg(a_)") + "}",
        5,
        ["other_scope"],
    ),
    "whole branches": (IF + "{" + branch("p", "o=Abs(x)") + branch("q", "o=Abs(x)") + "y=Add(p,q)}", 4, []),
    "random branches": (
        IF + "{" + branch("p", "o=RandomUniformLike(x)") + branch("q", "o=RandomUniformLike(x)") + "y=Add(p,q)}",
        7,
        ["output", "random"],
    ),
    "whole loops": (
        IO
        + "<int64 n={3}> {"
        + loop("p", "r_=Sub(s_,x)")
        + loop("q", "r_=Sub(s_,x)")
        + loop("u", "r_=Sub(x,s_)")
        + "y=Sum(p,q,u)}",
        7,
        [],
    ),
    "capture": (
        IO
        + '<int64 n={3}> {a=Relu(x) b=Relu(x) z=Loop(n,"",x)<body=b(int64 i, bool c, float[4] a) => (bool k, float[4] r){k=Identity(c) r=Add(a,b)}> y=Add(a,z)}',
        6,
        ["shadowed"],
    ),
    "unsorted": (IO + "{y=Add(c,d) d=Neg(b) c=Neg(a) a=Relu(x) b=Relu(x)}", 3, []),
}


@pytest.mark.parametrize("rule", RULES)
def test_rule(rule):
    text, count, reasons = RULES[rule]
    after, found = dedup(save(model(text)))
    assert len(nodes(after)) == count
    assert sorted({entry["reason"] for entry in found["left_alone"]}) == reasons
    if not found["merged"]:
        assert Path("once/in.onnx").read_bytes() == Path("in.onnx").read_bytes()


@pytest.mark.parametrize(
    ("text", "opset", "count"),
    [
        (IO + "{r=Relu(x) a=Add(x,r) b=Add(r,x) y=Mul(a,b)}", 6, 4),
        (IO + "{a=Softmax(x) b=Softmax<axis=-1>(x) y=Add(a,b)}", 11, 3),
        (IO + "{a=Dropout(x) b=Dropout(x) y=Add(a,b)}", 10, 3),
        (IO + "{a,b=Split(x) c,d,e,f=Split(x) y=Concat<axis=0>(a,e,f)}", 13, 3),
        (TWICE, 999, 3),
        (IO + "{a=l.Custom(x) b=l.Custom(x) y=Add(a,b)}", 19, 3),
        (IO + "{a=Novel(x) b=Novel(x) y=Add(a,b)}", 19, 3),
        (
            IO
            + "{a=Relu<extra=1>(x) b=Relu<extra=1>(x) c=Relu(x,x) d=Relu(x,x) e=Cast(x) f=Cast(x) y=Sum(a,b,c,d,e,f)}",
            19,
            7,
        ),
        (IO + "{a=Relu(x) b=Neg(a) a=Abs(x) c=Neg(a) y=Add(b,c)}", 19, 5),
    ],
)
def test_opsets_and_what_is_not_understood(text, opset, count):
    after, _ = dedup(save(model(text, opset)), runs=False)
    assert len(nodes(after)) == count


def test_overloads_are_different_functions():
    proto = model(
        IO + "{a=l.F(x) b=l.F(x) y=Sub(a,b)}" + function("F(x)=>(y){y=Relu(x)}") + function("F(x)=>(y){y=Neg(x)}")
    )
    for index, name in enumerate("ab"):
        proto.functions[index].overload = proto.graph.node[index].overload = name
    assert len(nodes(dedup(save(proto))[0])) == 5


def test_the_default_domain_has_two_names():
    proto = model(TWICE)
    proto.graph.node[1].domain = "ai.onnx"
    assert len(nodes(dedup(save(proto), runs=False)[0])) == 2


def test_unknown_fields_survive_and_block_merging():
    unknown = b"\xa2\x06\x07UNKNOWN"
    proto = model(IO + "{a=Relu(x) b=Relu(x) c=Relu(x) y=Sum(a,b,c,p,q)}", p=noise(4), q=noise(4))
    for message in (proto, proto.graph, proto.graph.node[2], proto.graph.node[3], proto.graph.initializer[1]):
        message.MergeFromString(unknown)
    after, found = dedup(save(proto))
    assert [merge["removed"] for merge in found["merged"]] == ["b"]
    assert after.SerializeToString().count(unknown) == 5


def sample(data_type, shift):
    if data_type == TensorProto.STRING:
        return np.array(["", "b", "cd"[shift]], object)
    dtype = helper.tensor_dtype_to_np_dtype(data_type)
    signed = data_type != TensorProto.FLOAT8E8M0 and "uint" not in dtype.name and dtype.kind != "b"
    return np.array(
        [1, -1 if signed else 1, 1, 1, 2 * shift if dtype == ml_dtypes.float8_e8m0fnu and shift else 1 - shift]
    ).astype(dtype)


@pytest.mark.parametrize("name", TensorProto.DataType.keys()[1:])
def test_typed_and_raw_storage_of_every_element_type(name):
    data_type = TensorProto.DataType.Value(name)
    values = sample(data_type, 0)
    proto = model(IO + "{y=Relu(x)}", raw=values, other=sample(data_type, 1))
    proto.graph.initializer.append(helper.make_tensor("typed", data_type, values.shape, values.tolist()))
    assert not proto.graph.initializer[-1].HasField("raw_data")
    found = report("dedup", save(proto), "--dry-run")["models"][0]
    assert [(merge["removed"], merge["kept"]) for merge in found["merged"]] == [("typed", "raw")]
    assert "unknown" not in report("stats", "in.onnx")[0]["weights"]


def test_unpacked_fields_read_like_packed_ones():
    proto = model(IO + "{y=Sum(x,p,q)}", p=np.float32([1, 2, 3, 4]))
    tensor = b"\x0a\x01\x04\x10\x01\x42\x01q" + b"".join(b"\x25" + np.float32(v).tobytes() for v in (1, 2, 3, 4))
    graph = b"\x2a" + bytes([len(tensor)]) + tensor
    Path("in.onnx").write_bytes(proto.SerializeToString() + b"\x3a" + bytes([len(graph)]) + graph)
    assert len(dedup(Path("in.onnx"))[0].graph.initializer) == 1


def test_splats_merge_but_are_not_rewritten():
    ones = np.ones((64, 4), np.float32)
    after, _ = dedup(save(model("g (float[4] x) => (float[64,4] y) {y=Sum(x,p,q)}", p=ones, q=ones, r=ones.T.copy())))
    assert [(t.name, t.raw_data) for t in after.graph.initializer] == [("p", ones.tobytes()), ("r", ones.tobytes())]


def test_keep_takes_a_value_out_of_every_merge():
    source = save(
        model(IO + "{a=Mul(x,head) b=Mul(x,p) c=Mul(x,q) y=Sum(a,b,c)}", head=noise(4), p=noise(4), q=noise(4))
    )
    after, found = dedup(source, "--keep", "he*", "--keep", "y")
    assert [tensor.name for tensor in after.graph.initializer] == ["head", "p"]
    assert len(nodes(after)) == 3 and found["left_alone"][0]["reason"] == "kept"
    assert '"typo" matches no value' in run("dedup", source, "--dry-run", "--keep", "typo").stderr


def test_value_info_follows_a_merge_into_subgraphs():
    proto = model(IF + "{a=Mul(x,p) b=Mul(x,p)" + branch("z", "o=Add(b,q)") + "y=Add(a,z)}", p=noise(4), q=noise(4))
    info = {name: helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "abq"}
    proto.graph.value_info.extend([info["a"], info["b"]])
    proto.graph.node[2].attribute[0].g.value_info.append(info["q"])
    after, _ = dedup(save(proto))
    assert [entry.name for entry in after.graph.value_info] == ["a"]
    assert [entry.name for entry in after.graph.node[1].attribute[0].g.value_info] == ["p"]


def test_annotations_and_sharding_specs_follow_a_merge():
    proto = model(
        IO + "<float s={0.5}, float t={0.5}> {a=Relu(x) b=Relu(x) c=Relu(x) d=Neg(b) y=Sum(a,c,d)}", ir_version=11
    )
    proto.graph.quantization_annotation.add(tensor_name="c").quant_parameter_tensor_names.add(
        key="SCALE_TENSOR", value="t"
    )
    proto.configuration.add(name="two", num_devices=2)
    proto.graph.node[3].device_configurations.add(configuration_id="two").sharding_spec.add(tensor_name="b")
    after, found = dedup(save(proto))
    assert [merge["removed"] for merge in found["merged"]] == ["t", "b"]
    assert after.graph.quantization_annotation[0].quant_parameter_tensor_names[0].value == "s"
    assert after.graph.node[2].device_configurations[0].sharding_spec[0].tensor_name == "a"


def test_trained_and_sparse_initializers_stay():
    proto = model(IO + "{a=Mul(x,p) b=Mul(x,q) c=Mul(x,r) y=Sum(a,b,c,s,t)}", p=noise(4), q=noise(4), r=noise(4))
    training = proto.training_info.add(algorithm=onnx.parser.parse_graph("step () => (float[4] next) {next=Add(p,r)}"))
    training.update_binding.add(key="p", value="next")
    for name in "st":
        parts = numpy_helper.from_array(np.float32([1]), name), numpy_helper.from_array(np.int64([2]))
        proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [4]))
    after, _ = dedup(save(proto))
    assert [tensor.name for tensor in after.graph.initializer] == ["p", "q"]
    assert after.training_info[0].algorithm.node[0].input == ["p", "q"]
    assert after.graph.sparse_initializer == proto.graph.sparse_initializer


def test_a_long_name_never_grows_the_file():
    long = "n" * 300
    _, found = dedup(save(model(IO + f"{{{long}=Relu(x) b=Relu(x) y=Sum({long},b,b,b)}}")))
    assert found["left_alone"] == [{"name": "b", "kind": "Relu", "reason": "longer_name"}]


@pytest.mark.parametrize("path", corpus(".onnx"))
def test_outside_model(path):
    dedup(path, runs=False)


@pytest.mark.parametrize("is_node", [False, True])
def test_a_constant_without_a_name_stands_in_for_nothing(is_node):
    proto = model(IO + "{c=Constant<value=float[1]{2}>() y=Add(x,c)}")
    twin = numpy_helper.from_array(np.array([2], "float32"))
    if is_node:
        proto.graph.node.insert(0, helper.make_node("Constant", [], [""], value=twin))
    else:
        proto.graph.initializer.append(twin)
    run("dedup", save(proto), "-o", "out.onnx")
    assert onnx.load("out.onnx").graph.node[-1].input == ["x", "c"]
