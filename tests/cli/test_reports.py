"""`diff` says what happened, once, and nothing else."""

import numpy as np
import pytest
from edits import rename
from harness import changes, model, noise, run, save
from judge import session
from onnxruntime import quantization
from safetensors.numpy import save_file

PORTS = "g (float[2,32] x0) => (float[2,32] x%d) "
NORM = (
    "mean#=ReduceMean<axes=[-1]>(r#) c#=Sub(r#,mean#) s#=Pow(c#,two) v#=ReduceMean<axes=[-1]>(s#) e#=Add(v#,eps) "
    "sd#=Sqrt(e#) n#=Div(c#,sd#) g#=Mul(n#,gamma#) x@=Add(g#,beta#)"
)
FUSED = "x@=LayerNormalization(r#,gamma#,beta#)"


def layers(norm, count=5, noise_level=0.0):
    block = "m#=MatMul(x#,w#) d#=Add(bias#,m#) t#=Tanh(d#) r#=Add(t#,x#) " + norm
    text = " ".join(block.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count))
    shapes = {"w": (32, 32), "bias": (32,), "gamma": (32,), "beta": (32,)}
    names = [(f"{name}{i}", shape) for i in range(count) for name, shape in shapes.items()]
    weights = {
        name: noise(*shape, seed=n) + noise_level * noise(*shape, seed=999) for n, (name, shape) in enumerate(names)
    }
    constants = "<float two={2}, float eps={1e-5}>" * (norm == NORM)
    return model(PORTS % count + constants + "{" + text + "}", opset=17, **weights)


def lines(*arguments):
    return run("diff", *arguments, expect=1).stdout.splitlines()[1:]


@pytest.mark.parametrize("edit", [lambda _: None, rename])
def test_a_fusion_is_one_line(edit):
    fused = layers(FUSED)
    edit(fused)
    found = lines(save(layers(NORM), "a.onnx"), save(fused, "b.onnx"))
    assert found[1] == "nodes: 5 changed" and len(found) == 4
    assert found[2].startswith("  ~ 5 times, 9 nodes -> LayerNormalization: such as ")
    assert [len(change["added"]) for change in changes("b.onnx", "a.onnx")] == [9] * 5


def test_weights_that_are_renamed_and_tuned_behind_a_fusion():
    tuned = layers(FUSED, noise_level=0.01)
    rename(tuned)
    found = changes(save(layers(NORM), "a.onnx"), save(tuned, "b.onnx"))
    assert [(c["subject"], c["change"]) for c in found] == [("node", "changed")] * 5 + [("weight", "changed")] * 20
    assert max(change["elements"]["relative"] for change in found[5:]) < 0.02


def test_a_layer_that_is_removed_leaves_the_others_alone():
    shorter = layers(FUSED)
    del shorter.graph.node[10:15], shorter.graph.initializer[8:12]
    for node in shorter.graph.node:
        node.input[:] = [name.replace("x3", "x2") for name in node.input]
    rename(shorter)
    found = changes(save(layers(FUSED), "a.onnx"), save(shorter, "b.onnx"))
    assert sorted(change["name"] for change in found) == ["beta2", "bias2", "gamma2", "w2", "x3"]
    assert {change["change"] for change in found} == {"removed"}


def quantise_dynamically(**options):
    return lambda: quantization.quantize_dynamic("a.onnx", "b.onnx", **options)


def replace_product(body, **weights):
    text = "g (float[64,64] x) => (float[64,24] y) {" + body + "}"
    proto = model(text, opset=21, **weights)
    proto.opset_import.add(domain="com.microsoft", version=1)
    return lambda: save(proto, "b.onnx")


W = noise(64, 24)
CODES = np.clip(np.round(W / 0.5) + 8, 0, 15).astype("B")
SCALES = np.float32(0.5 + 0.01 * noise(24, 2))


