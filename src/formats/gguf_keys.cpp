#include "formats/gguf_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/graph/words.hpp>
#include <set>

namespace congru::formats::gguf {
namespace {

bool is_storage(std::string_view key) { return key.starts_with("split.") || key == "general.alignment"; }

bool is_descriptive(std::string_view key) {
  if (key == "general.architecture" || key == "general.type" || key == "general.quantization_version" ||
      key.starts_with("general.sampling.") || key.starts_with("general.tensor_extra"))
    return false;
  return key.starts_with("general.") || key.starts_with("quantize.");
}

Bytes bytes_of(std::string_view text) { return Bytes::copy(as_bytes(text)); }

/// A word in the name of a model makes its tokenizer strip the spaces beside special tokens.
void add_tokenizer_rule(Map<String, graph::Setting>& settings, const Header& header) {
  const std::optional<std::string_view> vocabulary = header.text("tokenizer.ggml.model");
  if (header.text("general.type").value_or("model") != "model" || vocabulary == "none" || vocabulary == "no_vocab")
    return;
  std::string name(header.text("general.name").value_or(""));
  std::ranges::transform(name, name.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  constexpr std::pair<std::string_view, std::string_view> rules[] = {
      {"phi-3", "phi-3"}, {"phi3", "phi-3"}, {"modern-bert", "modern-bert"}};
  for (const auto& [word, rule] : rules) {
    if (name.find(word) == std::string::npos) continue;
    settings.set("general.name", {fmt::format("selects the tokenizer rules of {}", rule), bytes_of(rule), {}});
    return;
  }
}

/// Two lists say which tensors may meet activations of 4 bits. All may by default, and the order is arbitrary, so what
/// matters is the set of those that may not. Lists that do not fit each other count as they are.
void join_precision_lists(Map<String, graph::Setting>& settings, const Header& header) {
  constexpr std::string_view names_key = "general.tensor_extra.name";
  constexpr std::string_view allowed_key = "general.tensor_extra.prec_a4";
  const std::optional<std::vector<std::string_view>> names = header.texts(names_key);
  const std::optional<std::string_view> allowed = header.booleans(allowed_key);
  const auto is_extra = [](const auto& entry) { return entry.first.starts_with("general.tensor_extra"); };
  // A third list would go by the order of the names.
  if (!names || !allowed || names->size() != allowed->size() || std::ranges::count_if(header.entries, is_extra) != 2)
    return;
  settings.erase(names_key);
  settings.erase(allowed_key);
  std::set<std::string_view> denied;
  for (std::size_t i = 0; i < names->size(); ++i) {
    if ((*allowed)[i] == 0) denied.insert((*names)[i]);
  }
  if (denied.empty()) return;
  std::string encoded;
  for (const std::string_view name : denied) encoded += fmt::format("{}:{}", name.size(), name);
  settings.set("general.tensor_extra",
               {"no 4-bit activations for " + graph::counted(denied.size(), "tensor"), bytes_of(encoded), {}});
}

}  // namespace

Map<String, graph::Setting> settings_of(const Header& header) {
  Map<String, graph::Setting> settings;
  for (const auto& [key, entry] : header.entries) {
    if (!is_storage(key) && !is_descriptive(key)) settings.set(key, entry);
  }
  add_tokenizer_rule(settings, header);
  join_precision_lists(settings, header);
  return settings;
}

Map<String, String> metadata_of(const Header& header) {
  Map<String, String> metadata;
  for (const auto& [key, entry] : header.entries) {
    if (!is_storage(key) && is_descriptive(key)) metadata.set(key, entry.text);
  }
  return metadata;
}

}  // namespace congru::formats::gguf
