"""congru.loops and congru.models, against the command, NumPy and ONNX Runtime."""

import copy
from pathlib import Path

import congru
import numpy as np
import onnx
import pytest
from congru import loops, models
from harness import ROOT, model, noise, run, save
from judge import session
from safetensors.numpy import save_file

W = noise(8, 8)
TEXT = "g (float[2,8] x) => (float[2,8] y) {a=MatMul(x,p) b=Identity(a) c=MatMul(b,q) y=LeakyRelu<alpha=0.5>(c)}"


@pytest.fixture
def file():
    return save(model(TEXT, p=W, q=W))


def test_digests_and_reports_are_the_commands(file):
    for form, flags in (("full", []), ("structure", ["--structure"]), ("weights", ["--weights"])):
        assert models.hash(Path(file), form).hex() == run("hash", *flags, file).stdout.split()[0]
    assert models.hash(models.read(file)) == models.hash(file)
    other = save(model(TEXT, p=W, q=W + 1), "other.onnx")
    found = models.diff(file, other)
    assert not found.same and f"{found}\n" == run("diff", file, other, expect=1).stdout
    assert found.changes[0].elements.largest == pytest.approx(1) and models.diff(file, other, ignore="q").same
    stats = models.stats(file)
    assert stats.operators == {"MatMul": 2, "Identity": 1, "LeakyRelu": 1} and stats.duplicates[0][0] == ("p", "q")
    assert models.dedup(file, "small.onnx").bytes_after == Path("small.onnx").stat().st_size < stats.bytes


def test_an_edit_runs(file):
    edited = models.read(file)
    build, x = models.Builder(edited.program), congru.Hole(models.Term)
    rules = congru.Rules().add("identity", build.pattern("Identity", [x]), x)

    def to_relu(op):
        if models.operator_of(op) == "LeakyRelu" and op.attributes["alpha"] == 0.5:
            return build.op("Mul", [build.op("Relu", op.inputs), build.constant(np.float32(2))])

    edited.program = congru.rewrite(rules.apply(edited.program), {models.Op: to_relu})
    edited.metadata["producer_name"] = "me"
    models.write(edited, "out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)
    assert [node.op_type for node in onnx.load("out.onnx").graph.node] == ["MatMul", "MatMul", "Relu", "Mul"]
    assert onnx.load("out.onnx").producer_name == "me"
    (result,) = session("out.onnx").run(None, {"x": W[:2]})
    np.testing.assert_allclose(result, 2 * np.maximum(W[:2] @ W @ W, 0), atol=1e-4)
    assert np.array_equal(edited.weights["p"], W)


def test_a_built_model_equals_the_one_that_is_read():
    build = models.Builder({"ai.onnx": 19})
    x = build.input("x", "f32[2,8]")
    y = build.op(
        "Transpose", [build.op("LeakyRelu", [build.op("MatMul", [x, build.constant(W)])], alpha=0.1)], perm=[1, 0]
    )
    models.write(models.Model(build.program([x], [("y", "f32[8,2]", y)])), "built.onnx")
    text = "g (float[2,8] x) => (float[8,2] y) {a=MatMul(x,p) b=LeakyRelu<alpha=0.1>(a) y=Transpose<perm=[1,0]>(b)}"
    assert models.read("built.onnx").program.graph == models.read(save(model(text, p=W))).program.graph


def test_a_mapping_is_a_checkpoint(file):
    arrays = {"p": W, "q": W.T, "mask": np.bool_([1, 0, 1])}
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, "w.safetensors")
    np.savez("w.npz", **arrays)
    assert models.hash(arrays) == models.hash(np.load("w.npz")) == models.hash("w.safetensors")
    assert models.diff(arrays, "w.safetensors").same and models.diff({"w": W}, file).same
    assert [change.name for change in models.diff(arrays, arrays | {"q": W}).changes] == ["q"]
    assert models.stats(arrays).weights == models.stats("w.safetensors").weights == {"f32": (2, 512), "bool": (1, 3)}


def test_a_deep_copy_of_a_model_is_edited_alone(file):
    first = models.read(file)
    second = copy.deepcopy(first)
    assert second == first and second.weights == first.weights
    second.metadata["producer_name"] = "second"
    assert second != first and "producer_name" not in first.metadata and models.diff(first, second).same


def test_checkpoints_are_equal_only_if_their_weights_are():
    for name, weight in {"a": W, "b": W, "c": W + 1}.items():
        save_file({"w": weight}, f"{name}.safetensors")
    a, b, c = (models.read(f"{name}.safetensors") for name in "abc")
    assert a == b == copy.deepcopy(a) != c and models.Model() == models.Model() != a


def test_a_bad_file_is_named():
    Path("bad.onnx").write_bytes(b"\x08")
    for name in ("bad.onnx", "missing.onnx"):
        with pytest.raises(congru.Error, match=name):
            models.hash(name)


