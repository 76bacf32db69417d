"""GGUF, against the gguf package."""

import struct
import subprocess
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
from gguf import GGML_QUANT_SIZES
from gguf import GGMLQuantizationType as Type
from harness import ROOT, changes, digest, noise, refusal, report, run
from safetensors.numpy import save_file

BLOCKS = [kind for kind, (elements, _) in GGML_QUANT_SIZES.items() if elements > 1]
DECODED = [kind for kind in BLOCKS if kind not in (Type.Q8_1, Type.Q8_K, Type.Q1_0)]  # Those that the package decodes.


def write(path, tensors, edit=lambda _: None, architecture="llama", **options):
    """A tensor is an array, or blocks and their type."""
    writer = gguf.GGUFWriter(path, architecture, **options)
    edit(writer)
    for name, tensor in tensors.items():
        values, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, values, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def random_blocks(kind, rows=5, seed=0):
    return np.random.default_rng(seed).integers(256, size=(rows, 3 * GGML_QUANT_SIZES[kind][1]), dtype="u1")


@pytest.mark.parametrize("kind", BLOCKS, ids=lambda kind: kind.name)
def test_every_byte_of_a_block_counts(kind):
    blocks = random_blocks(kind)
    path = write("a.gguf", {"w": (blocks, kind), "after": noise(3)})
    assert report("stats", path)[0]["largest"][0]["bytes"] >= blocks.size
    if kind != Type.Q8_1:  # The package gives it 40 bytes, and ggml 36.
        assert report("stats", path)[0]["largest"][0] == {
            "name": "w",
            "type": f"{kind.name.lower()}[5,{3 * GGML_QUANT_SIZES[kind][0]}]",
            "bytes": blocks.size,
        }
    blocks[-1, -1] ^= 1
    other = write("b.gguf", {"w": (blocks, kind), "after": noise(3)})
    assert digest(path) != digest(other) and [change["name"] for change in changes(path, other)] == ["w"]
    assert digest(path, "--structure") == digest(other, "--structure")


@pytest.mark.parametrize("kind", DECODED, ids=lambda kind: kind.name)
@pytest.mark.filterwarnings("ignore:invalid value", "ignore:overflow")
def test_values_are_those_of_the_gguf_package(kind):
    blocks = random_blocks(kind, 300)
    blocks = blocks[np.isfinite(gguf.dequantize(blocks, kind)).all(axis=1)]
    values = gguf.dequantize(blocks, kind)
    save_file({"w": values}, "exact.safetensors")
    (found,) = changes("exact.safetensors", write("a.gguf", {"w": (blocks, kind)}))
    assert (
        found["dequantised"] and found["elements"]["largest"] == 0 and found["elements"]["total"] == values.size > 4096
    )


def test_q8_k_is_a_scale_and_codes():
    codes = np.arange(-128, 128).astype("i1")
    block = np.frombuffer(struct.pack("f", 0.5) + codes.tobytes() + bytes(32), "u1").reshape(1, -1)
    (found,) = changes(write("a.gguf", {"w": np.float32([codes / 2])}), write("b.gguf", {"w": (block, Type.Q8_K)}))
    assert found["elements"]["largest"] == 0


@pytest.mark.parametrize(
    ("edit", "counts"),
    [
        (lambda writer: writer.add_name("other"), False),
        (lambda writer: writer.add_tags(["a", "b"]), False),
        (lambda writer: writer.add_custom_alignment(256), False),
        (lambda writer: writer.add_context_length(8), True),
        (lambda writer: writer.add_token_list(["a", "b"]), True),
        (lambda writer: writer.add_chat_template("{{ x }}"), True),
        (lambda writer: writer.add_sampling_temp(0.5), True),
        (lambda writer: writer.add_array("new.key", [[1], [2, 3]]), True),
    ],
)
def test_what_changes_behaviour_counts(edit, counts):
    a, b = write("a.gguf", {"w": noise(4)}), write("b.gguf", {"w": noise(4)}, edit)
    assert (digest(a) != digest(b)) == counts == bool(changes(a, b))
    assert digest(a, "--weights") == digest(b, "--weights")


