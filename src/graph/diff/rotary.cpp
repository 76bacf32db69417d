#include "graph/diff/rotary.hpp"

namespace congru::graph {
namespace {

/// The key is under the architecture's name.
std::optional<std::size_t> number_ending(const Model& model, std::string_view end) {
  for (const auto& [key, setting] : model.settings.value_or(Map<String, Setting>())) {
    if (key.view().ends_with(end)) return setting.number;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Reals> with_heads_in_halves(const Model& model, const Weight& weight) {
  const bool is_key = weight.name.find(".attn_k.") != std::string::npos;
  if (!is_key && weight.name.find(".attn_q.") == std::string::npos) return std::nullopt;
  std::size_t heads = number_ending(model, ".attention.head_count").value_or(0);
  if (is_key) heads = number_ending(model, ".attention.head_count_kv").value_or(heads);
  std::optional<Reals> values = reals_of(weight.value);
  const std::size_t rows = values && !values->shape.empty() ? static_cast<std::size_t>(values->shape[0]) : 0;
  if (heads == 0 || heads > rows || rows % (2 * heads) != 0) return std::nullopt;
  const std::size_t width = TensorType{DType::f32, values->shape}.element_count() / rows;
  values->read = [stored = values->read, width, half = rows / heads / 2](std::size_t first, std::span<float> out) {
    while (!out.empty()) {
      const std::size_t row = first / width;
      const std::size_t in_head = row % (2 * half);
      const std::size_t taken = std::min(out.size(), width - first % width);
      stored((row - in_head + in_head % half * 2 + in_head / half) * width + first % width, out.first(taken));
      first += taken;
      out = out.subspan(taken);
    }
  };
  return values;
}

}  // namespace congru::graph
