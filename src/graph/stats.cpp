#include <algorithm>
#include <congru/attr/dense.hpp>
#include <congru/attr/dense_string.hpp>
#include <congru/graph/stats.hpp>
#include <map>

#include "graph/diff/elements.hpp"

namespace congru::graph {
namespace {

constexpr std::size_t largest_listed = 10;

bool is_large_splat(const Ref<Attr>& value) {
  if (const auto* dense = value.as<DenseAttr>()) return dense->is_splat() && dense->size() > 1;
  const auto* strings = value.as<DenseStringAttr>();
  return strings && strings->is_splat() && strings->size() > 1;
}

}  // namespace

Stats stats(const Model& given) {
  const Model model = described(given);
  Stats result;
  result.file_bytes = model.file_bytes;
  result.repeated_nodes = model.repeated_nodes ? *model.repeated_nodes : count_repeats(*model.program);
  result.unused = model.unused;
  for (const auto& [name, count] : model.operator_counts) {
    result.operators.push_back({name.str(), count});
    result.nodes += count;
  }

  std::map<std::string, Stats::Total> by_type;
  Map<Ref<Attr>, std::size_t> groups;
  for (const Weight& weight : model.weights) {
    const std::optional<TensorType> type = tensor_type(weight.value);
    Stats::Total& total = by_type[type ? to_string(type->dtype) : "unknown"];
    ++total.count;
    total.bytes += weight.bytes;

    const Stats::Tensor tensor{{weight.name}, type_text(weight.value), weight.bytes};
    result.largest.push_back(tensor);
    if (is_large_splat(weight.value)) result.splats.push_back(tensor);
    const std::size_t group = groups.get_or_set(weight.value, groups.size());
    if (group == result.duplicates.size()) {
      result.duplicates.push_back({tensor.names, tensor.type, 0});
    } else {
      result.duplicates[group].names.push_back(weight.name);
      result.duplicates[group].bytes += weight.bytes;
    }
  }
  for (const auto& [name, total] : by_type) result.weights_by_type.push_back({name, total.count, total.bytes});
  std::erase_if(result.duplicates, [](const Stats::Tensor& group) { return group.names.size() < 2; });

  std::ranges::stable_sort(result.operators, std::greater{}, &Stats::Total::count);
  std::ranges::stable_sort(result.weights_by_type, std::greater{}, &Stats::Total::bytes);
  for (auto* list : {&result.largest, &result.duplicates, &result.splats}) {
    std::ranges::stable_sort(*list, std::greater{}, &Stats::Tensor::bytes);
  }
  result.largest.resize(std::min(result.largest.size(), largest_listed));
  return result;
}

}  // namespace congru::graph
