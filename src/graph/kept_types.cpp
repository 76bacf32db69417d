#include "graph/kept_types.hpp"

#include <algorithm>
#include <congru/structure/equal.hpp>

#include "graph/operation.hpp"

namespace congru::graph {
namespace {

/// Whether a value of that type could be the shape, the axes or the scales of a reader.
bool may_decide_shape(const Type& type) {
  constexpr std::size_t highest_rank = 16;
  if (type.shape && type.shape->size() >= 2) return false;
  const std::optional<TensorType> fixed = type.fixed();
  return !fixed || kind_of(fixed->dtype) != DTypeKind::floating || fixed->element_count() <= highest_rank;
}

/// Whether an operation has dropped its types although it looks the same, as the call of a changed function does.
bool has_forgotten_types(const Origin* now, const Origin* old) {
  return now && old && now->position != 0 && old->vouches_for_types && !now->vouches_for_types;
}

/// Whether `now` is `old`, computes the same, or is what an edit has made of it without changing its types.
bool succeeds(const Ref<Term>& now, const Ref<Term>& old) {
  if (now == old || now.as<Input>()) return now == old;
  if (now.as<Constant>()) return structural_equal(now, old);
  const Origin* origin = origin_of(*now);
  if (origin && origin == origin_of(*old)) return origin->vouches_for_types && output_index(*now) == output_index(*old);
  const Op* op = operation_of(now);
  if (!op || !operation_of(old) || has_forgotten_types(origin, origin_of(*old))) return false;
  // Comparing the terms in full at each reader would take quadratic time.
  return is_same_operator(*op->op, *operation_of(old)->op) && structural_hash(now) == structural_hash(old);
}

/// What an Identity passes on, through a few of them.
Ref<Term> without_copies(Ref<Term> value) {
  constexpr int most_passed = 8;
  for (int passed = 0; passed < most_passed; ++passed) {
    const auto* op = value.as<Op>();
    if (!op || !op->is("Identity") || op->inputs.size() != 1 || !op->inputs[0]) break;
    value = op->inputs[0];
  }
  return value;
}

bool is_same_attribute(const Value& now, const Value& old) {
  const auto* body = node_in<Graph>(now);
  const auto* old_body = node_in<Graph>(old);
  if (now == old || !body || !old_body) return now == old || structural_equal(now, old);
  return still_vouches(body->origin.get(), old_body->origin.get());
}

bool has_same_attributes(const Op& now, const Op& old) {
  const auto is_kept = [&](const auto& entry) {
    const Value* before = old.attributes.lookup(entry.first);
    return before && is_same_attribute(entry.second, *before);
  };
  return now.attributes.same_storage(old.attributes) ||
         (now.attributes.size() == old.attributes.size() && std::ranges::all_of(now.attributes, is_kept));
}

}  // namespace

bool still_vouches(const Origin* now, const Origin* old) {
  return now && old && now->vouches_for_types && (now == old || structural_equal(ref_to(*now), ref_to(*old)));
}

bool keeps_readers_types(const Ref<Term>& now, const Ref<Term>& old) {
  if (!now || !old || now == old) return now == old;
  if (succeeds(now, old) || succeeds(without_copies(now), without_copies(old))) return true;
  const Ref<Type> type = value_type(*now);
  return type && !may_decide_shape(*type) && structural_equal(type, value_type(*old));
}

bool keeps_types(const Op& now, const Op& old) {
  return (now.op == old.op || is_same_operator(*now.op, *old.op)) && now.outputs == old.outputs &&
         has_same_attributes(now, old) && keeps_readers_types(now.left, old.left) &&
         keeps_readers_types(now.right, old.right) && std::ranges::equal(now.inputs, old.inputs, keeps_readers_types);
}

std::optional<DType> element_type_of(const Term& value) {
  constexpr int most_passed = 1000;  // So that a rule which fires all along a chain takes linear time.
  const Term* term = &value;
  for (int passed = 0; term && passed < most_passed; ++passed) {
    if (const Ref<Type> type = value_type(*term); type && type->is == Type::Is::tensor && type->element)
      return type->element;
    const Op* op = operation_of(ref_to(*term));
    const Schema* schema = op ? schema_of(*op->op) : nullptr;
    if (!schema) break;
    if (op->is("Cast")) {
      const auto code = op->attributes.get("to").value_or(nullptr).get<std::size_t>().value_or(0);
      return code - 1 < std::size(element_types) ? std::optional(element_types[code - 1]) : std::nullopt;
    }
    const PortType port = output_index(*term) == 0
                              ? first_output_type(op->op->dialect->name, op->op->name, op->op->version)
                              : schema->typed_like;
    if (const auto* fixed = std::get_if<DType>(&port)) return *fixed;
    const std::size_t like = std::holds_alternative<std::size_t>(port) ? std::get<std::size_t>(port) : Schema::many;
    const Array<Ref<Term>> operands = op->operands();
    // Of two operands that commute, a constant ends the search at once.
    const bool takes_right = op->right.as<Constant>() && like == 0;
    term = takes_right ? op->right.get() : like < operands.size() ? operands[like].get() : nullptr;
  }
  return std::nullopt;
}

Ref<Origin> without_types(const Origin& origin) {
  return modified(origin, [](Origin& copy) {
    copy.vouches_for_types = false;
    copy.outputs = with_type(copy.outputs, nullptr);
  });
}

Array<Label> with_type(const Array<Label>& labels, const Ref<Type>& type) {
  return transform(labels, [&](Label label) {
    if (label.type) label.type = type;
    return label;
  });
}

}  // namespace congru::graph
