"""A checkpoint against its GGUF conversion. The names in GGUF come from the gguf package's own table."""

import re

import gguf
import ml_dtypes
import numpy as np
import pytest
from harness import changes, noise, report, run
from safetensors.numpy import save_file
from test_gguf import Type, write

HEADS, KEY_HEADS, WIDTH = 4, 2, 32
NORMS = "input_layernorm post_attention_layernorm"
ALL_NORMS = NORMS + " pre_feedforward_layernorm post_feedforward_layernorm"
ATTENTION = "self_attn.q_proj self_attn.k_proj self_attn.v_proj self_attn.o_proj"
MLP = "mlp.gate_proj mlp.up_proj mlp.down_proj"
HEAD_NORMS = "self_attn.q_norm self_attn.k_norm"


def layers(prefix, *modules):
    return [f"{prefix}.{layer}.{module}" for layer in (0, 11) for module in " ".join(modules).split()]


def decoder(*modules):
    return ["model.embed_tokens", "model.norm", "lm_head", *layers("model.layers", *modules)]


def experts(prefix, names):
    return " ".join(f"{prefix}.{expert}.{name}" for expert in range(3) for name in names.split())


LLAMA = decoder(NORMS, ATTENTION, MLP)
GEMMA = [module for module in LLAMA if module != "lm_head"]
MIXTRAL = decoder(NORMS, ATTENTION, "block_sparse_moe.gate", experts("block_sparse_moe.experts", "w1 w2 w3"))
GPT2 = ["wte", "wpe", "ln_f", *layers("h", "ln_1 ln_2 attn.c_attn attn.c_proj mlp.c_fc mlp.c_proj")]
BERT_EMBEDDINGS = [f"embeddings.{name}" for name in ("word_embeddings", "position_embeddings", "LayerNorm")]
INTERLEAVING = ["llama", "mistral3", "granite", "minicpm", "smollm3", "deepseek"]
CHECKPOINTS = [
    *((name, LLAMA) for name in [*INTERLEAVING, "qwen2", "stablelm", "ernie4_5"]),
    ("gemma", GEMMA),
    ("llama", MIXTRAL),
    ("llama", layers("layers", "attention.wq attention.wk attention.wv attention.wo feed_forward.w1 feed_forward.w3")),
    ("command-r", ["model.embed_tokens", *layers("model.layers", "input_layernorm", ATTENTION, MLP)]),
    ("qwen3", decoder(NORMS, ATTENTION, HEAD_NORMS, MLP)),
    ("qwen3moe", decoder(NORMS, ATTENTION, "mlp.gate", experts("mlp.experts", "gate_proj up_proj down_proj"))),
    ("gemma3", decoder(ALL_NORMS, ATTENTION, HEAD_NORMS, MLP)),
    ("olmo2", decoder("post_attention_layernorm post_feedforward_layernorm", ATTENTION, MLP)),
    ("phi3", decoder(NORMS, "self_attn.qkv_proj self_attn.o_proj mlp.gate_up_proj mlp.down_proj")),
    ("gpt2", GPT2),
    (
        "bert",
        BERT_EMBEDDINGS
        + layers(
            "encoder.layer",
            "attention.self.query attention.self.key attention.self.value attention.output.dense",
            "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
        ),
    ),
    (
        "t5",
        [
            "shared",
            *layers("encoder.block", "layer.0.SelfAttention.q layer.1.DenseReluDense.wi_0 layer.1.DenseReluDense.wi_1"),
            *layers("decoder.block", "layer.0.SelfAttention.k layer.1.EncDecAttention.k layer.2.layer_norm"),
        ],
    ),
]


def weights_of(modules, kind="f"):
    """All matrices are square, and each has a bias, so that shapes give no fault away."""
    weights = {}
    for seed, module in enumerate(modules):
        is_norm = re.search("norm|ln_", module, re.IGNORECASE)
        weights[f"{module}.weight"] = noise(*[WIDTH] * (1 if is_norm else 2), seed=seed).astype(kind)
        if not re.search("embed|head|wte|shared", module):
            weights[f"{module}.bias"] = noise(WIDTH, seed=1000 + seed).astype(kind)
    return weights


def interleaved(w, heads):
    return w.reshape(heads, 2, -1, *w.shape[1:]).swapaxes(1, 2).reshape(w.shape)


