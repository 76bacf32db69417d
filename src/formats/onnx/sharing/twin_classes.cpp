#include "formats/onnx/sharing/twin_classes.hpp"

#include <algorithm>
#include <congru/structure/equal.hpp>

namespace congru::formats::onnx {
namespace {

/// A number that no other definition has.
std::uint64_t unique_number(Index definition) { return combined(definition, 0); }

}  // namespace

TwinClasses::TwinClasses(const RuntimeGraph& graph, const Holds& holds, const std::vector<bool>& fuses_early)
    : graph_(graph), members_(graph.size()), is_new_(graph.size()) {
  Map<std::uint64_t, Index> leaders;
  leaders.reserve(graph.size());
  graph.in_order([&](Index index) {
    const auto* op = graph.likeness(index).as<graph::Op>();
    Member& member = members_[index];
    member = op ? number_operation(index, *op, fuses_early[index]) : number_constant(index, holds.has(index));
    member.leader = leaders.get_or_set(member.class_number, index);
    if (member.runtime_number != runtime_number(member.leader)) is_new_[member.leader] = true;
  });
}

bool TwinClasses::has_new_operations() const {
  for (Index index = 0; index < graph_.size(); ++index) {
    if (is_new_[index] && !graph_.is_constant(index)) return true;
  }
  return false;
}

TwinClasses::Member TwinClasses::number_constant(Index index, bool is_held) const {
  const std::uint64_t value = hash_value(graph_.likeness(index));
  const bool is_tied = graph_.is_tied(index);
  // The runtime ties constants only within one graph.
  const bool is_tied_now = is_tied && graph_.lifted_reason(index) == Reason::none;
  return {.runtime_number = is_tied_now ? combined(value, graph_.definition(index).scope) : unique_number(index),
          .class_number = is_held && !is_tied ? unique_number(index) : value};
}

TwinClasses::Member TwinClasses::number_operation(Index index, const graph::Op& op, bool fuses_early) const {
  const Definition& node = graph_.definition(index);
  const std::uint64_t attributes = op.attributes.empty() ? 0 : structural_hash(op.attributes);
  const std::uint64_t head = combined(node.subject, attributes) + op.outputs.size();
  Member member{.runtime_number = combined(head, node.scope) + node.outputs.size(), .class_number = head};
  const auto uses = node.inputs.of(graph_.source.uses);
  for (const Use& use : uses) {
    member.runtime_number = combined(member.runtime_number, number_of_value(use.value, &Member::runtime_number));
    if (use.value == none) continue;
    const std::uint64_t operand = class_of_operand(index, use.value);
    if (&use == uses.data()) member.first_operand = operand;
    // A sum is blind to the order of operands that commute. The runtime's CSE is not.
    member.class_number = op.left ? member.class_number + operand : combined(member.class_number, operand);
  }
  if (fuses_early || escapes_runtime_cse(index)) member.runtime_number = unique_number(index);
  const Reason reason = graph_.lifted_reason(index);
  if (reason == Reason::quantization || reason == Reason::random) member.class_number = unique_number(index);
  return member;
}

/// That CSE does not compare tensors or graphs in attributes. What it merges of inlined functions is not modelled.
bool TwinClasses::escapes_runtime_cse(Index index) const {
  const auto has_parts = [](const Attribute& attribute) {
    return attribute.tensors.size() != 0 || attribute.graphs.size() != 0;
  };
  const bool is_inlined = graph_.is_call(index) || (graph_.is_in_function(index) && !graph_.is_constant(index));
  return graph_.lifted_reason(index) != Reason::none || is_inlined ||
         std::ranges::any_of(graph_.definition(index).attributes.of(graph_.source.attributes), has_parts);
}

std::uint64_t TwinClasses::class_of_operand(Index reader, Index value) const {
  const Index survivor = surviving_value(value);
  const Index producer = graph_.source.declarations[survivor].definition;
  // A call may pass one value for several inputs of its function, or pass the twin of a small constant of the body. So
  // all of those share a number.
  constexpr std::uint64_t passed_by_call = 1;
  if (graph_.is_in_function(reader) && (producer == none || graph_.is_tied(producer))) return passed_by_call;
  return number_of_value(survivor, &Member::class_number);
}

/// The declaration that a reader would get in place of that one, once the nodes that may vanish are gone.
Index TwinClasses::surviving_value(Index value) const {
  const Index producer = graph_.source.declarations[value].definition;
  if (producer == none || !graph_.facts(producer).may_vanish) return value;
  const Index survivor = graph_.survivor(producer);
  const Definition& node = graph_.definition(survivor);
  if (!graph_.facts(survivor).may_vanish) return node.outputs.first;
  // The whole chain may vanish, so it starts at an input of a graph.
  const Index input = node.inputs.size() == 0 ? none : graph_.source.uses[node.inputs.first].value;
  return input == none ? value : input;
}

std::uint64_t TwinClasses::number_of_value(Index value, std::uint64_t Member::* number) const {
  const Index producer = value == none ? none : graph_.source.declarations[value].definition;
  if (producer == none) return combined(value, 1);
  return combined(members_[producer].*number, value - graph_.definition(producer).outputs.first);
}

}  // namespace congru::formats::onnx
