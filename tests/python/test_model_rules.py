"""Rules on ONNX models: `op.Conv(...)`, numbers, attributes, and the names that replacements keep."""

import itertools
import math
import random

import congru
import numpy as np
import onnx
import onnxruntime
import pytest
from congru import Hole, Rules, either, match, maybe, models, only_use

x, w, b = Hole(), Hole(), Hole()
op = models.Builder({"ai.onnx": 20})
given = op.input("x", "f32[2,3,8]")


def run(path, **inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, inputs)


def written(result, type="f32[2,3,8]", inputs=(given,)):
    """As a file has it, with the types that inference finds."""
    models.write(models.Model(op.program(inputs, [("y", type, result)])), "in.onnx")
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load("in.onnx")), "in.onnx")
    return models.read("in.onnx")


def test_every_operator_is_a_method():
    names = {schema.name for schema in onnx.defs.get_all_schemas() if schema.domain in ("", "ai.onnx.ml")}
    assert names - set(dir(op)) == {"Constant"}
    assert op.Softmax(given, axis=1) == op.op("Softmax", [given], axis=1) == op("Softmax", given, axis=1)
    assert isinstance(op.Softmax(x), congru.Pattern) and isinstance(op.Softmax(given, axis=Hole(int)), congru.Pattern)
    with pytest.raises(AttributeError, match="no operator 'Sofmax'"):
        op.Sofmax(given)
    with pytest.raises(congru.Error, match='no opset gives it the attribute "axes"'):
        op.Softmax(x, axes=1)


def test_a_pattern_asks_for_the_attributes_that_it_lists():
    alpha, perm, first = Hole(float), Hole(tuple[int, ...]), Hole(int)
    leaky, turned = op.LeakyRelu(given, alpha=0.1), op.Transpose(given, perm=[0, 2, 1])
    assert match(op.LeakyRelu(x, alpha=0.1), leaky) and not match(op.LeakyRelu(x, alpha=0.2), leaky)
    assert match(op.LeakyRelu(x, alpha=alpha), leaky)[alpha] == np.float32(0.1)
    assert match(op.LeakyRelu(x, alpha=0.01), op.LeakyRelu(given)) and match(
        op.LeakyRelu(x, alpha=either(1, 0.1)), leaky
    )
    assert match(op.Transpose(x, perm=perm), turned)[perm] == (0, 2, 1)
    assert match(op.Transpose(x, perm=[0, first, 1]), turned)[first] == 2
    assert not match(op.Transpose(x, perm=perm), op.Transpose(given))
    assert match(op.Transpose(x, perm=maybe(perm)), op.Transpose(given))[perm] is None


def test_a_replacement_has_its_namesakes_attributes_but_for_those_that_it_lists():
    alpha = Hole(float)
    rules = Rules().add("r", op.Mul(op.Gemm(x, w, alpha=alpha), 2), op.Gemm(x, w, alpha=alpha * 2))
    assert rules.apply(op.Mul(2, op.Gemm(given, given, transB=1, alpha=3))) == op.Gemm(given, given, transB=1, alpha=6)


def test_a_number_matches_a_scalar_to_within_its_own_rounding():
    rng = random.Random(0)
    for _ in range(500):
        number, dtype = rng.uniform(-4, 4), rng.choice([np.float16, np.float32, np.float64])
        stored = np.array(number, dtype)
        shape = op.Div(x, number)
        assert match(shape, op.Div(given, stored))
        for other in (np.nextafter(stored, dtype(9)), np.nextafter(stored, dtype(-9)), stored.reshape(1)):
            assert not match(shape, op.Div(given, np.array(other)))
    assert match(op.Pow(x, 2), op.Pow(given, 2.0)) and match(op.Pow(x, 2.0), op.Pow(given, np.array(2)))
    assert not match(op.Pow(x, 2.5), op.Pow(given, np.array(2))) and not match(op.Add(x, 0), op.Add(given, -0.0))
    assert not match(op.Mul(x, 1e9), op.Mul(given, np.array(np.inf, np.float16)))
    assert not match(op.Add(x, 2**62), op.Add(given, np.array(2**62 + 1)))
    assert match(op.ReduceSum(x, [-1]), op.ReduceSum(given, [-1])) and not match(
        op.ReduceSum(x, [1]), op.ReduceSum(given, [-1])
    )