def converted(weights, architecture="llama"):
    (number,) = (number for number, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names = gguf.TensorNameMap(number, 12)
    tensors = {}
    for name, saved in weights.items():
        w = saved.astype("f")
        if architecture in INTERLEAVING and re.search("[qk]_proj", name):
            w = interleaved(w, HEADS if "q_proj" in name else KEY_HEADS)
        if architecture.startswith("gemma") and name.endswith("norm.weight"):
            w = w + 1
        if architecture == "gpt2" and ".c_" in name:
            w = w.T.copy()
        place = names.get_name(re.sub(r"experts\.\d", "experts", name), (".weight", ".bias"))
        tensors[place] = np.stack([*tensors.get(place, []), w]) if ".experts." in name else w
    return tensors


def files(weights, tensors, architecture="llama", heads=(HEADS, KEY_HEADS)):
    def settings(writer):
        for add, count in zip((writer.add_head_count, writer.add_head_count_kv), heads, strict=False):
            add(count)

    save_file(weights, "m.safetensors")
    return "m.safetensors", write("m.gguf", tensors, settings, architecture)


def faults(pair, *flags):
    """By the names in GGUF. They must be as many in either order."""
    found = changes(*pair, *flags)
    assert len(changes(*pair[::-1], *flags)) == len(found)
    return {change["name"]: change.get("details", change.get("part", change["change"])) for change in found}


def as_q8(tensors):
    return {name: (gguf.quantize(w, Type.Q8_0), Type.Q8_0) for name, w in tensors.items()}


@pytest.mark.parametrize(("architecture", "modules"), CHECKPOINTS, ids=[name for name, _ in CHECKPOINTS])
def test_a_conversion_agrees_until_two_tensors_change_places(architecture, modules):
    weights = weights_of(modules, ml_dtypes.bfloat16)
    tensors = converted(weights, architecture)
    assert faults(files(weights, tensors, architecture)) == {}
    assert report("diff", "m.safetensors", "m.gguf")["same_weights"] == len(weights)
    assert faults(files(weights, as_q8(tensors), architecture), "--atol", "0.03") == {}
    random = np.random.default_rng(len(modules))
    for _ in range(3):
        first = random.choice([name for name in tensors if "exps" not in name])
        second = random.choice([n for n, w in tensors.items() if w.shape == tensors[first].shape and n != first])
        swapped = tensors | {first: tensors[second], second: tensors[first]}
        assert faults(files(weights, swapped, architecture)).keys() == {first, second}


@pytest.mark.parametrize("store", [dict, as_q8])
def test_no_tolerance_hides_a_wrong_place_or_order(store):
    weights = weights_of(LLAMA)
    right = converted(weights)
    gate, up, query, key = (f"blk.11.{name}.weight" for name in ("ffn_gate", "ffn_up", "attn_q", "attn_k"))

    def found(architecture="llama", base=right, **wrong):
        return faults(files(weights, store(base | wrong), architecture), "--atol", "100")

    assert found() == {}
    assert found(**{gate: right[up], up: right[gate]}) == {
        gate: "it holds model.layers.11.mlp.up_proj.weight",
        up: "it holds model.layers.11.mlp.gate_proj.weight",
    }
    assert found(**{query: right["blk.0.attn_q.weight"]}) == {query: "it holds model.layers.0.self_attn.q_proj.weight"}
    plain = converted(weights, "qwen2")
    for name in (query, key, "blk.0.attn_k.bias"):
        assert found(**{name: plain[name]}) == {name: "each head's rows should be interleaved, and are not"}
        assert found("qwen2", plain, **{name: right[name]}) == {
            name: "each head's rows are interleaved, and should not be"
        }


def test_keys_are_interleaved_by_their_own_count_of_heads():
    weights = weights_of(LLAMA)
    key = interleaved(weights["model.layers.0.self_attn.k_proj.weight"], HEADS)
    assert faults(files(weights, converted(weights) | {"blk.0.attn_k.weight": key})).keys() == {"blk.0.attn_k.weight"}
    assert len(faults(files(weights, converted(weights), heads=[HEADS]))) == 4


@pytest.mark.parametrize(
    ("architecture", "modules", "saved", "stored"),
    [
        ("gpt2", GPT2, "h.0.attn.c_proj.weight", "blk.0.attn_output.weight"),
        ("gemma", GEMMA, "model.norm.weight", "output_norm.weight"),
    ],
)
def test_a_step_that_the_converter_left_out(architecture, modules, saved, stored):
    weights = weights_of(modules)
    tensors = converted(weights, architecture) | {stored: weights[saved]}
    assert "should" in faults(files(weights, tensors, architecture), "--atol", "100")[stored]


def test_each_expert_has_its_place_in_a_stack():
    weights = weights_of(MIXTRAL)
    tensors, name = converted(weights), "blk.0.ffn_up_exps.weight"

    def found(order):
        return [one["change"] for one in changes(*files(weights, tensors | {name: tensors[name][order]}))]

    assert found([0, 2, 1]) == ["changed"] * 2 and found([0, 1]) == ["changed"] and found([0, 1, 2, 0]) == ["added"]


def test_a_tied_head_is_stored_once_or_twice():
    w = noise(8, WIDTH)
    once, twice = {"model.embed_tokens.weight": w}, {"model.embed_tokens.weight": w, "lm_head.weight": w.copy()}
    for weights in (once, twice):
        for stored in (once, twice):
            assert faults(files(weights, converted(stored))) == {}
    untied = twice | {"lm_head.weight": -w}
    assert faults(files(untied, converted(once))) and faults(files(once, converted(untied)))


@pytest.mark.parametrize("prefix", ["", "roberta."])
def test_roberta_loses_two_positions(prefix):
    table = noise(10, WIDTH)
    weights = {f"{prefix}embeddings.position_embeddings.weight": table}
    assert faults(files(weights, {"position_embd.weight": table[2:]}, "bert")) == {}
    assert faults(files(weights, {"position_embd.weight": table[:-2]}, "bert"))
    assert bool(faults(files(weights, {"position_embd.weight": table}, "bert"))) == bool(prefix)


def test_computed_tables_are_named_and_other_tensors_count():
    weights = weights_of(LLAMA)
    tensors = converted(weights) | {"rope_freqs.weight": noise(4)}
    weights["model.layers.0.self_attn.rotary_emb.inv_freq"] = noise(4, seed=1)
    assert len(report("diff", *files(weights, tensors))["computed"]) == 2
    del tensors["blk.0.attn_q.bias"]
    pair = files(weights, tensors | {"extra.weight": noise(5)})
    assert faults(pair) == {"model.layers.0.self_attn.q_proj.bias": "removed", "extra.weight": "added"}
    assert faults(pair, "--ignore", "*q_proj.bias", "--ignore", "extra.*") == {}


def test_an_fp8_checkpoint_is_converted_with_its_scales():
    codes, scale = noise(WIDTH, WIDTH).astype(ml_dtypes.float8_e4m3fn), noise(WIDTH, 1)
    name = "model.layers.0.self_attn.q_proj.weight"
    weights = {name: codes, f"{name}_scale": scale}
    assert faults(files(weights, converted({name: codes.astype("f") * scale}))) == {}
    assert faults(files(weights, converted({name: codes})))


def test_a_narrower_type_agrees_only_if_it_loses_nothing():
    weights = weights_of(LLAMA)
    halves = {name: w.astype("e") for name, w in converted(weights).items()}
    assert "f32 -> f16; only rounded" in run("diff", *files(weights, halves), expect=1).stdout
    assert faults(files({name: w.astype("e").astype("f") for name, w in weights.items()}, halves)) == {}


def test_the_same_name_is_the_same_place():
    weights = {"net.fc.weight": noise(1, WIDTH), "steps": np.int32([[1, 2]])}
    assert faults(files(weights, {"fc.weight": noise(1, WIDTH), "steps": np.int32([1, 2])}, "new")) == {}


@pytest.mark.parametrize(
    ("architecture", "prefix", "heads", "count", "cause"),
    [
        ("new", "", (HEADS, KEY_HEADS), 40, 'for the architecture "new"'),
        ("llama", "unusual_", (HEADS, KEY_HEADS), 40, "from its name"),
        ("llama", "", (), 8, "no count of heads"),
    ],
)
def test_a_place_that_cannot_be_told(architecture, prefix, heads, count, cause):
    weights = weights_of(LLAMA)
    pair = files({prefix + name: w for name, w in weights.items()}, converted(weights), architecture, heads)
    assert [change["change"] for change in changes(*pair)] == ["unchecked"] * count
    said = run("diff", *pair, expect=1).stdout
    assert "cannot be said to agree" in said and cause in said


def test_tensors_that_look_alike_in_the_middle_find_their_own_partners():
    tensors = [np.zeros((64, 64), "e") for _ in range(5)]
    for i, tensor in enumerate(tensors[1:]):
        tensor[:20] = noise(20, 64, seed=i)
    stored = {f"b{i}": w.astype("f") for i, w in enumerate(tensors)}
    for store in (dict, as_q8):
        found = changes(*files({f"a{4 - i}": w for i, w in enumerate(tensors)}, store(stored)), "--atol", "0.03")
        assert sorted((one["change"], one["name"], one["old_name"]) for one in found) == [
            ("unchecked", f"b{i}", f"a{4 - i}") for i in range(5)
        ]
