"""Is this the same model?"""

import json
import random as random_module
import re
import subprocess
from pathlib import Path

import edits
import numpy as np
import onnx
import pytest
from harness import CONGRU, IO, changes, corpus, digest, function, model, noise, refusal, report, run, save, tied
from judge import dedup
from safetensors.numpy import load_file, save_file

FORMS = ([], ["--structure"], ["--weights"])


def random_model(seed):
    """Few operators over few weights, so that much repeats, with branches and a function."""
    random, count = random_module.Random(seed), iter(range(10**6))

    def body(names, size, depth):
        text = ""
        for _ in range(size):
            a, b, name = random.choice(names[-4:]), random.choice(names), f"n{next(count)}"
            choices = [
                f"Relu({a})",
                f"Add({a},{b})",
                f"Mul({b},{a})",
                f"Sub({a},{b})",
                f"Elu<alpha=0.5>({a})",
                f"l.F({a})",
                f"Softmax<axis=0>({a})",
                "Constant<value=float[4]{1,2,3,4}>()",
            ]
            chosen = random.choice(choices)
            if depth and random.random() < 0.12:
                sides = [body(list(names), 3, depth - 1) for _ in range(2)]
                chosen = (
                    "If(c)<"
                    + ",".join(
                        f"{side}_branch=b()=>(float[4] {last}){{{inner}}}"
                        for side, (inner, last) in zip(("then", "else"), sides, strict=True)
                    )
                    + ">"
                )
            for copy in ("", "twin")[: 1 + (random.random() < 0.3 and "If" not in chosen)]:
                text += f" {name}{copy}={chosen}"
                names.append(name + copy)
        last = f"n{next(count)}"
        return f"{text} {last}=Sum({','.join(names[-3:])})", last

    text, last = body(["p", "q", "r", "x"], 25, 2)
    text = f"g (float[4] x, bool c) => (float[4] y) {{{text} y=Neg({last})}}" + function(
        "F(x)=>(y){a=Selu<gamma=2.0>(x) y=Add(a,x)}"
    )
    return model(text, p=noise(4), q=noise(4), r=noise(4, seed=1))


def edited(proto, steps, random, path):
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    subjects = [step(copy, random) for step in steps]
    return save(copy, path), subjects[0]


def check_properties(proto, source, seed):
    random = random_module.Random(seed)
    expected = [digest(source, *form) for form in FORMS]
    same, _ = edited(proto, edits.HARMLESS, random, "same.onnx")
    for path in (same, save(proto, "external.onnx", data="w.bin")):
        assert [digest(path, *form) for form in FORMS] == expected
        assert changes(source, path) == []

    for edit in edits.ONE_CHANGE + edits.OTHER_CHANGES:
        other, subject = edited(
            proto, [edit, edits.rename, edits.shuffle, edits.swap_operands], random, f"{edit.__name__}.onnx"
        )
        if subject is None:
            continue
        assert digest(other) != expected[0], edit.__name__
        for pair in ((source, other), (other, source)):
            found = changes(*pair)
            assert found, edit.__name__
            if edit in edits.ONE_CHANGE:
                assert [change["subject"] for change in found] == [subject], run("diff", *pair, expect=1).stdout


@pytest.mark.parametrize("seed", range(40))
def test_random_model(seed):
    proto = random_model(seed)
    check_properties(proto, save(proto), seed)
    dedup(Path("in.onnx"))


@pytest.mark.parametrize("path", corpus(".onnx"))
def test_outside_model(path):
    check_properties(onnx.load(path), path, 0)


def test_digests_are_pinned():
    weights = {"w": np.float32([[1, 2], [3, 4]]), "shape": np.int64([2, 2])}
    save_file(weights, "w.safetensors")
    source = save(
        model(
            IO
            + "{a=Reshape(x,shape) b=Add(a,w) c,d=Split<num_outputs=2>(b) e=RandomNormalLike(d) y=l.F(e)}"
            + function("F(x)=>(y){y=Elu(x)}"),
            **weights,
        )
    )
    assert [digest(path, *form)[:32] for path in (source, "w.safetensors") for form in FORMS] == [
        "e4e7806992006f9d72fb2de8dc42c57c",
        "1f1eab8a0a4ab0a992526e7cdc2e1808",
        "329b7ce8e126ce15d31a95856a79fd21",
        "e1435bbcf63ce3ee071b1185b49d7bb9",
        "a30f09e78571cba058837d69eb344aec",
        "329b7ce8e126ce15d31a95856a79fd21",
    ]


