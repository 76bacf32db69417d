#include "formats/onnx/sharing/runtime_graph.hpp"

#include <algorithm>
#include <congru/attr/dense.hpp>

#include "formats/onnx/types.hpp"

namespace congru::formats::onnx {

bool is_small_enough_to_tie(const Ref<graph::Term>& term) {
  using enum DType;
  constexpr std::size_t most_elements = 8;
  const auto* tensor = term.as<graph::Constant>() ? term.as<graph::Constant>()->value.as<DenseAttr>() : nullptr;
  return tensor && tensor->size() != 0 && tensor->size() <= most_elements &&
         std::ranges::count(std::array{f16, f32, f64, i32, i64}, tensor->type.dtype) != 0;
}

RuntimeGraph::RuntimeGraph(const Source& source, const Lifted& lifted)
    : source(source), lifted(lifted), values_(source.definitions.size()) {
  in_order([&](Index index) { values_[index] = classify(index); });
  // The runtime does not tie a constant that a subgraph reads.
  each_edge([&](Index producer, Index reader, Index /*position*/) {
    if (is_tied(producer) && crosses_graphs(producer, reader)) values_[producer].folding = Folding::constant;
  });
}

RuntimeGraph::ValueFacts RuntimeGraph::classify(Index index) const {
  const Definition& node = definition(index);
  const auto uses = node.inputs.of(source.uses);
  const Index first_operand = uses.empty() ? none : source.producer(uses[0]);
  ValueFacts value{.survivor = facts(index).may_vanish && first_operand != none ? survivor(first_operand) : index};
  if (const auto* constant = likeness(index).as<graph::Constant>()) {
    value.folding = is_small_enough_to_tie(likeness(index)) ? Folding::tied : Folding::constant;
    value.is_half = graph::tensor_type(constant->value).value_or(TensorType()).dtype == DType::f16;
  } else if (!uses.empty() && !facts(index).is_opaque && source.graphs(node).size() == 0) {
    const auto is_constant_or_omitted = [&](const Use& use) {
      return use.name.empty() || (source.producer(use) != none && is_constant(source.producer(use)));
    };
    if (std::ranges::all_of(uses, is_constant_or_omitted)) value.folding = Folding::constant;
    each_operand(index, [&](Index operand, Index /*position*/) { value.is_half |= is_half(operand); });
  }
  if (source.is(node, "Cast")) value.is_half = source.integer_attribute(node, "to") == element_code(DType::f16);
  return value;
}

}  // namespace congru::formats::onnx
