#include <algorithm>
#include <congru/attr/dense.hpp>
#include <congru/attr/dense_string.hpp>
#include <congru/graph/stats.hpp>
#include <map>

#include "formats/provenance.hpp"
#include "formats/twins.hpp"
#include "inspect/dequantise/blocks.hpp"
#include "inspect/diff/elements.hpp"

namespace congru::graph {
namespace {

constexpr std::size_t largest_listed = 10;

bool is_large_splat(const Ref<Attr>& value) {
  if (const auto* dense = value.as<DenseAttr>()) return dense->is_splat() && dense->size() > 1;
  const auto* strings = value.as<DenseStringAttr>();
  return strings && strings->is_splat() && strings->size() > 1;
}

std::size_t element_count(const Ref<Attr>& value) {
  if (const auto* blocks = value.as<BlockAttr>()) return TensorType{DType::u8, blocks->shape}.element_count();
  const std::optional<TensorType> type = tensor_type(value);
  return type ? type->element_count() : 0;
}

void add_interface(Stats& stats, const Program& program) {
  const Graph& graph = *program.graph;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    if (!graph.defaults[i]) stats.inputs.push_back({program.input_names[i].str(), graph.inputs[i]->type.str()});
  }
  for (const auto& [name, type] : program.outputs) stats.outputs.push_back({name.str(), type.str()});
  stats.opsets = program.opsets;
}

/// `groups` has each distinct tensor, with its place in `stats.duplicates`, which still lists the sole ones too.
void read_elements(Stats& stats, const Map<Ref<Attr>, std::size_t>& groups) {
  std::vector<const DenseAttr*> tensors;
  std::vector<StoredFloats> floats;
  for (const auto& [value, group] : groups) {
    const DenseAttr* dense = tensors.emplace_back(value.as<DenseAttr>());
    floats.push_back(dense                   ? StoredFloats::of(*dense)
                     : value.as<BlockAttr>() ? scales_of(*value.as<BlockAttr>())
                                             : StoredFloats());
  }
  const std::vector<NonFinite> counts = count_non_finite(floats);
  for (std::size_t group = 0; group < counts.size(); ++group) {
    const auto [nans, infinities] = counts[group];
    if (nans + infinities == 0) continue;
    for (const std::string& name : stats.duplicates[group].names)
      stats.non_finite.push_back({name, stats.duplicates[group].type, nans, infinities});
  }
  std::ranges::stable_sort(stats.non_finite, std::greater{},
                           [](const Stats::Flawed& one) { return std::pair(one.nans, one.infinities); });
  for (const auto& [first, second] : transposed_twins(tensors)) {
    const Stats::Tensor& earlier = stats.duplicates[first];
    stats.transposed.push_back(
        {{earlier.names[0], stats.duplicates[second].names[0]}, earlier.type, tensors[first]->data.size()});
  }
}

}  // namespace

Stats stats(const Model& given) {
  const Model model = described(given);
  Stats result;
  result.file_bytes = model.file_bytes;
  result.repeated_nodes = model.repeated_nodes;
  result.unused = model.unused;
  result.unnamed_bytes = provenance_of(model).unnamed_bytes;
  if (model.program) add_interface(result, *model.program);
  for (const auto& [name, count] : model.operator_counts) {
    result.operators.push_back({name.str(), count});
    result.nodes += count;
  }

  std::map<std::string, Stats::Total> by_type;
  Map<Ref<Attr>, std::size_t> groups;
  for (const Weight& weight : model.weights) {
    Stats::Total& total = by_type[element_type_text(weight.value)];
    result.parameters += element_count(weight.value);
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
  read_elements(result, groups);
  std::erase_if(result.duplicates, [](const Stats::Tensor& group) { return group.names.size() < 2; });

  std::ranges::stable_sort(result.operators, std::greater{}, &Stats::Total::count);
  std::ranges::stable_sort(result.weights_by_type, std::greater{}, &Stats::Total::bytes);
  for (auto* list : {&result.largest, &result.duplicates, &result.splats, &result.transposed}) {
    std::ranges::stable_sort(*list, std::greater{}, &Stats::Tensor::bytes);
  }
  result.largest.resize(std::min(result.largest.size(), largest_listed));
  return result;
}

}  // namespace congru::graph