@pytest.mark.parametrize("dtype", ["f16", "f32", "f64", "i32"])
def test_a_number_takes_the_type_that_its_place_needs(dtype):
    value = op.input("x", f"{dtype}[4]")
    kept = op.Where(op.Greater(value, 1), op.Mul(op.Abs(value), 2), 7)
    opaque = op.SequenceAt(op.SequenceConstruct(kept), 0)
    written(op.Reshape(op.Add(opaque, 3), [2, -1]), f"{dtype}[2,2]", [value])
    onnx.checker.check_model("in.onnx", full_check=True)
    data = np.arange(4).astype(dtype.replace("f", "float").replace("i", "int"))
    assert run("in.onnx", x=data)[0].tolist() == [[10, 10], [7, 9]]


def test_a_number_that_its_type_cannot_hold_is_an_error():
    with pytest.raises(congru.Error, match=r"2\.5 is no value of i32"):
        op.Mul(op.input("n", "i32[]"), 2.5)


def test_an_optional_operand():
    rules = Rules().add("r", op.Relu(op.Clip(x, maybe(w), maybe(b))), op.Clip(op.Relu(x), maybe(w), maybe(b)))
    for bounds in ([], [1.0], [None, 2.0], [1.0, 2.0]):
        assert rules.apply(op.Relu(op.Clip(given, *bounds))) == op.Clip(op.Relu(given), *bounds)


def test_an_optional_operand_before_a_required_one_keeps_its_position():
    rules = Rules().add("r", op.Clip(op.Identity(x), maybe(w), b), op.Clip(x, maybe(w), b))
    for bounds in ([None, 2.0], [1.0, 2.0]):
        assert rules.apply(op.Clip(op.Identity(given), *bounds)) == op.Clip(given, *bounds)
    only_least = op.Clip(op.Identity(given), 1.0)
    assert rules.apply(only_least) is only_least
    with pytest.raises(congru.Error, match="cannot follow an optional"):
        op.Clip(x, maybe(w), congru.Rest())


def test_a_hole_in_two_optional_places_is_in_both_or_in_neither():
    perm, bound = Hole(tuple[int, ...]), Hole(float)
    turned = op.Sub(op.Transpose(x, perm=maybe(perm)), op.Transpose(w, perm=maybe(perm)))
    for first, second in itertools.product([{}, {"perm": [1, 0, 2]}], repeat=2):
        term = op.Sub(op.Transpose(given, **first), op.Transpose(given, **second))
        assert bool(match(turned, term)) == (first == second)
    clipped = op.Sub(op.Clip(x, maybe(bound), b), op.Clip(w, maybe(bound), b))
    for first, second in itertools.product([None, 1.0], repeat=2):
        term = op.Sub(op.Clip(given, first, 2), op.Clip(given, second, 2))
        assert bool(match(clipped, term)) == (first == second)


def test_a_hole_for_an_attribute_needs_its_type():
    with pytest.raises(congru.Error, match='"strides" needs its type'):
        op.Conv(x, w, strides=Hole())


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_number_from_a_hole_keeps_its_element_type_where_nothing_else_decides(dtype):
    c, tenth = Hole(float), np.array(0.1, dtype)
    value = op.input("x", f"f{tenth.itemsize * 8}[4]")
    for replacement, expected in [
        (op.Mul(x, op.Reciprocal(c)), op.Mul(value, op.Reciprocal(tenth))),
        (op.Pow(x, -c), op.Pow(value, np.array(-tenth))),
        (op.Mul(x, op.Sub(1, c)), op.Mul(value, op.Sub(np.array(1, dtype), tenth))),
    ]:
        assert Rules().add("r", op.Div(x, c), replacement).apply(op.Div(value, tenth)) == expected


def test_numbers_that_must_be_alike_get_one_type():
    assert op.Sub(1, 0.5) == op.Sub(1.0, 0.5)


def test_a_written_number_keeps_the_type_that_it_matched_and_is_not_rounded_beside_f64():
    flag, wide = op.input("flag", "bool[4]"), op.input("wide", "f64[4]")
    zero, one = np.array(0, np.float16), np.array(1, np.float16)
    rules = Rules().add("r", op.Where(op.Not(x), 1, 0), op.Where(x, 0, 1))
    assert rules.apply(op.Where(op.Not(flag), one, zero)) == op.Where(flag, zero, one)
    assert op.Pow(wide, 0.1) == op.Pow(wide, np.array(0.1))