def test_each_form_covers_what_it_says():
    def digests(rows=512, seed=0, axis=0, output="y"):
        proto = tied(seed, rows)
        proto.graph.initializer[0].int64_data[0] = axis
        proto.graph.output[0].name = proto.graph.node[-1].output[0] = output
        return [digest(save(proto), *form) for form in FORMS]

    def kept(other):
        return [a == b for a, b in zip(digests(), other, strict=True)]

    assert kept(digests(seed=5)) == [False, True, False]
    assert kept(digests(rows=256)) == kept(digests(axis=1)) == [False, False, False]
    assert kept(digests(output="z")) == [False, False, True]

    expected = digest(save(tied(), data="w.bin"), "--structure")
    Path("w.bin").unlink()
    assert digest("in.onnx", "--structure") == expected


def test_structure_leaves_out_quantised_values():
    def structure(bias):
        return digest(
            save(model(IO + "<float s={0.1}> {a=DequantizeLinear(b,s) y=Add(x,a)}", b=np.int32([bias] * 4))),
            "--structure",
        )

    assert structure(1) == structure(2)


def test_where_a_random_number_is_drawn_counts():
    body = 'y=Loop(n,"",x)<body=b(int64 i, bool c, float[4] s)=>(bool k, float[4] t){k=Identity(c) %s t=Add(s,r)}>'
    draw = "r=RandomUniformLike(x) "
    inside, outside = (
        save(model(IO + "<int64 n={2}> {" + text + "}"), name)
        for text, name in ((body % draw, "a.onnx"), (draw + body % "", "b.onnx"))
    )
    assert digest(inside) != digest(outside) and changes(inside, outside)


def test_check_reads_lists_however_they_are_saved():
    paths = [save(tied(), "a b.onnx"), save(tied(1), "c\\\n.onnx")]
    listed = run("hash", *paths).stdout
    assert listed.startswith(f"{digest(paths[0])}  a b.onnx\n\\")
    for text in (
        listed,
        listed.replace("\n", "\r\n"),
        "\ufeff# sums\n\n" + listed.rstrip(),
        listed.replace("  ", " *"),
        listed.replace("\n", " \t\n"),
        listed[:64].upper() + listed[64:],
    ):
        Path("SUMS").write_text(text, newline="")
        assert run("hash", "--check", "SUMS").stdout == "a b.onnx: OK\nc\\\\n.onnx: OK\n"
    assert run("hash", "--check", "-", input=run("hash", save(tied(), "d  ")).stdout).stdout == "d  : OK\n"
    save(tied(2), paths[0])
    assert run("hash", "--check", "-", input=listed, expect=1).stdout.startswith("a b.onnx: FAILED\n")
    paths[1].unlink()
    assert "No such file" in refusal("hash", "--check", "SUMS")
    assert "line 3: expected" in refusal("hash", "--check", "-", input=listed + "oops\n")
    assert "no checksums" in refusal("hash", "--check", "-", input="")


def test_lines_are_as_sha256sum_writes_and_reads_them():
    names = [save(tied(), name) for name in ('q"uote.onnx', "t\tab\x01.onnx", "b\\ack\n\r.onnx", "end.onnx ")]
    ours = subprocess.run([CONGRU, "hash", *names], capture_output=True, check=True).stdout
    theirs = subprocess.run(["sha256sum", *names], capture_output=True, check=True).stdout
    assert re.sub(rb"[0-9a-f]{64}", b"", ours) == re.sub(rb"[0-9a-f]{64}", b"", theirs)
    Path("SUMS").write_bytes(ours + f'\\{digest(names[0])}  q\\"uote\\x2eonnx\n'.encode())
    assert run("hash", "--check", "SUMS").stdout.count(": OK\n") == 5


def test_the_report_gives_causes_under_the_users_names():
    weight = np.float32([1, 2, 3, 4])
    before = save(model(IO + "{a=Mul(x,w) b=Elu<alpha=0.5>(a) c=Neg(b) y=Sub(c,x)}", w=weight), "a.onnx")
    after = save(
        model(
            "g (float[4] x, bool extra) => (float[n] y) {a=Mul(x,w) b=Elu<alpha=0.25>(a) new=Relu(b) c=Abs(new) y=Sub(c,a)}",
            w=weight + np.float32([0, 0, 0.5, 0]),
        ),
        "b.onnx",
    )
    assert run("diff", before, after, expect=1).stdout.splitlines() == [
        "a.onnx and b.onnx differ: 6 changes",
        "interface: 1 changed, 1 added",
        "  + input extra: bool[]",
        "  ~ output y: type f32[4] -> f32[n]",
        "nodes: 1 changed",
        "  ~ Neg -> Relu, Abs at c",
        "attributes: 1 changed",
        "  ~ Elu b: alpha 0.5 -> 0.25",
        "edges: 1 changed",
        "  ~ Sub y: input 1 x -> a",
        "weights: 1 changed",
        "  ~ f32[4] w: [1.0, 2.0, 3.0, 4.0] -> [1.0, 2.0, 3.5, 4.0]; 1 of 4 elements differs, by at most 0.5 (relative 0.087)",
    ]
    drawing = run("diff", before, after, "--dot", expect=1).stdout
    assert '"c" + "\\n" + "changed Relu, Abs region: Neg -> Relu, Abs"' in drawing and drawing.count("->") >= 4


