// Origins, and when the types in them go stale.
//
// There is no shape inference here, so a rebuilt operation keeps its file's types only if that is plainly right: it has
// its operator and attributes, and each operand either vouches for its own types, is the same value as before, or was
// replaced by a value of the same known type that is too large to be a shape. Otherwise it drops them and stops
// vouching, and so do its readers.
#include <algorithm>
#include <congru/core/text.hpp>
#include <congru/graph/graph.hpp>
#include <congru/structure/equal.hpp>

#include "graph/operation.hpp"

namespace congru::graph {
namespace {

std::size_t index_of(const Term& value) { return as<Result>(value) ? as<Result>(value)->index : 0; }

const Label* label_of(const Term& value) {
  const Origin* origin = origin_of(value);
  return origin && index_of(value) < origin->outputs.size() ? &origin->outputs[index_of(value)] : nullptr;
}

/// Whether a value of that type could be the shape, the axes or the scales of a reader.
bool may_decide_shape(const Type& type) {
  constexpr std::size_t highest_rank = 16;
  if (type.shape && type.shape->size() >= 2) return false;
  const std::optional<TensorType> fixed = type.fixed();
  return !fixed || kind_of(fixed->dtype) != DTypeKind::floating || fixed->element_count() <= highest_rank;
}

/// Whether an edit kept an origin that vouches for types, or put an equal one in its place, as interning does. Any
/// other that the edit gave is the editor's word.
bool still_vouches(const Origin* now, const Origin* old) {
  return now && old && now->vouches_for_types && (now == old || structural_equal(ref_to(*now), ref_to(*old)));
}

/// Whether `now` is `old`, or what an edit has made of it without changing its types.
bool succeeds(const Ref<Term>& now, const Ref<Term>& old) {
  if (now == old || now.as<Input>()) return now == old;
  if (now.as<Constant>()) return structural_equal(now, old);
  const Origin* origin = origin_of(*now);
  return still_vouches(origin, origin_of(*old)) && index_of(*now) == index_of(*old) &&
         (origin == origin_of(*old) || structural_hash(now) == structural_hash(old));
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

bool keeps_readers_types(const Ref<Term>& now, const Ref<Term>& old) {
  if (!now || !old) return now == old;
  if (succeeds(now, old) || succeeds(without_copies(now), without_copies(old))) return true;
  const Ref<Type> type = value_type(*now);
  return type && !may_decide_shape(*type) && structural_equal(type, value_type(*old));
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

Array<Label> with_type(const Array<Label>& labels, const Ref<Type>& type) {
  return transform(labels, [&](Label label) {
    if (label.type) label.type = type;
    return label;
  });
}

}  // namespace

std::string Origin::congru_text() const { return quote(outputs.empty() ? name : outputs[0].name); }

void Constant::rebuilt_from(const Constant& old) {
  if (!still_vouches(origin.get(), old.origin.get()) || structural_equal(value, old.value)) return;
  origin = modified(*origin, [&](Origin& copy) { copy.outputs = with_type(copy.outputs, value_type(*this)); });
}

void Op::rebuilt_from(const Op& old) {
  if (!op) return;
  const bool has_same_operator = op == old.op || is_same_operator(*op, *old.op);
  // Nothing says that an unknown operator gives the same result twice.
  if (!has_same_operator && !identity && !is_ever_defined(op->dialect->name, op->name))
    identity = DistinctAttr::create();
  if (still_vouches(origin.get(), old.origin.get()) &&
      !(has_same_operator && outputs == old.outputs && has_same_attributes(*this, old) &&
        keeps_readers_types(left, old.left) && keeps_readers_types(right, old.right) &&
        std::ranges::equal(inputs, old.inputs, keeps_readers_types))) {
    origin = modified(*origin, [](Origin& copy) {
      copy.vouches_for_types = false;
      copy.outputs = with_type(copy.outputs, nullptr);
    });
  }
}

void Graph::rebuilt_from(const Graph& old) {
  if (!still_vouches(origin.get(), old.origin.get())) return;
  if (!std::ranges::equal(outputs, old.outputs, keeps_readers_types))
    origin = modified(*origin, [](Origin& copy) { copy.vouches_for_types = false; });
}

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

Ref<Term> in_place_of(const Term& old, const Ref<Term>& replacement) {
  const Label* label = label_of(old);
  const auto* op = replacement.as<Op>();
  const auto* constant = replacement.as<Constant>();
  if (!label || !(constant || (op && op->outputs.size() == 1))) return replacement;

  const Origin& place = *origin_of(old);
  const Origin* own = origin_of(*replacement);
  // A constant in place of a constant is stored as that was. An operation keeps how its own attributes were written.
  const Ref<Origin> base = constant && as<Constant>(old) ? ref_to(place) : own ? ref_to(*own) : nullptr;
  const Ref<Origin> origin = cast<Origin>(make_node(node_type<Origin>(), base.get(), [&](Node& node) {
    auto& copy = static_cast<Origin&>(node);
    copy.outputs = place.outputs.size() == 1 ? place.outputs : Array<Label>{*label};
    if (constant) copy.outputs = with_type(copy.outputs, value_type(*constant));
    copy.graph = place.graph;
    copy.position = place.position;
    copy.vouches_for_types = place.vouches_for_types;
    if (!copy.name.empty() || as<Result>(old)) return;
    copy.name = place.name;
    copy.doc_string = place.doc_string;
    copy.metadata = place.metadata;
  }));
  if (constant) return modified(*constant, [&](Constant& copy) { copy.origin = origin; });
  return modified(*op, [&](Op& copy) { copy.origin = origin; });
}

}  // namespace congru::graph

CONGRU_COMPILE_NODE(congru::graph::Origin)
