#include "formats/onnx/writer/port_types.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/onnx/types.hpp"
#include "graph/operation.hpp"

namespace congru::formats::onnx {

PortTypes::PortTypes(const Body& body) : body_(body), flow_(body.placement.flow) {
  for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
    if (flow_[vertex].is != Is::op || flow_.others(vertex).size() != 1) continue;
    const graph::Op& op = flow_[vertex].op();
    if (op.is("Scan") || op.is("SequenceMap")) owners_.set(flow_.others(vertex)[0].vertex, &op);
  }
  if (owners_.empty()) return;
  for (Index vertex = 0; vertex < flow_.size(); ++vertex) evident_.push_back(evident_from_operands(vertex));
}

PortTypes::Evident PortTypes::evident(Edge value) const {
  if (value.vertex == none) return {.has_inferable_rank = true};
  Evident found = evident_[value.vertex];
  const Ref<graph::Type> type = value_type(*flow_.term(value));
  if (type && type->is != graph::Type::Is::tensor) return {};
  if (type && type->element) found.element = type->element;
  if (type && type->shape) found.has_inferable_rank = true;
  return found;
}

/// Inference finds the rank of a standard operation, unless that lies in a subgraph or in values that are computed.
PortTypes::Evident PortTypes::evident_from_operands(Index vertex) const {
  const graph::Schema* schema = flow_[vertex].is == Is::op ? schema_of(*flow_[vertex].op().op) : nullptr;
  if (!schema) return {};
  const graph::Op& op = flow_[vertex].op();
  const std::span<const Edge> operands = flow_.operands(vertex);
  const Positions shapes = runtime_facts(op.op->dialect->name, op.op->name).shape;
  Evident found{.has_inferable_rank =
                    flow_.others(vertex).empty() && op.op->name.view().find("Sequence") == std::string_view::npos};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].vertex == none) continue;
    const bool is_local_constant = flow_[operands[i].vertex].is == Is::constant &&
                                   body_.placement.graph_of(operands[i].vertex) == body_.placement.graph_of(vertex);
    const Evident operand = evident(operands[i]);
    found.has_inferable_rank &= shapes.has(i) ? is_local_constant : operand.has_inferable_rank;
    if (i == schema->typed_like) found.element = operand.element;
  }
  if (op.is("Cast"))
    found.element = element_type(op.attributes.get("to").value_or(nullptr).get<std::int64_t>().value_or(0));
  return found;
}

Ref<graph::Type> PortTypes::of_scan_output(Index graph, std::size_t index, const graph::Label* label) const {
  const Array<Ref<graph::Input>>& inputs = flow_[graph].graph().inputs;
  const Value scanned = owners_.at(graph)->attributes.get("num_scan_inputs").value_or(nullptr);
  const std::size_t states =
      inputs.size() - std::min(inputs.size(), scanned.get<std::size_t>().value_or(inputs.size()));
  // A state keeps its type from one step to the next.
  if (index < states && !inputs[index]->type.empty()) return value_type(*inputs[index]);
  const Evident value = evident(flow_.outputs(graph)[index]);
  if (value.has_inferable_rank || !label || !label->type || !label->type->shape) return nullptr;
  return modified(*label->type, [&](graph::Type& type) {
    type.shape = Array<graph::Dimension>(type.shape->size(), graph::Dimension());
    if (value.element) type.element = value.element;
  });
}

Ref<graph::Type> PortTypes::of(Index graph, std::size_t index, const graph::Label* label) const {
  const graph::Graph& own = flow_[graph].graph();
  if (label && (own.origin->vouches_for_types || body_.naming.is_foreign(graph))) return label->type;
  Ref<graph::Type> known = own.outputs[index] ? value_type(*own.outputs[index]) : nullptr;
  const graph::Op* owner = owners_.get(graph).value_or(nullptr);
  if (!owner || (known && known->shape)) return known;
  if (owner->is("Scan")) return of_scan_output(graph, index, label);
  if (const std::optional<DType> element = evident(flow_.outputs(graph)[index]).element)
    return make<graph::Type>(element);
  throw Error(fmt::format(
      "output {} of the body of a SequenceMap needs an element type, so end it with a Cast or use in_place_of", index));
}

}  // namespace congru::formats::onnx