def named(name, kind="model", vocabulary="llama"):
    return lambda writer: (writer.add_name(name), writer.add_type(kind), writer.add_tokenizer_model(vocabulary))


def precisions(**allowed):
    """Which tensors may meet activations of 4 bits."""
    return lambda writer: (
        writer.add_array("general.tensor_extra.name", list(allowed)),
        writer.add_array("general.tensor_extra.prec_a4", list(allowed.values())),
    )


@pytest.mark.parametrize(
    ("first", "second", "changed"),
    [
        (named("Phi 3 Mini"), named("Phi-3 Mini"), "general.name"),
        (named("x" * 80), named("x" * 80 + "PHI3"), "general.name"),
        (named("ModernBERT"), named("Modern-BERT"), "general.name"),
        (named("phi3"), named("modern-bert"), "general.name"),
        (named("Phi3"), named("my phi-3.5"), None),
        (named("Phi3"), named("modern-bert of phi3"), None),
        (named("Phi3", "adapter"), named("other", "adapter"), None),
        (named("Phi3", vocabulary="none"), named("other", vocabulary="none"), None),
        (precisions(w=True), precisions(w=False), "general.tensor_extra"),
        (precisions(w=False, v=True), precisions(v=False, w=True), "general.tensor_extra"),
        (precisions(w=False, v=False), precisions(v=False, w=False), None),
        (precisions(w=False, v=True), precisions(w=False), None),
        (precisions(w=True), precisions(), None),
        (precisions(), lambda writer: writer.add_array("general.tensor_extra.new", [1]), "general.tensor_extra.new"),
    ],
)
def test_general_keys_count_where_llama_cpp_acts_on_them(first, second, changed):
    tensors = {"w": noise(4), "v": noise(4)}
    a, b = write("a.gguf", tensors, first), write("b.gguf", tensors, second)
    assert [change["name"] for change in changes(a, b)] == ([changed] if changed else [])
    assert changed not in report("diff", a, b, expect=None)["uncounted"]
    for form in ([], ["--structure"]):
        assert (digest(a, *form) == digest(b, *form)) == (changed is None)


@pytest.mark.parametrize("kind", [Type.F32, Type.Q8_0])
def test_outer_axes_of_one_are_storage(kind):
    def digests(*shape):
        path = write("a.gguf", {"w": (gguf.quantize(noise(64).reshape(shape), kind), kind)})
        return {digest(path, *form) for form in ([], ["--structure"], ["--weights"])}

    assert digests(64) == digests(1, 64) == digests(1, 1, 64)
    assert digests(2, 32) == digests(1, 2, 32) and digests(2, 32).isdisjoint(digests(2, 1, 32))


def test_a_scalar_is_a_list_of_one():
    a, b = write("a.gguf", {"w": np.array(2, "f")}), write("b.gguf", {"w": np.float32([[2]])})
    assert digest(a) == digest(b) and report("stats", a)[0]["largest"][0]["type"] == "f32[1]"


def retyped(path, tensor, number, shape):
    """A file with one tensor of a type that is newer than the gguf package."""
    info = KEY + struct.pack(f"<I{len(shape)}qIQ", len(shape), *shape[::-1], number, 0)
    start = header(1, 0, info)
    Path(path).write_bytes(start + bytes(-len(start) % 32) + tensor.tobytes())
    return path


