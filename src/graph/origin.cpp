#include <congru/core/text.hpp>
#include <congru/graph/graph.hpp>

#include "graph/kept_types.hpp"
#include "graph/operation.hpp"

namespace congru::graph {
namespace {

const Label* label_of(const Term& value) {
  const Origin* origin = origin_of(value);
  return origin && output_index(value) < origin->outputs.size() ? &origin->outputs[output_index(value)] : nullptr;
}

}  // namespace

std::string Origin::congru_text() const { return quote(outputs.empty() ? name : outputs[0].name); }

const Origin* origin_of(const Node& node) {
  if (const auto* op = as<Op>(node)) return op->origin.get();
  if (const auto* result = as<Result>(node)) return result->op->origin.get();
  if (const auto* constant = as<Constant>(node)) return constant->origin.get();
  if (const auto* input = as<Input>(node)) return input->origin.get();
  if (const auto* graph = as<Graph>(node)) return graph->origin.get();
  return as<Program>(node) ? as<Program>(node)->origin.get() : nullptr;
}

String name_of(const Term& value) {
  if (const auto* unbound = as<Unbound>(value)) return unbound->name;
  const Label* label = label_of(value);
  return label ? label->name : String();
}

Ref<Type> value_type(const Term& value) {
  if (const auto* input = as<Input>(value)) return Type::parse(input->type);
  if (const auto* constant = as<Constant>(value)) {
    const std::optional<TensorType> type = tensor_type(constant->value);
    return type ? Type::of(*type) : nullptr;
  }
  const Label* label = label_of(value);
  return label ? label->type : nullptr;
}

Ref<Origin> origin_in_place_of(const Term& old, const Term& replacement) {
  const Label* label = label_of(old);
  const auto* op = as<Op>(replacement);
  const auto* constant = as<Constant>(replacement);
  const auto* result = as<Result>(replacement);
  if (!label || !(constant || result || (op && op->outputs.size() == 1))) return nullptr;

  const Origin& place = *origin_of(old);
  const Origin* own = origin_of(replacement);
  // A constant in place of a constant is stored as that was. An operation keeps how its own attributes were written.
  const Ref<Origin> base = constant && as<Constant>(old) ? ref_to(place) : own ? ref_to(*own) : nullptr;
  return cast<Origin>(make_node(node_type<Origin>(), base.get(), [&](Node& node) {
    auto& copy = static_cast<Origin&>(node);
    if (result) {
      while (copy.outputs.size() < result->op->outputs.size()) copy.outputs.push_back({});
      copy.outputs.set(result->index, *label);
    } else {
      copy.outputs = place.outputs.size() == 1 ? place.outputs : Array<Label>{*label};
    }
    if (constant) copy.outputs = with_type(copy.outputs, value_type(*constant));
    copy.graph = place.graph;
    copy.position = place.position;
    copy.vouches_for_types = place.vouches_for_types;
    if (!copy.name.empty() || as<Result>(old)) return;
    copy.name = place.name;
    copy.doc_string = place.doc_string;
    copy.metadata = place.metadata;
  }));
}

Ref<Term> in_place_of(const Term& old, const Ref<Term>& replacement) {
  const Ref<Origin> origin = replacement && !replacement.as<Result>() ? origin_in_place_of(old, *replacement) : nullptr;
  if (!origin) return replacement;
  if (const auto* constant = replacement.as<Constant>())
    return modified(*constant, [&](Constant& copy) { copy.origin = origin; });
  return modified(*replacement.as<Op>(), [&](Op& copy) { copy.origin = origin; });
}

}  // namespace congru::graph

CONGRU_COMPILE_NODE(congru::graph::Origin)