def test_tolerances_hide_small_changes():
    a, b = (
        save(model(IO + "{y=Mul(x,w)}", w=np.float32([1, 100, np.nan, 0]) * scale), name)
        for scale, name in ((1, "a.onnx"), (1.001, "b.onnx"))
    )
    assert changes(a, b)[0]["elements"] == {
        "differing": 2,
        "total": 4,
        "largest": pytest.approx(0.1, 0.01),
        "relative": pytest.approx(0.001, 0.01),
    }
    assert changes(a, b, "--atol", "0.01")[0]["elements"]["differing"] == 1
    assert changes(a, b, "--atol", "0.2") == changes(a, b, "--rtol", "0.002") == []


def test_stats():
    proto = tied()
    proto.graph.initializer.extend(model(IO + "{}", spare=np.zeros(9, np.int8)).graph.initializer)
    (found,) = report("stats", save(proto))
    assert found["operators"] == {"MatMul": 3, "Unsqueeze": 1, "Gemm": 1, "Squeeze": 1}
    assert found["weights"]["f32"] == {"tensors": 3, "bytes": 3 * 8192} and found["largest"][0]["name"] == "p"
    assert found["duplicates"] == [{"names": ["p", "q"], "type": "f32[4,512]", "bytes": 8192}]
    assert found["splats"] == [{"name": "spare", "type": "i8[9]", "bytes": 9}] and found["unused"] == ["spare"]
    done = run("stats", "absent.onnx", "in.onnx", expect=2)
    assert "duplicates: 1 group, with 8.2 kB in the copies" in done.stdout and "absent.onnx" in done.stderr


WEIGHTS = {"a": noise(8, 4), "b": noise(8, 4), "mask": np.array([True, False]), "half": noise(3).astype(np.float16)}


def test_safetensors_names_count_and_sharding_does_not():
    save_file(WEIGHTS, "one.SafeTensors", {"format": "np"})
    shards = {"a": "1.safetensors", "b": "2.safetensors", "mask": "2.safetensors", "half": "1.safetensors"}
    for shard in set(shards.values()):
        save_file({name: WEIGHTS[name] for name in shards if shards[name] == shard}, shard)
    index = json.dumps({"metadata": {}, "weight_map": shards}, indent=1)
    for text in (index, "\ufeff" + index.replace("\n", "\r\n")):
        Path("m.index.json").write_text(text, newline="")
        assert all(digest("m.index.json", *form) == digest("one.SafeTensors", *form) for form in FORMS)
        assert changes("m.index.json", "one.SafeTensors") == []
    assert report("stats", "m.index.json")[0]["duplicates"][0]["names"] == ["a", "b"]
    assert "rejects two names on the same bytes" in refusal("dedup", "one.SafeTensors", "-o", "out")

    save_file(
        {"a": WEIGHTS["a"].T.copy(), "renamed": WEIGHTS["b"], "mask": np.array([True, True]), "new": noise(1)},
        "two.safetensors",
    )
    assert sorted((c["change"], c["name"], c.get("before")) for c in changes("one.SafeTensors", "two.safetensors")) == [
        ("added", "new", None),
        ("changed", "a", "f32[8,4]"),
        ("changed", "mask", "[true, false]"),
        ("changed", "renamed", "b"),
        ("removed", "half", None),
    ]
    for wrong, cause in (
        ("../1.safetensors", "leaves the model's folder"),
        ("3.safetensors", "is missing"),
        ("2.safetensors", '"a" is not in'),
    ):
        Path("m.index.json").write_text(json.dumps({"weight_map": shards | {"a": wrong}}))
        assert cause in refusal("hash", "m.index.json")


@pytest.mark.parametrize("path", corpus(".safetensors"))
def test_outside_weights(path):
    weights = load_file(path)
    save_file(weights, "again.safetensors", {"edited": "yes"})
    assert digest("again.safetensors") == digest(path) and changes(path, "again.safetensors") == []
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    Path("flipped.safetensors").write_bytes(data)
    assert digest("flipped.safetensors") != digest(path)
    assert [change["elements"]["differing"] for change in changes(path, "flipped.safetensors")] == [1]


def test_a_packed_splat_differs_from_the_tensor_that_its_byte_spells():
    def packed(byte, path):
        proto = model("g () => (int4[2] y) {y=Identity(w)}", opset=21)
        proto.graph.initializer.add(name="w", data_type=onnx.TensorProto.INT4, dims=[2], raw_data=bytes([byte]))
        return save(proto, path)

    assert "[3, 3] -> [3, 0]" in run("diff", packed(0x33, "a.onnx"), packed(0x03, "b.onnx"), expect=1).stdout