@pytest.mark.parametrize(("number", "bits", "size", "levels"), [(41, 1, 128, [-1, 1]), (42, 2, 64, [-1, 0, 1, 2])])
def test_the_newest_block_types(number, bits, size, levels):
    codes = np.random.default_rng(0).integers(len(levels), size=(3, size))
    scales = np.float16([[0.5], [3], [-2]])
    packed = (codes.reshape(3, -1, 8 // bits) << np.arange(0, 8, bits)).sum(axis=2).astype("u1")
    save_file({"k": np.float32(levels)[codes] * scales}, "a.safetensors")
    (found,) = changes("a.safetensors", retyped("a.gguf", np.hstack([scales.view("u1"), packed]), number, codes.shape))
    assert found["elements"]["largest"] == 0 and found["elements"]["total"] == codes.size


def test_the_grids_are_what_their_script_writes():
    written = subprocess.check_output([sys.executable, ROOT / "tools/generate_grids.py"], text=True)
    assert written == (ROOT / "src/inspect/dequantise/grid_table.inc").read_text()


def test_fp8_is_a_plain_type():
    w = noise(3, 5).astype(ml_dtypes.float8_e4m3fn)
    save_file({"k": w}, "a.safetensors")
    assert digest(retyped("a.gguf", w, 43, w.shape), "--weights") == digest("a.safetensors", "--weights")


def test_a_changed_setting_is_shown():
    def file(name, length, token):
        return write(name, {}, lambda writer: (writer.add_context_length(length), writer.add_token_list([token])))

    assert run("diff", file("a.gguf", 8, "a"), file("b.gguf", 9, "b"), expect=1).stdout.splitlines()[2:] == [
        "  ~ setting llama.context_length: 8 -> 9",
        "  ~ setting tokenizer.ggml.tokens: a list of 1 -> another value or type",
    ]


def test_versions_and_splits_are_storage():
    tensors = {f"w{i}": noise(4, 8, seed=i) for i in range(5)}
    whole = write("whole.gguf", tensors)
    Path("two.bin").write_bytes(b"GGUF\2" + Path(whole).read_bytes()[5:])
    Path("parts").mkdir()
    write("parts/m.gguf", tensors, split_max_tensors=2)
    assert digest(whole) == digest("two.bin") == digest("parts") == digest("parts/m-00001-of-00003.gguf")
    assert "part 2 of 3" in refusal("hash", "parts/m-00002-of-00003.gguf")
    Path("parts/m-00003-of-00003.gguf").unlink()
    assert '"m-00003-of-00003.gguf" is missing' in refusal("hash", "parts")


def test_a_scale_that_is_not_finite_is_found():
    blocks = gguf.quantize(noise(4, 64), Type.Q4_0)
    blocks[1, 18:20] = np.float16([np.inf]).view("u1")
    (found,) = report("stats", write("a.gguf", {"w": (blocks, Type.Q4_0)}))[0]["non_finite"]
    assert (found["name"], found["nans"], found["infinities"]) == ("w", 0, 1)


def test_a_download_cut_anywhere():
    whole = Path(write("a.gguf", {"w": noise(8)}, lambda writer: writer.add_token_list(["a"]))).read_bytes()
    for size in range(4, len(whole), 3):
        Path("cut.gguf").write_bytes(whole[:size])
        assert "cut off" in refusal("stats", "cut.gguf")


def header(tensors=0, keys=0, rest=b"", version=3):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys) + rest


KEY = struct.pack("<Q", 1) + b"k"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (header(version=1), "version 1"),
        (header(version=3 << 24), "big-endian"),
        (header(2**60), "the limit"),
        (header(0, 1, KEY + struct.pack("<IIQ", 9, 8, 2**60)), "cut off"),
        (header(0, 1, KEY + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 100), "nest"),
        (header(0, 1, KEY + struct.pack("<I", 13)), "type 13"),
        (header(0, 2, (KEY + struct.pack("<IB", 0, 1)) * 2), "twice"),
        (header(1, 0, KEY + struct.pack("<IqIQ", 1, -4, 0, 0)), 'tensor "k"'),
        (header(1, 0, KEY + struct.pack("<IqIQ", 1, 33, 2, 0) + bytes(99)), "whole blocks"),
        (header(1, 0, KEY + struct.pack("<IqqIQ", 2, 2**62, 2**62, 2, 0)), 'tensor "k"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_headers(content, cause):
    Path("bad.gguf").write_bytes(content)
    message = refusal("hash", "bad.gguf")
    assert "bad.gguf" in message and cause in message
