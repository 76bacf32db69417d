"""Bad input gets one line that names the file and the cause, quickly and in little memory."""

import contextlib
import json
import os
import pickle
import pty
import re
import resource
import struct
import subprocess
from pathlib import Path

import onnx
import pytest
import safetensors
from harness import BUILD, CONGRU, IO, function, model, noise, refusal, report, run, save, snapshot, tied
from onnx import helper

COMMANDS = [["stats"], ["hash"], ["dedup", "-o", "out.onnx"]]


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if BUILD.name != "asan":  # Its shadow memory counts as data.
        resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28))


def expect_refusal(path, cause, commands=COMMANDS):
    before = snapshot()
    for command in [*commands, ["diff", path]]:
        message = refusal(*command, path, preexec_fn=cap)
        assert str(path) in message and cause in message
    assert snapshot() == before


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors", "model.bin"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<HTML>404", "HTML page"),
        (pickle.dumps({"weights": [1.0]}), "pickle"),
        (b"PK\x03\x04archive/data.pkl", "PyTorch"),
        (b"GGUF\x03\0\0\0", "GGUF"),
    ],
)
def test_common_mistakes(name, content, cause):
    Path(name).write_bytes(content)
    expect_refusal(name, cause, COMMANDS[:2] if "safetensors" in name else COMMANDS)


def test_what_is_not_a_file():
    os.mkdir("folder.onnx")
    os.symlink("/dev/zero", "device.onnx")
    for path, cause in (
        ("absent.onnx", "No such file"),
        ("folder.onnx", "holds no"),
        ("device.onnx", "not a regular file"),
    ):
        expect_refusal(path, cause)


def test_a_download_cut_anywhere():
    proto = model(IO + "{y=Add(x,p)}", p=noise(4))
    del proto.opset_import[1]
    whole = proto.SerializeToString()
    for size in range(3, len(whole)):
        Path("cut.onnx").write_bytes(whole[:size])
        assert "cut off" in refusal("stats", "cut.onnx")


def edit_external(**entries):
    proto = onnx.load(save(tied(), "d/in.onnx", data="w.bin"), load_external_data=False)
    for entry in proto.graph.initializer[2].external_data:
        entry.value = entries.get(entry.key, entry.value)
    Path("d/in.onnx").write_bytes(proto.SerializeToString())
    return "d/in.onnx"


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "absent.bin"}, 'tensor "q": external data "absent.bin" is missing'),
        ({"location": "../outside.bin"}, "leaves the model's folder"),
        ({"location": "sub/../../outside.bin"}, "leaves the model's folder"),
        ({"location": "link.bin"}, "a link that leaves"),
        ({"location": "w.bin\0x"}, "not a file name"),
        ({"location": "pointer.bin"}, "Git LFS pointer"),
        ({"offset": "20000"}, "too few for 8192 at offset 20000"),
        ({"offset": str(2**64 - 1)}, "too few"),
        ({"length": str(2**63)}, "too few"),
        ({"offset": "-1"}, "is not a size"),
        ({"offset": "8000"}, "overlaps"),
    ],
)
def test_external_data(entries, cause):
    path = edit_external(**entries)
    Path("outside.bin").write_bytes(bytes(30000))
    Path("d/link.bin").symlink_to("../outside.bin")
    Path("d/pointer.bin").write_text("version https://git-lfs.github.com/spec/v1\n")
    expect_refusal(path, cause)


def test_an_absolute_location():
    expect_refusal(edit_external(location=str(Path("d/w.bin").resolve())), "leaves the model's folder")


def field(number, payload):
    size, prefix = len(payload), b""
    while size >= 128:
        prefix, size = prefix + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + prefix + bytes([size]) + payload


def nested(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(1, b"g") + field(6, graph)))
    return field(7, graph)


def test_impossible_graphs():
    expect_refusal(save(model(IO + "{a=Relu(b) b=Relu(a) y=Neg(a)}")), 'cycle through "a"')
    expect_refusal(
        save(model(IO + "{y=l.F(x)}" + function("F(x)=>(y){y=l.G(x)}") + function("G(x)=>(y){y=l.F(x)}"))),
        '"l.F" calls itself',
    )
    Path("in.onnx").write_bytes(nested(5000))
    expect_refusal("in.onnx", "nest more than 100 deep")
    Path("in.onnx").write_bytes(nested(100))
    assert report("stats", "in.onnx")[0]["nodes"] == 100
    Path("in.onnx").write_bytes(b"\x3a\xff\xff\xff\xff\x07")
    expect_refusal("in.onnx", "runs past its end")


