"""`diff` as a gate: an export against its checkpoint, tolerances, and weights that are ignored."""

import ml_dtypes
import numpy as np
import pytest
from harness import IO, ROOT, changes, digest, model, noise, refusal, report, run, save
from safetensors.numpy import save_file

W, V, B = noise(24, 16), noise(24, 16, seed=1), noise(16)


def export(weights, body=None):
    """Without a body, the graph reads every weight that is not called `unread`."""
    names = [f'"{name}"' for name in weights if name != "unread"]
    return save(model(IO + "{" + (body or f"y=Sum(x,{','.join(names)})") + "}", **weights))


def verdict(checkpoint, exported, *flags, body=None):
    """The changes, which must be as many in either order."""
    save_file({name: np.ascontiguousarray(values) for name, values in checkpoint.items()}, "saved.safetensors")
    source = export(exported, body)
    found = changes("saved.safetensors", source, *flags)
    assert len(changes(source, "saved.safetensors", *flags)) == len(found)
    return sorted((change["change"], change["name"]) for change in found)


@pytest.mark.parametrize(
    ("checkpoint", "exported"),
    [
        ({"w": W, "b": B}, {"m": W.T, "b": B.reshape(1, 16, 1)}),
        ({"w": W[..., None, None]}, {"w": W.T}),
        ({"w": W}, {"w": W, "head": W.T}),
        ({"w": W, "head": W}, {"w": W}),
        ({"w": W}, {"w": W, "unread": V, "small": B, "positions": np.arange(500)}),
        ({"model.fc.weight": W}, {"fc.weight": W}),
    ],
)
def test_a_faithful_export_agrees(checkpoint, exported):
    assert verdict(checkpoint, exported) == []
    assert (
        verdict(checkpoint, {n: w.astype("e") if w.dtype == "f" else w for n, w in exported.items()}, "--atol", "0.01")
        == []
    )


