#include "inspect/diff/gguf_places.hpp"

#include <algorithm>
#include <charconv>
#include <span>

namespace congru::graph {
namespace {

/// A module's name in a checkpoint and in GGUF. `#` is the number of a layer, and `$` that of an expert.
struct Naming {
  std::string_view saved, stored;
  Storing storing = Storing::as_it_is;
};

constexpr Naming decoder_names[] = {
    {"embed_tokens", "token_embd"},
    {"norm", "output_norm"},
    {"final_layernorm", "output_norm"},
    {"lm_head", "output"},
    {"layers.#.input_layernorm", "blk.#.attn_norm"},
    {"layers.#.self_attn.q_proj", "blk.#.attn_q"},
    {"layers.#.self_attn.k_proj", "blk.#.attn_k"},
    {"layers.#.self_attn.v_proj", "blk.#.attn_v"},
    {"layers.#.self_attn.qkv_proj", "blk.#.attn_qkv"},
    {"layers.#.self_attn.o_proj", "blk.#.attn_output"},
    {"layers.#.self_attn.dense", "blk.#.attn_output"},
    {"layers.#.self_attn.q_norm", "blk.#.attn_q_norm"},
    {"layers.#.self_attn.k_norm", "blk.#.attn_k_norm"},
    {"layers.#.post_attention_layernorm", "blk.#.ffn_norm"},
    {"layers.#.mlp.gate_proj", "blk.#.ffn_gate"},
    {"layers.#.mlp.up_proj", "blk.#.ffn_up"},
    {"layers.#.mlp.gate_up_proj", "blk.#.ffn_up"},
    {"layers.#.mlp.fc1", "blk.#.ffn_up"},
    {"layers.#.mlp.c_fc", "blk.#.ffn_up"},
    {"layers.#.mlp.down_proj", "blk.#.ffn_down"},
    {"layers.#.mlp.fc2", "blk.#.ffn_down"},
    {"layers.#.mlp.c_proj", "blk.#.ffn_down"},
    {"layers.#.mlp.gate", "blk.#.ffn_gate_inp"},
    {"layers.#.mlp.experts.$.gate_proj", "blk.#.ffn_gate_exps"},
    {"layers.#.mlp.experts.$.up_proj", "blk.#.ffn_up_exps"},
    {"layers.#.mlp.experts.$.down_proj", "blk.#.ffn_down_exps"},
    {"layers.#.mlp.shared_expert_gate", "blk.#.ffn_gate_inp_shexp"},
    {"layers.#.mlp.shared_expert.gate_proj", "blk.#.ffn_gate_shexp"},
    {"layers.#.mlp.shared_expert.up_proj", "blk.#.ffn_up_shexp"},
    {"layers.#.mlp.shared_expert.down_proj", "blk.#.ffn_down_shexp"},
    {"layers.#.mlp.shared_experts.gate_proj", "blk.#.ffn_gate_shexp"},
    {"layers.#.mlp.shared_experts.up_proj", "blk.#.ffn_up_shexp"},
    {"layers.#.mlp.shared_experts.down_proj", "blk.#.ffn_down_shexp"},
    {"layers.#.block_sparse_moe.gate", "blk.#.ffn_gate_inp"},
    {"layers.#.block_sparse_moe.experts.$.w1", "blk.#.ffn_gate_exps"},
    {"layers.#.block_sparse_moe.experts.$.w3", "blk.#.ffn_up_exps"},
    {"layers.#.block_sparse_moe.experts.$.w2", "blk.#.ffn_down_exps"},
};

/// ggml turns neighbouring rows for these architectures, where their checkpoints turn halves.
constexpr Naming interleaving_names[] = {
    {"layers.#.self_attn.q_proj", "blk.#.attn_q", Storing::interleaved},
    {"layers.#.self_attn.k_proj", "blk.#.attn_k", Storing::interleaved},
};

/// Meta's and Mistral's own checkpoints turn neighbouring rows already.
constexpr Naming consolidated_names[] = {
    {"tok_embeddings", "token_embd"},
    {"output", "output"},
    {"layers.#.attention_norm", "blk.#.attn_norm"},
    {"layers.#.attention.wq", "blk.#.attn_q"},
    {"layers.#.attention.wk", "blk.#.attn_k"},
    {"layers.#.attention.wv", "blk.#.attn_v"},
    {"layers.#.attention.wo", "blk.#.attn_output"},
    {"layers.#.ffn_norm", "blk.#.ffn_norm"},
    {"layers.#.feed_forward.w1", "blk.#.ffn_gate"},
    {"layers.#.feed_forward.w3", "blk.#.ffn_up"},
    {"layers.#.feed_forward.w2", "blk.#.ffn_down"},
};

/// For layers that also normalise what their two parts put out.
constexpr Naming post_norm_names[] = {
    {"layers.#.post_attention_layernorm", "blk.#.post_attention_norm"},
    {"layers.#.pre_feedforward_layernorm", "blk.#.ffn_norm"},
    {"layers.#.post_feedforward_layernorm", "blk.#.post_ffw_norm"},
};

constexpr Naming gpt2_names[] = {
    {"wte", "token_embd"},
    {"wpe", "position_embd"},
    {"ln_f", "output_norm"},
    {"lm_head", "output"},
    {"h.#.ln_1", "blk.#.attn_norm"},
    {"h.#.attn.c_attn", "blk.#.attn_qkv", Storing::transposed},
    {"h.#.attn.c_proj", "blk.#.attn_output", Storing::transposed},
    {"h.#.ln_2", "blk.#.ffn_norm"},
    {"h.#.mlp.c_fc", "blk.#.ffn_up", Storing::transposed},
    {"h.#.mlp.c_proj", "blk.#.ffn_down", Storing::transposed},
};

constexpr Naming bert_names[] = {
    {"embeddings.word_embeddings", "token_embd"},
    {"embeddings.position_embeddings", "position_embd"},
    {"embeddings.token_type_embeddings", "token_types"},
    {"embeddings.LayerNorm", "token_embd_norm"},
    {"encoder.layer.#.attention.self.query", "blk.#.attn_q"},
    {"encoder.layer.#.attention.self.key", "blk.#.attn_k"},
    {"encoder.layer.#.attention.self.value", "blk.#.attn_v"},
    {"encoder.layer.#.attention.output.dense", "blk.#.attn_output"},
    {"encoder.layer.#.attention.output.LayerNorm", "blk.#.attn_output_norm"},
    {"encoder.layer.#.intermediate.dense", "blk.#.ffn_up"},
    {"encoder.layer.#.output.dense", "blk.#.ffn_down"},
    {"encoder.layer.#.output.LayerNorm", "blk.#.layer_output_norm"},
    {"layer.#.attention.q_lin", "blk.#.attn_q"},
    {"layer.#.attention.k_lin", "blk.#.attn_k"},
    {"layer.#.attention.v_lin", "blk.#.attn_v"},
    {"layer.#.attention.out_lin", "blk.#.attn_output"},
    {"layer.#.sa_layer_norm", "blk.#.attn_output_norm"},
    {"layer.#.ffn.lin1", "blk.#.ffn_up"},
    {"layer.#.ffn.lin2", "blk.#.ffn_down"},
    {"layer.#.output_layer_norm", "blk.#.layer_output_norm"},
};

constexpr Naming t5_names[] = {
    {"shared", "token_embd"},
    {"encoder.embed_tokens", "token_embd"},
    {"decoder.embed_tokens", "token_embd"},
    {"lm_head", "output"},
    {"encoder.final_layer_norm", "enc.output_norm"},
    {"encoder.block.#.layer.0.layer_norm", "enc.blk.#.attn_norm"},
    {"encoder.block.#.layer.0.SelfAttention.q", "enc.blk.#.attn_q"},
    {"encoder.block.#.layer.0.SelfAttention.k", "enc.blk.#.attn_k"},
    {"encoder.block.#.layer.0.SelfAttention.v", "enc.blk.#.attn_v"},
    {"encoder.block.#.layer.0.SelfAttention.o", "enc.blk.#.attn_o"},
    {"encoder.block.#.layer.0.SelfAttention.relative_attention_bias", "enc.blk.#.attn_rel_b"},
    {"encoder.block.#.layer.1.layer_norm", "enc.blk.#.ffn_norm"},
    {"encoder.block.#.layer.1.DenseReluDense.wi_0", "enc.blk.#.ffn_gate"},
    {"encoder.block.#.layer.1.DenseReluDense.wi_1", "enc.blk.#.ffn_up"},
    {"encoder.block.#.layer.1.DenseReluDense.wi", "enc.blk.#.ffn_up"},
    {"encoder.block.#.layer.1.DenseReluDense.wo", "enc.blk.#.ffn_down"},
    {"decoder.final_layer_norm", "dec.output_norm"},
    {"decoder.block.#.layer.0.layer_norm", "dec.blk.#.attn_norm"},
    {"decoder.block.#.layer.0.SelfAttention.q", "dec.blk.#.attn_q"},
    {"decoder.block.#.layer.0.SelfAttention.k", "dec.blk.#.attn_k"},
    {"decoder.block.#.layer.0.SelfAttention.v", "dec.blk.#.attn_v"},
    {"decoder.block.#.layer.0.SelfAttention.o", "dec.blk.#.attn_o"},
    {"decoder.block.#.layer.0.SelfAttention.relative_attention_bias", "dec.blk.#.attn_rel_b"},
    {"decoder.block.#.layer.1.layer_norm", "dec.blk.#.cross_attn_norm"},
    {"decoder.block.#.layer.1.EncDecAttention.q", "dec.blk.#.cross_attn_q"},
    {"decoder.block.#.layer.1.EncDecAttention.k", "dec.blk.#.cross_attn_k"},
    {"decoder.block.#.layer.1.EncDecAttention.v", "dec.blk.#.cross_attn_v"},
    {"decoder.block.#.layer.1.EncDecAttention.o", "dec.blk.#.cross_attn_o"},
    {"decoder.block.#.layer.1.EncDecAttention.relative_attention_bias", "dec.blk.#.cross_attn_rel_b"},
    {"decoder.block.#.layer.2.layer_norm", "dec.blk.#.ffn_norm"},
    {"decoder.block.#.layer.2.DenseReluDense.wi_0", "dec.blk.#.ffn_gate"},
    {"decoder.block.#.layer.2.DenseReluDense.wi_1", "dec.blk.#.ffn_up"},
    {"decoder.block.#.layer.2.DenseReluDense.wi", "dec.blk.#.ffn_up"},
    {"decoder.block.#.layer.2.DenseReluDense.wo", "dec.blk.#.ffn_down"},
};

/// Architectures whose checkpoints are converted alike.
struct Family {
  std::string_view architectures;     // With a space on both sides of each.
  std::span<const Naming> tables[3];  // The first that has a name decides.
  Storing norms = Storing::as_it_is;
};

constexpr Family families[] = {
    {" llama mistral3 ", {interleaving_names, decoder_names, consolidated_names}},
    {" arcee deepseek granite llama-embed minicpm olmo smollm3 ", {interleaving_names, decoder_names}},
    {" cohere2 command-r ernie4_5 olmoe orion phi2 phi3 phimoe qwen2 qwen2moe qwen2vl qwen3 qwen3moe qwen3vl stablelm "
     "starcoder2 ",
     {decoder_names}},
    {" exaone4 olmo2 seed_oss ", {post_norm_names, decoder_names}},
    {" gemma nemotron ", {decoder_names}, Storing::plus_one},
    {" gemma2 gemma3 ", {post_norm_names, decoder_names}, Storing::plus_one},
    {" gpt2 ", {gpt2_names}},
    {" bert ", {bert_names}},
    {" t5 t5encoder ", {t5_names}},
};

const Family* family_of(std::string_view architecture) {
  const std::string word = ' ' + std::string(architecture) + ' ';
  const auto* found = std::ranges::find_if(
      families, [&](const Family& one) { return one.architectures.find(word) != std::string_view::npos; });
  return found == std::end(families) || architecture.find(' ') != std::string_view::npos ? nullptr : found;
}

/// A model with a head has its body in a module of its own.
std::string_view without_wrappers(std::string_view name) {
  constexpr std::string_view wrappers[] = {"model.",      "language_model.", "model.",      "bert.",
                                           "distilbert.", "roberta.",        "transformer."};
  for (const std::string_view wrapper : wrappers) {
    if (name.starts_with(wrapper)) name.remove_prefix(wrapper.size());
  }
  return name;
}

/// The place of a module, without the name of its parameter.
std::optional<GgufPlace> place_by(const Naming& naming, std::string_view module) {
  GgufPlace place{std::string(), naming.storing};
  std::size_t layer = 0;
  for (const char wanted : naming.saved) {
    if (wanted == '#' || wanted == '$') {
      std::size_t& number = wanted == '#' ? layer : place.expert.emplace();
      const auto [end, failure] = std::from_chars(module.begin(), module.end(), number);
      if (failure != std::errc()) return std::nullopt;
      module = {end, module.end()};
    } else if (module.starts_with(wanted)) {
      module.remove_prefix(1);
    } else {
      return std::nullopt;
    }
  }
  if (!module.empty()) return std::nullopt;
  place.name = naming.stored;
  if (const std::size_t at = place.name.find('#'); at != std::string::npos)
    place.name.replace(at, 1, std::to_string(layer));
  return place;
}

}  // namespace

bool knows_architecture(std::string_view architecture) { return family_of(architecture) != nullptr; }

std::optional<GgufPlace> gguf_place(std::string_view architecture, std::string_view name) {
  name = without_wrappers(name);
  const Family* family = family_of(architecture);
  const std::size_t dot = name.rfind('.');
  const bool is_bias = name.ends_with(".bias") || name.ends_with(".beta");
  if (!family || (!is_bias && !name.ends_with(".weight") && !name.ends_with(".gamma"))) return std::nullopt;
  for (const std::span<const Naming> table : family->tables) {
    for (const Naming& naming : table) {
      std::optional<GgufPlace> place = place_by(naming, name.substr(0, dot));
      if (!place) continue;
      if (!is_bias && place->name.ends_with("norm")) place->storing = family->norms;
      if (is_bias && place->storing == Storing::transposed) place->storing = Storing::as_it_is;
      place->name += is_bias ? ".bias" : ".weight";
      return place;
    }
  }
  return std::nullopt;
}

bool is_computed_table(std::string_view architecture, std::string_view name) {
  if (!knows_architecture(architecture)) return false;
  constexpr std::string_view endings[] = {".rotary_emb.inv_freq", ".attn.bias", ".attn.masked_bias",
                                          "embeddings.position_ids"};
  constexpr std::string_view names[] = {"rope_freqs.weight", "rope_factors_long.weight", "rope_factors_short.weight"};
  return std::ranges::count(names, name) != 0 ||
         std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
}

}  // namespace congru::graph