@pytest.mark.parametrize(
    "quantise",
    [
        quantise_dynamically(),
        quantise_dynamically(per_channel=True),
        replace_product(
            "w=DequantizeLinear<axis=0>(q,s,z) y=MatMul(x,w)",
            q=CODES,
            s=SCALES.ravel().repeat(2)[:64],
            z=np.full(64, 8, "B"),
        ),
        replace_product(
            "w=DequantizeLinear<axis=0,block_size=32>(q,s,z) y=MatMul(x,w)",
            q=CODES,
            s=SCALES.T,
            z=np.full((2, 24), 8, "B"),
        ),
        replace_product(
            "y=com.microsoft.MatMulNBits<K=64,N=24,bits=4,block_size=32>(x,q,s)",
            q=(CODES.T[:, ::2] | CODES.T[:, 1::2] << 4).reshape(24, 2, 16),
            s=SCALES,
        ),
    ],
)
def test_the_error_of_a_quantised_weight_is_the_one_that_the_runtime_sees(quantise):
    save(model("g (float[64,64] x) => (float[64,24] y) {y=MatMul(x,w)}", opset=21, w=W), "a.onnx")
    quantise()
    seen = session("b.onnx").run(None, {"x": np.eye(64, dtype="f")})[0]
    (weight,) = (change for change in changes("a.onnx", "b.onnx") if change["subject"] == "weight")
    assert weight["dequantised"] and weight["elements"]["largest"] == pytest.approx(np.abs(seen - W).max(), 1e-3)


def test_codes_with_no_known_scale_get_no_figure():
    text = "g (float[4] x) => (float[4] y) {y=l.Thing(x,w)}"
    (found,) = changes(save(model(text, w=W), "a.onnx"), save(model(text, w=CODES), "b.onnx"))
    assert (found["before"], found["after"]) == ("f32[64,24]", "u8[64,24]") and "elements" not in found


def files(before, after):
    save_file(before, "a.safetensors")
    save_file(after, "b.safetensors")
    return "a.safetensors", "b.safetensors"


WEIGHTS = {f"layer{i}.weight": noise(8, 8, seed=i) for i in range(60)}


def test_a_cast_is_one_line_and_what_it_broke_comes_next():
    before = WEIGHTS | {"mask": np.float32([1, 2, 1e6])}
    with np.errstate(over="ignore"):
        found = lines(*files(before, {name: values.astype("e") for name, values in before.items()}))
    assert found[1].startswith("  ~ 61 tensors: f32 -> f16; 60 of them only rounded, by at most 0.000")
    assert found[2].startswith("  ~ f16[3] mask: [1.0, 2.0, 1000000.0] -> [1.0, 2.0, inf]") and len(found) == 4


def test_a_renaming_is_one_line_and_the_worst_tensor_comes_first():
    before = {f"bert.{name}": values for name, values in WEIGHTS.items()} | {
        "bert.a.bias": np.zeros(4, "f"),
        "old": noise(5),
    }
    after = {
        name.replace("bert.", "model."): values + np.float32(0.001) for name, values in before.items() if name != "old"
    }
    after["model.layer7.weight"] += np.float32(0.1)
    found = lines(*files(before, after | {"new": noise(5, seed=1)}))
    assert found[:3] == [
        "interface: 61 changed",
        "  ~ 61 tensors renamed: bert* -> model*",
        "weights: 61 changed, 1 added, 1 removed",
    ]
    assert [line.split()[2] for line in found[3:5]] == ["model.a.bias:", "model.layer7.weight:"]
    assert found[-3:-1] == ["  + f32[5] new", "  - f32[5] old"] and len(found) < 28


def test_tensors_that_are_all_near_one_are_not_taken_for_each_other():
    found = changes(*files({"a": 1 + noise(64) / 100}, {"b": 1 + noise(64, seed=1) / 100}))
    assert sorted(change["change"] for change in found) == ["added", "removed"]


@pytest.mark.parametrize("seed", range(12))
def test_figures_agree_with_numpy(seed):
    random = np.random.default_rng(seed)
    size, scale = random.integers(5, 9000), np.float32(random.choice([1e-30, 1, 1e25]))
    a = noise(size, seed=seed) * scale
    b = np.where(random.random(size) < 0.5, a, a + noise(size, seed=99) * scale / 100)
    atol = float(scale / 200) * (seed % 2)
    (found,) = changes(*files({"w": a}, {"w": b}), f"--atol={atol!r}")
    apart = np.abs(a.astype("d") - b)
    assert found["elements"] == {
        "differing": (apart > atol).sum(),
        "total": size,
        "largest": pytest.approx(apart.max(), rel=1e-6, abs=0),
        "relative": pytest.approx(np.linalg.norm(apart) / max(np.linalg.norm(x.astype("d")) for x in (a, b)), 1e-3),
    }


