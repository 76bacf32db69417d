#include "graph/body_inputs.hpp"

#include <algorithm>
#include <congru/structure/rewrite.hpp>

#include "graph/kept_types.hpp"
#include "graph/operation.hpp"

namespace congru::graph {
namespace {

/// The type of one slice of a Scan's operand, which is the `scanned`th that is no state.
Ref<Type> slice_type(const Op& scan, std::size_t scanned, const Type& whole) {
  if (!whole.shape) return ref_to(whole);
  const Value given = scan.attributes.get("scan_input_axes").value_or(nullptr);
  const auto axes = given.get<Array<std::int64_t>>().value_or(Array<std::int64_t>());
  const std::int64_t axis = scanned < axes.size() ? axes[scanned] : 0;
  const std::int64_t rank = std::ssize(*whole.shape);
  Array<Dimension> shape;
  for (std::int64_t i = 0; i < rank; ++i) {
    if (i != axis && i != axis + rank) shape.push_back((*whole.shape)[static_cast<std::size_t>(i)]);
  }
  return modified(whole, [&](Type& slice) { slice.shape = shape; });
}

/// The type that an operand gives to the body's input at its position, or null if that is not known.
Ref<Type> type_given(const Op& op, std::size_t position) {
  constexpr std::size_t first_state_of_loop = 2;
  Ref<Type> type = op.inputs[position] ? value_type(*op.inputs[position]) : nullptr;
  if (!type) return nullptr;
  if (op.is("Loop")) return position < first_state_of_loop ? nullptr : type;
  if (op.is("SequenceMap")) return type->is == Type::Is::sequence ? type->inner : type;
  const std::size_t scanned = op.attributes.get("num_scan_inputs").value_or(nullptr).get<std::size_t>().value_or(0);
  const std::size_t states = op.inputs.size() - std::min(scanned, op.inputs.size());
  return position < states ? type : slice_type(op, position - states, *type);
}

Ref<Type> fitted_type(const Type& declared, const Type& given) {
  return modified(declared, [&](Type& type) {
    if (type.element && given.element) type.element = given.element;
    if (!type.shape || !given.shape) return;
    if (type.shape->size() != given.shape->size()) type.shape = Array<Dimension>(given.shape->size(), Dimension());
    for (std::size_t axis = 0; axis < given.shape->size(); ++axis) {
      const Dimension& size = (*type.shape)[axis];
      if (std::holds_alternative<std::int64_t>(size) && size != (*given.shape)[axis]) type.shape->set(axis, {});
    }
  });
}

}  // namespace

void fit_body_inputs(Op& op, const Op& old) {
  if (op.attributes.empty() || !(op.is("Loop") || op.is("Scan") || op.is("SequenceMap"))) return;
  const Value attribute = op.attributes.get("body").value_or(nullptr);
  const auto* body = node_in<Graph>(attribute);
  // The Scan of opset 8 has one more operand, and a batch axis.
  if (!body || body->inputs.size() != op.inputs.size() || op.inputs.size() != old.inputs.size()) return;
  Map<Ref<Input>, Ref<Input>> retyped;
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (keeps_readers_types(op.inputs[i], old.inputs[i])) continue;
    const Ref<Input>& input = body->inputs[i];
    const Ref<Type> declared = value_type(*input);
    const Ref<Type> given = type_given(op, i);
    if (!declared || !given || declared->is != given->is) continue;
    if (const String text = fitted_type(*declared, *given)->congru_text(); text != input->type)
      retyped.set(input, make<Input>(text, input->origin));
  }
  if (retyped.empty()) return;
  const auto replace = [&](const Input& input) { return retyped.get(ref_to(input)).value_or(nullptr); };
  op.attributes.set("body", rewrite(ref_to(*body), replace));
}

}  // namespace congru::graph