@pytest.mark.parametrize(
    ("checkpoint", "exported", "expected"),
    [
        ({"w": W, "v": V}, {"w": V, "v": W}, [("changed", "v"), ("changed", "w")]),
        ({"a.w": W, "a.v": V}, {"net.a.w": V, "net.a.v": W}, [("changed", "net.a.v"), ("changed", "net.a.w")]),
        ({"net.a.w": W, "net.a.v": V}, {"a.w": V, "a.v": W}, [("changed", "a.v"), ("changed", "a.w")]),
        ({"w": W}, {"w": V, "unread": W}, [("changed", "w")]),
        ({"unread": W}, {"unread": W, "b": B}, [("removed", "unread")]),
        ({"w": W}, {"m": W.reshape(16, 24)}, [("changed", "m")]),
        ({"w": W}, {"w": W.ravel()}, [("changed", "w")]),
        ({"w": W}, {"m": W[::-1]}, [("changed", "m")]),
        ({"w": W}, {"w": W, "m": np.full_like(W, np.nan)}, [("added", "m")]),
        ({"w": W}, {"m": np.where(W > 2, np.nan, W)}, [("changed", "m")]),
        ({"w": W, "b": B}, {"w": W}, [("removed", "b")]),
        ({"n": np.int64([1, 2])}, {"n": np.int32([1, 2])}, [("changed", "n")]),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--atol", "0.01"]])
def test_an_export_that_is_wrong(checkpoint, exported, expected, flags):
    assert verdict(checkpoint, exported, *flags) == expected


@pytest.mark.parametrize(
    "body", ["dead=Neg(w) y=Relu(x)", "s=Shape(w) y=Reshape(x,s)", "y=CastLike(x,w)", "y=EyeLike(w)"]
)
def test_a_weight_must_reach_an_output(body):
    assert verdict({"w": W}, {"w": W}, body=body) == [("removed", "w")]


@pytest.mark.parametrize("narrow", [np.float16, ml_dtypes.bfloat16])
def test_widening_loses_nothing(narrow):
    w, v = W.astype(narrow), V.astype(narrow)
    assert verdict({"w": w, "v": v}, {"w": w.astype("f"), "m": v.astype("f").T}) == []
    assert verdict({"w": w, "v": v}, {"w": W, "m": V.T}) == [("changed", "m"), ("changed", "w")]
    save_file({"w": w.astype("f"), "v": v}, "wide.safetensors")
    assert [change["name"] for change in changes("saved.safetensors", "wide.safetensors")] == ["w"]


def test_an_identity_gives_a_weight_its_name():
    assert verdict({"w": W, "v": W}, {"w": W}, body="v=Identity(w) y=Sum(w,v)") == []
    assert verdict({"w": W, "v": V}, {"w": W, "m": V}, body="v=Identity(w) y=Sum(w,v,m)") == [("changed", "w")]


def test_the_report_says_what_it_could_not_check():
    verdict({"w": W, "v": V}, {"w": W, "m": V.T, "small": B, "unread": noise(300)})
    assert run("diff", "saved.safetensors", "in.onnx").stdout.splitlines() == [
        "saved.safetensors and in.onnx agree: the graph reads every weight",
        "the same in both: 2 tensors (3.1 kB), 1 of them transposed",
        "not checked: what the graph computes; where it uses 1 weight that it has renamed; 1 other tensor under 1 KiB",
        "only in the graph, and unread or not floats: unread",
    ]
    assert digest("saved.safetensors", "--weights") == digest(export({"p": V, "q": W}), "--weights")


def test_near_misses_are_paired():
    exported = {"m": W.T + np.float32(1e-3), "n": V.astype("e")}
    assert verdict({"w": W, "v": V}, exported) == [("changed", "m"), ("changed", "n")]
    assert [c["old_name"] for c in changes("saved.safetensors", "in.onnx")] == ["w", "v"]


def test_ignore_for_a_checkpoint():
    checkpoint, exported = {"w": W, "pooler.bias": B}, {"w": W, "table[0]": V}
    assert verdict(checkpoint, exported, "--ignore", "pooler.*") == [("added", "table[0]")]
    assert verdict(checkpoint, exported, "--ignore", "pooler.*", "--ignore", "table[0]") == []
    assert (
        '"typo" matches no weight' in run("diff", "saved.safetensors", "in.onnx", "--ignore", "typo", expect=1).stderr
    )
    save_file({"w": W, "pooler.weight": V}, "other.safetensors")
    assert report("diff", "saved.safetensors", "other.safetensors", "--ignore", "pooler.*")["ignored"] == 2


def graphs(body, other_body, before, after):
    return save(model(IO + body, **before), "a.onnx"), save(model(IO + other_body, **after), "b.onnx")


def test_ignore_between_graphs_hides_only_the_named_weights():
    body = "{a=Mul(x,p) y=Sub(a,q)}"
    assert changes(*graphs(body, body, {"p": B, "q": B}, {"p": -B, "q": B, "pad": W}), "--ignore", "p*") == []
    assert changes(*graphs(body, body, {"p": B, "q": B}, {"p": -B, "q": -B}), "--ignore", "p")
    assert changes(
        *graphs(body, "{a=Mul(x,q) y=Sub(a,p)}", {"p": B, "q": -B}, {"p": B + 1, "q": B + 2}), "--ignore", "*"
    )
    assert "no weights to ignore" in refusal("diff", *[ROOT / "examples/kernels/matmul.loops"] * 2, "--ignore", "p")


@pytest.mark.parametrize("flags", [["--atol", "0.01"], ["--ignore", "w"]])
def test_what_is_overlooked_hides_no_wiring(flags):
    draws = "{r=RandomNormalLike(x) s=RandomNormalLike(x) a=Sub(r,s) d=Sub(%s) e=Mul(d,w) y=Div(a,e)}"
    weights = {"w": B}, {"w": B + np.float32(1e-4)}
    assert changes(*graphs(draws % "r,s", draws % "r,s", *weights), *flags) == []
    for other in ("r,r", "s,r"):
        assert changes(*graphs(draws % "r,s", draws % other, *weights), *flags)


@pytest.mark.parametrize("flag", ["--atol=nan", "--atol=-1", "--rtol=-inf"])
def test_a_tolerance_is_a_number_and_not_negative(flag):
    assert "must be a number" in run("diff", "a.onnx", "b.onnx", flag, expect=2).stderr


def test_a_tolerance_hides_floats_alone_and_shows_true_figures():
    body = "{a=Elu<alpha=%s>(x) y=Sum(a,w,v)}"
    nudged = (
        {"w": B, "v": B, "unread": V, "twin": V},
        {"w": B + np.float32(1e-4), "v": B.astype("e"), "unread": V, "twin": V + np.float32(1e-4)},
    )
    assert changes(*graphs(body % 0.5, body % 0.5001, *nudged), "--atol", "0.01") == []
    assert (
        changes(*graphs(body % 1.0, body % 1.0, {"w": np.int64([1])}, {"w": np.int32([2])}), "--atol", "5")[0][
            "elements"
        ]["differing"]
        == 1
    )
    pair = graphs(body % 1.0, body % 1.0, {"w": np.float32([1000, 1])}, {"w": np.float32([1008, 2])})
    assert changes(*pair, "--rtol", "0.01")[0]["elements"] == {
        "differing": 1,
        "total": 2,
        "largest": 8,
        "relative": pytest.approx(0.008, 0.01),
    }