def test_a_weight_that_is_untouched_is_never_changed():
    text = "g (float[64,24] x) => (float[64,24] y) {a=Sub(x,p) y=Sub(a,%s)}"
    found = changes(save(model(text % "p", p=W), "a.onnx"), save(model(text % "q", p=W, q=W + 1), "b.onnx"))
    assert [(change["subject"], change["change"]) for change in found] == [("edge", "changed"), ("weight", "added")]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("y=Add(x,z)", "y=Mul(x,u)", "  ~ Mul y: inputs z -> u"),
        ("y=Sub(x,z)", "y=Div(z,x)", "  ~ Div y: inputs x, z -> z, x"),
        ("m=MatMul(x,x) y=Add(m,z)", "y=Gemm(x,x,u)", "  ~ Gemm y: inputs z -> u"),
        ("y=MatMul(x,z)", "y=Gemm<transB=1>(x,z)", "  ~ Gemm y: operator MatMul -> Gemm; transB=1"),
    ],
)
def test_a_replacement_hides_nothing(before, after, expected):
    ports = "g (float[2,2] x, float[2,2] z, float[2,2] u) => (float[2,2] y) {%s}"
    assert expected in lines(save(model(ports % before), "a.onnx"), save(model(ports % after), "b.onnx"))


def test_operations_are_found_between_quantise_and_dequantise():
    def network(is_quantised, axis):
        text, weights = "", {"s": np.float32(0.05)} if is_quantised else {}
        for i in range(6):
            values = noise(32, 32, seed=i)
            if is_quantised:
                weights[f"q{i}"] = np.round(values / 0.05).astype("b")
                text += f"w{i}=DequantizeLinear(q{i},s) c{i}=QuantizeLinear(x{i},s) d{i}=DequantizeLinear(c{i},s) m{i}=MatMul(d{i},w{i}) "
            else:
                weights[f"w{i}"] = values
                text += f"r{i}=Relu(x{i}) m{i}=MatMul(r{i},w{i}) "
            text += f"x{i + 1}=Softmax<axis={axis if i == 3 else 1}>(m{i}) "
        return model(PORTS % 6 + "{" + text + "}", **weights)

    quantised = network(True, 0)
    rename(quantised)
    found = lines(save(network(False, 1), "a.onnx"), save(quantised, "b.onnx"))
    assert [line.partition(": such")[0] for line in found[:4]] == [
        "nodes: 6 changed, 6 added",
        "  ~ 6 times, Relu -> QuantizeLinear, DequantizeLinear",
        "  + 6 times, DequantizeLinear",
        "attributes: 1 changed",
    ]


def test_a_scale_is_judged_by_the_values_that_it_gives():
    text = "g (float[4] x) => (float[64,24] y) {y=DequantizeLinear(q,s)}"
    a, b = (save(model(text, q=CODES, s=np.float32(scale)), f"{scale}.onnx") for scale in (0.001, 0.009))
    (found,) = changes(a, b, "--atol", "0.01")
    assert found["name"] == "s" and found["elements"]["largest"] == pytest.approx(0.008 * CODES.max())
    assert changes(a, b, "--atol", "0.2") == []


def test_large_integers_are_compared_exactly():
    (found,) = changes(*files({"n": np.int64([2**62, 0])}, {"n": np.int64([2**62 + 1, 0])}))
    assert found["elements"]["largest"] == 1


def test_a_body_whose_input_changes_its_type():
    text = (
        'g (float[4] x) => (float[4] y) <int64 n={2}> {y=Loop(n,"",x)'
        "<body=b(int64 i, bool c, %s s)=>(bool k, float[4] t){k=Identity(c) t=%s}>}"
    )
    a = save(model(text % ("float[4]", "Elu<alpha=1.0>(s)")), "a.onnx")
    b = save(model(text % ("float[N]", "Elu<alpha=2.0>(s)")), "b.onnx")
    assert sorted(change["part"] for change in changes(a, b)) == ["alpha", "inputs"]