def test_shapes_that_lie():
    proto = model(IO + "{y=Relu(x)}")
    tensor = proto.graph.initializer.add(name="w", data_type=7, dims=[2**40, 2**40], int64_data=[1])
    expect_refusal(save(proto), 'tensor "w": i64[1099511627776,1099511627776] has too many elements')
    tensor.dims[1] = -1
    expect_refusal(save(proto), "negative dimension")
    tensor.dims[1] = 2
    run("dedup", save(proto), "-o", "out.onnx", preexec_fn=cap)
    assert Path("out.onnx").read_bytes() == Path("in.onnx").read_bytes()


def entry(begin, end, dtype="U8", shape=None):
    return {"dtype": dtype, "shape": [end - begin] if shape is None else shape, "data_offsets": [begin, end]}


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"a": entry(0, 8), "b": entry(0, 8)}, '"b" overlaps'),
        ({"a": entry(0, 2), "b": entry(4, 8)}, "follows a gap"),
        ({"a": entry(0, 4)}, "4 bytes follow"),
        ({"a": entry(0, 16)}, "cut off"),
        ({"a": entry(0, 8, "F32")}, "f32[8] takes 32 bytes"),
        ({"a": entry(0, 8, shape=[2**62, 2**62])}, "too many elements"),
        ({"a": entry(0, 8, shape=[-8])}, "not a list of sizes"),
        ({"a": 7}, "not a list of sizes"),
        ('{"a": {}, "a": {}}', 'the key "a" twice'),
        pytest.param('{"a":' + "[" * 10**6, "nests more than", id="deep"),
        ('{"a": ', "malformed"),
        ('{"a": 1,\n}', "at line 2, column 1"),
    ],
)
def test_safetensors(header, cause):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    Path("w.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + bytes(8))
    expect_refusal("w.safetensors", cause, COMMANDS[:2])


def test_a_safetensors_header_that_lies_about_its_length():
    Path("w.safetensors").write_bytes(struct.pack("<Q", 2**63) + b"{}")
    expect_refusal("w.safetensors", "runs past its end", COMMANDS[:2])


HOSTILE = 'a"\\\x1b[31m\n\x9b\u202e&amp;}'


def hostile_model(weight):
    proto = model(IO + "{a=Mul(x,p) b=Mul(x,q) y=Add(a,b)}", p=weight, q=weight)
    proto.graph.initializer[0].name = proto.graph.node[0].input[1] = HOSTILE
    proto.graph.node.append(helper.make_node(HOSTILE, ["x"], [HOSTILE + "XX"]))
    return proto.SerializeToString().replace(b"XX", b"\xff\xfe")


def test_names_stay_text_in_every_output():
    a, b = Path("a \x1b\n é.ONNX"), Path("b.onnx")
    a.write_bytes(hostile_model(noise(4)))
    b.write_bytes(hostile_model(noise(4, seed=1)))
    for command in (
        ["stats", a],
        ["dedup", a, "--dry-run"],
        ["diff", a, b],
        ["diff", a, b, "--dot"],
        ["stats", HOSTILE],
    ):
        done = run(*command, expect=None)
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", done.stdout + done.stderr)
        assert "\\x1b" in done.stdout + done.stderr
    assert report("dedup", a, "--dry-run")["models"][0]["merged"][0]["kept"] == HOSTILE
    assert report("stats", a)[0]["unused"] == [HOSTILE + "\ufffd\ufffd"]
    drawing = subprocess.run(
        ["dot", "-Tsvg"], input=run("diff", a, b, "--dot", expect=1).stdout, capture_output=True, text=True, check=True
    )
    assert r"a&quot;\\x1b[31m\n" in drawing.stdout and "&amp;amp;}" in drawing.stdout


def on_a_terminal(*command, **environment):
    leader, follower = pty.openpty()
    subprocess.run(
        command,
        stdout=follower,
        stderr=follower,
        env=os.environ | {"NO_COLOR": "", "ASAN_OPTIONS": "detect_leaks=0"} | environment,
        check=False,
    )
    return os.read(leader, 65536).decode()


def test_a_checksum_line_is_safe_on_a_terminal():
    assert on_a_terminal(CONGRU, "hash", save(tied(), "a\x1b.onnx")).endswith("  a\\x1b.onnx\r\n")


def test_colour_and_progress_are_for_terminals():
    a, b = save(tied(), "a.onnx"), save(tied(1), "b.onnx")
    assert "\x1b[33m" in on_a_terminal(CONGRU, "diff", a, b)
    assert "\x1b[33m" not in on_a_terminal(CONGRU, "diff", a, b, NO_COLOR="1")
    slowed = [
        "strace",
        "-o",
        os.devnull,
        "-e",
        "inject=fallocate:delay_exit=300ms",
        CONGRU,
        "dedup",
        a,
        "-o",
        "out.onnx",
    ]
    assert "writing [###" in on_a_terminal(*slowed)


def test_usage():
    assert re.fullmatch(r"congru \d+\.\d+\.\d+\n", run("--version").stdout)
    for command in ([], ["dedup"], ["stats"], ["hash"], ["diff"]):
        assert re.search(r"Examples:\n *congru ", run(*command, "--help").stdout)  # Newer CLI11 drops the indent.
        refusal(*command)
    assert "-o OUT" in refusal("dedup", save(tied()))
    refusal("diff", "in.onnx", "in.onnx", "--atol", "-1")
    with open("/dev/full", "w") as full:
        assert (
            subprocess.run([CONGRU, "hash", "in.onnx"], stdout=full, stderr=subprocess.DEVNULL, check=False).returncode
            == 2
        )


@pytest.mark.skipif(BUILD.name == "asan", reason="its shadow memory counts as data")
def test_running_out_of_memory_at_any_point_is_an_error():
    chain = "".join(f"v{n + 1}=Relu(v{n}) " for n in range(3000))
    source, verdicts = save(model(f"g (float v0) => (float v3000) {{{chain}}}")), set()
    for limit in range(2**20, 2**23, 2**15):
        options = {"expect": None, "preexec_fn": lambda n=limit: resource.setrlimit(resource.RLIMIT_DATA, (n, n))}
        if verdicts or run("--version", **options).returncode == 0:  # With less, the process does not start.
            done = run("hash", source, **options)
            verdicts.add((done.returncode, done.stderr))
    assert verdicts == {(0, ""), (2, "congru: out of memory\n")}


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (json.dumps({"a": entry(0, 8)}) + "\0junk", "other bytes after the JSON"),
        (json.dumps({"a": entry(0, 8)}) + "junk", "malformed"),
        (json.dumps({"a": entry(0, 8, "F4", [15])}), "ends in the middle of a byte"),
        (json.dumps({"a": entry(0, 8), "__metadata__": {"step": 1}}), "not a map from text to text"),
        (json.dumps({"a": entry(0, 8), "__metadata__": ["x"]}), "not a map from text to text"),
        (" \n" + json.dumps({"a": entry(0, 8), "__metadata__": None}) + "  ", None),
    ],
)
def test_a_header_is_read_exactly_when_safetensors_reads_it(header, cause):
    content = struct.pack("<Q", len(header)) + header.encode() + bytes(8)
    for name in ("w.safetensors", "no extension"):
        Path(name).write_bytes(content)
        if cause:
            expect_refusal(name, cause, COMMANDS[:2])
        else:
            assert report("stats", name)[0]["largest"][0]["name"] == "a"
    with pytest.raises(safetensors.SafetensorError) if cause else contextlib.nullcontext():
        safetensors.deserialize(content)


@pytest.mark.parametrize(
    ("unknown", "is_valid"),
    [
        (b"\xa3\x06\x08\x01\xab\x06\x0a\x01\x0c\xac\x06\xa4\x06", True),
        (b"\xc0\xa3\x09\x01", True),
        (b"\xa3\x06\x08\x01", False),
        (b"\xa3\x06\xac\x06", False),
        (b"\xa4\x06", False),
        (b"\xa3\x06" * 10**5, False),
    ],
    ids=["groups", "field 19000", "open", "wrong end", "only an end", "deep"],
)
def test_groups_and_reserved_numbers_are_unknown_fields(unknown, is_valid):
    Path("in.onnx").write_bytes(tied().SerializeToString() + unknown)
    if not is_valid:
        return expect_refusal("in.onnx", "damaged")
    assert report("dedup", "in.onnx", "-o", "out.onnx")["models"][0]["merged"]
    assert Path("out.onnx").read_bytes().endswith(unknown)
