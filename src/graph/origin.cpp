// Origins, and when the types in them go stale.
//
// There is no shape inference here, so a rebuilt operation keeps its file's types only if that is plainly right: it has
// its operator and attributes, and each operand either vouches for its own types, or was replaced by a value of the
// same known type that is too large to be a shape. Otherwise it drops them and stops vouching, and so do its readers.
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

bool keeps_readers_types(const Ref<Term>& now, const Ref<Term>& old) {
  if (now == old || !now || !old) return now == old;
  const Origin* origin = now.as<Input>() ? nullptr : origin_of(*now);
  if (origin && origin == origin_of(*old) && origin->vouches_for_types && index_of(*now) == index_of(*old)) return true;
  const Ref<Type> type = value_type(*now);
  return type && !may_decide_shape(*type) && structural_equal(type, value_type(*old));
}

bool is_same_attribute(const Value& now, const Value& old) {
  if (now == old) return true;
  const Ref<Graph> body = now.get<Ref<Graph>>().value_or(nullptr);
  const Ref<Graph> old_body = old.get<Ref<Graph>>().value_or(nullptr);
  return body && old_body && body->origin && body->origin == old_body->origin && body->origin->vouches_for_types;
}

bool has_same_attributes(const Op& now, const Op& old) {
  const auto is_kept = [&](const auto& entry) {
    const Value* before = old.attributes.lookup(entry.first);
    return before && is_same_attribute(entry.second, *before);
  };
  return now.attributes.same_storage(old.attributes) ||
         (now.attributes.size() == old.attributes.size() && std::ranges::all_of(now.attributes, is_kept));
}

/// Whether an edit kept an origin that vouches for types. One that the edit gave is the editor's word.
bool is_in_question(const Ref<Origin>& now, const Ref<Origin>& old) {
  return now && now == old && now->vouches_for_types;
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
  if (value == old.value || !is_in_question(origin, old.origin)) return;
  origin = modified(*origin, [&](Origin& copy) { copy.outputs = with_type(copy.outputs, value_type(*this)); });
}

void Op::rebuilt_from(const Op& old) {
  // A file holds 32-bit floats, so a wider one would make the model differ from its own file.
  for (const auto& [name, value] : attributes.same_storage(old.attributes) ? Map<String, Value>() : attributes) {
    if (value.is<double>() || value.is<Array<double>>())
      attributes.set(name, canonical_attribute(value, AttributeType::undefined).first);
  }
  if (is_in_question(origin, old.origin) &&
      !(op == old.op && outputs == old.outputs && has_same_attributes(*this, old) &&
        keeps_readers_types(left, old.left) && keeps_readers_types(right, old.right) &&
        std::ranges::equal(inputs, old.inputs, keeps_readers_types))) {
    origin = modified(*origin, [](Origin& copy) {
      copy.vouches_for_types = false;
      copy.outputs = with_type(copy.outputs, nullptr);
    });
  }
}

void Graph::rebuilt_from(const Graph& old) {
  if (is_in_question(origin, old.origin) && !std::ranges::equal(outputs, old.outputs, keeps_readers_types))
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