def test_a_kernel_runs_and_is_rewritten():
    kernel = loops.parse(
        "kernel k(n: i64, x: input f32[n], y: output f32[n]) { for i in 0..n { y[i] = x[i] * 2.0 + x[i]; } }"
    )
    x = np.float32([1, 2, 3])
    assert np.array_equal(loops.interpret(kernel, {"n": 3, "x": x})["y"], 3 * x)
    changed = congru.rewrite(kernel, {loops.Add: lambda add: loops.Sub(add.lhs, add.rhs)})
    fixed = loops.cse(loops.simplify(loops.unroll(loops.specialize(changed, {"n": 3}), 3)))
    assert "for" not in loops.to_text(fixed) and np.array_equal(loops.interpret(fixed, {"x": x})["y"], x)


@pytest.mark.parametrize("number", [2**64 - 1, 2**63, np.uint64(2**64 - 2), 2**63 - 1], ids=str)
def test_a_large_unsigned_number_keeps_its_value(number):
    kernel = loops.parse('kernel k(n: u64, a: output u64) { a = intrinsic(u64, "same(%)", n); }')
    seen = []

    def same(_format, values):
        seen.extend(values)
        return values[0]

    assert loops.interpret(kernel, {"n": number}, same)["a"] == number
    assert loops.interpret(loops.specialize(kernel, {"n": number}), {}, same)["a"] == number and seen == [number] * 2
    with pytest.raises(congru.Error, match="fit"):
        loops.specialize(loops.parse("kernel k(n: i32) {}"), {"n": number})


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/kernels/*.loops")), ids=lambda path: path.name)
def test_every_node_of_a_kernel_can_be_made_from_its_fields(path):
    kernel = loops.parse(path.read_text())
    rebuilt = congru.rewrite(kernel, lambda node: type(node)(*(getattr(node, name) for name in node.__match_args__)))
    assert rebuilt == kernel and loops.to_text(rebuilt) == loops.to_text(kernel)


def test_attributes_that_are_put_back_change_nothing():
    text = "g (float[2] x) => (float[2] y) {y=l.Scale<gain=0.1, offsets=[0.1, 0.2], axes: ints = []>(x)}"
    (op,) = models.read(save(model(text))).program.graph.outputs
    assert congru.replace(op, attributes=op.attributes) == op
    assert congru.replace(op, attributes=op.attributes | {"gain": 0.1, "offsets": [0.1, 0.2]}) == op


def test_a_model_outlives_its_file():
    save_file({"w": noise(600, 600)}, "w.safetensors")
    held, before = models.read("w.safetensors"), models.hash("w.safetensors")
    Path("w.safetensors").write_bytes(b"")
    assert models.hash(held) == before and np.array_equal(held.weights["w"], noise(600, 600))


def test_a_builders_pattern_as_a_replacement_makes_what_op_does():
    build = models.Builder({"ai.onnx": 21})
    x, hole = build.input("x", "f32[2]"), congru.Hole(models.Term)

    def replaced(name):
        return (
            congru.Rules()
            .add("r", build.pattern("Relu", [hole]), build.pattern(name, [hole]))
            .apply(build.op("Relu", [x]))
        )

    assert replaced("Softmax") == build.op("Softmax", [x])
    assert replaced("RandomUniformLike") != replaced("RandomUniformLike")
    with pytest.raises(congru.Error, match='needs the attribute "to"'):
        replaced("Cast")
    with pytest.raises(congru.Error, match="no opset has"):
        build.pattern("Sofmax", [hole])


def at_opset(opset, name, **attributes):
    build = models.Builder({"ai.onnx": opset})
    x = build.input("x", "f32[2,3,4]")
    return build.program([x], [("y", "", build.op(name, [x], **attributes))])


@pytest.mark.parametrize(("name", "attributes"), [("Shape", {}), ("Softmax", {"axis": 2}), ("Softmax", {"axis": -1})])
def test_a_raised_opset_gives_its_defaults_and_is_the_only_change(name, attributes):
    old = at_opset(11, name, **attributes)
    raised = congru.replace(old, opsets={"ai.onnx": 17})
    assert raised == at_opset(17, name, **attributes)
    assert len(models.diff(models.Model(old), models.Model(raised)).changes) == 1


@pytest.mark.parametrize(
    ("name", "attributes"), [("Softmax", {}), ("Hardmax", {"axis": 0}), ("Unsqueeze", {"axes": [0]})]
)
def test_a_raised_opset_cannot_change_what_an_operation_means(name, attributes):
    with pytest.raises(congru.Error, match=f"cannot move {name} .* from opset 11 to 17"):
        congru.replace(at_opset(11, name, **attributes), opsets={"ai.onnx": 17})