@pytest.mark.parametrize(("dtype", "large"), [("i32", 100_000), ("u8", 16), ("f16", 300.0), ("f32", 1e30)])
def test_a_rule_declines_where_a_number_would_overflow(dtype, large):
    c, d, value = Hole(type(large)), Hole(type(large)), op.input("x", f"{dtype}[4]")
    rules = Rules().add("r", op.Mul(op.Mul(x, c), d), op.Mul(x, c * d))
    assert rules.apply(op.Mul(op.Mul(value, 2), 3)) == op.Mul(value, 6)
    stays = op.Mul(op.Mul(value, large), large)
    assert rules.apply(stays) is stays


def layer(value, rng):
    def weight(*shape):
        return rng.normal(size=shape).astype(np.float32)

    q, k, v = (op.Add(weight(8), op.MatMul(value, weight(8, 8))) for _ in range(3))
    value = op.Add(value, op.MatMul(op.Softmax(op.MatMul(q, op.Transpose(k, perm=[0, 2, 1]))), v))
    value = op.Mul(op.Mul(value, op.Add(op.Erf(op.Div(value, math.sqrt(2))), 1)), 0.5)
    centred = op.Sub(value, op.ReduceMean(value, [-1]))
    deviation = op.Sqrt(op.Add(op.ReduceMean(op.Pow(centred, 2.0), [-1]), 1e-5))
    return op.Add(op.Mul(op.Div(centred, deviation), weight(8)), weight(8))


def fusions():
    rules, epsilon, weights = Rules(), Hole(float), [Hole(models.Constant) for _ in range(3)]
    centred = op.Sub(x, op.ReduceMean(x, [-1], keepdims=1))
    deviation = op.Sqrt(op.Add(op.ReduceMean(op.Pow(centred, 2), [-1], keepdims=1), epsilon))
    rules.add("norm", op.Add(op.Mul(op.Div(centred, deviation), w), b), op.LayerNormalization(x, w, b, epsilon=epsilon))
    rules.add("gelu", op.Mul(op.Mul(x, op.Add(only_use(op.Erf(op.Div(x, math.sqrt(2)))), 1)), 0.5), op.Gelu(x))
    merged = op.MatMul(x, op.Concat(*weights, axis=1))
    return rules.add("qkv", [op.MatMul(x, it) for it in weights], op.Split(merged, axis=-1, num_outputs=3, outputs=3))


def test_a_transformer_is_fused_and_keeps_its_results_names_and_types():
    rng, value = np.random.default_rng(0), given
    for _ in range(3):
        value = layer(value, rng)
    model, trace = written(value), []
    models.write(model.apply(fusions(), trace), "out.onnx")
    assert sorted(step.rule for step in trace) == ["gelu"] * 3 + ["norm"] * 3 + ["qkv"] * 3
    data = rng.normal(size=(2, 3, 8)).astype(np.float32)
    np.testing.assert_allclose(run("out.onnx", x=data), run("in.onnx", x=data), atol=1e-3)
    onnx.checker.check_model("out.onnx", full_check=True)
    before, after = onnx.load("in.onnx").graph, onnx.load("out.onnx").graph
    new = {
        name for node in after.node if node.op_type in ("Gelu", "LayerNormalization", "Split") for name in node.output
    }
    types = {info.name: info.type for info in after.value_info}
    old = [info for info in before.value_info if info.name in new]
    assert len(old) == len(new - {"y"}) == 14 and all(types[info.name] == info.type for info in old)
    assert model == models.read("in.onnx")


def test_a_replacement_of_another_element_type_gets_no_type():
    model = written(op.Cast(op.Cast(given, to=onnx.TensorProto.FLOAT16), to=onnx.TensorProto.FLOAT))
    rules = Rules().add("r", op.Cast(x, to=onnx.TensorProto.FLOAT16), op.Cast(x, to=onnx.TensorProto.DOUBLE))
    models.write(model.apply(rules), "out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)


def test_explain_on_operations():
    root = op.Mul(op.Mul(given, op.Add(op.Erf(op.Div(given, 1.414)), 1)), 0.5)
    (reason,) = fusions().explain(root).values()
    assert "wanted 1.4142135623730951, but found" in reason and "1.414" in reason.partition("found")[2]
