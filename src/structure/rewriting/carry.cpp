// A new node is changed in place. That is safe because nothing else holds it yet, and no hash covers a carried field.
#include "structure/rewriting/carry.hpp"

#include <algorithm>
#include <congru/reflect/fold.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/pin.hpp>

namespace congru::detail {
namespace {

bool is_interned(const Node& node) { return __atomic_load_n(&header(node).context, __ATOMIC_RELAXED) != 0; }

/// Whether each type can hold every value of the other.
bool has_same_layout(const FieldType& a, const FieldType& b) {
  const auto same_part = [](const Field& x, const Field& y) {
    return x.name == y.name && has_same_layout(x.type, y.type);
  };
  return a.kind == b.kind && a.size == b.size && a.accepts == b.accepts && a.target == b.target &&
         a.enumerators == b.enumerators && std::ranges::equal(a.parts, b.parts, same_part);
}

/// A variable could be out of scope, or be captured, at another place.
bool mentions_variable(const FieldType& type, const void* value) {
  return type.holds_nodes && summarize(type, value).newest_variable != 0;
}

void offer(const Field& source, const void* value, const Node& node) {
  for (const Field& field : type_of(node).fields.parts) {
    if (field.is_carried && field.name == source.name && has_same_layout(field.type, source.type) &&
        has_default(node, field))
      assign(field.type, const_cast<void*>(at(&node, field)), {source.type, value}, Enums::by_number);
  }
}

/// A summary says what the nodes in ignored fields hold too, so it must follow a carried value that has nodes.
void update_summaries(const NewNodes& nodes) {
  for (std::size_t i = nodes.size(); i-- != 0;) {
    auto& summary = const_cast<Summary&>(summary_of(*nodes[i]));
    each_child(*nodes[i], [&](Child child) {
      summary.has_distinct |= summary_of(*child.node).has_distinct;
      summary.has_wildcard |= summary_of(*child.node).has_wildcard;
      summary.has_payload |= summary_of(*child.node).has_payload;
      summary.types |= summary_of(*child.node).types;
    });
  }
}

}  // namespace

NewNodes new_nodes_of(const Node& replacement) {
  NewNodes found;
  Memo<const Node*, std::size_t> handles_seen;
  const auto count_handle = [&](Child child) {
    // A list that is shared with an old node holds its elements once for both.
    if (child.in_shared_storage || is_interned(*child.node)) return;
    if (!child.may_recur() || ++handles_seen[child.node] == holders_but_pins(*child.node)) found.push(child.node);
  };
  release_dead_pins();
  count_handle({&replacement, false});
  for (std::size_t i = 0; i < found.size(); ++i) each_child(*found[i], count_handle);
  return found;
}

bool has_default(const Node& node, const Field& field) {
  const void* value = at(&node, field);
  const void* default_value = at(type_of(node).fields.defaults.get(), field);
  if (is_leaf(field.type.kind)) return same_leaf(field.type, value, default_value);
  return structural_equal({field.type, value}, {field.type, default_value}, {});
}

bool carries_something(const Node& node) {
  return std::ranges::any_of(type_of(node).fields.parts,
                             [&](const Field& field) { return field.is_carried && !has_default(node, field); });
}

void carry_fields(const Node& replaced, const Node& replacement) {
  const NewNodes nodes = new_nodes_of(replacement);
  if (nodes.empty()) return;
  for (const Field& field : type_of(replaced).fields.parts) {
    const void* value = at(&replaced, field);
    if (!field.is_carried || has_default(replaced, field) || mentions_variable(field.type, value)) continue;
    for (const Node* node : nodes) offer(field, value, *node);
    if (field.type.holds_nodes) update_summaries(nodes);
  }
}

void renew_nodes(const FieldType& type, void* value, const Node& replaced) {
  if (!carries_something(replaced)) return;
  const auto keep = [&](const Node& node) -> std::optional<Ref<>> {
    if (has_identity(type_of(node)) || is_interned(node)) return Ref<>();
    // A rule that matches its own literal stops once it gives back the very node that it matched.
    if (summary_of(replaced).is_sealed && congru::structural_equal(ref_to(node), ref_to(replaced)))
      return ref_to(replaced);
    return std::nullopt;
  };
  const auto copy = [](const Node& node, std::span<Ref<>> children) {
    Ref<> rebuilt = rebuilt_with(node, children);
    const NodeType& node_type = type_of(node);
    if (rebuilt || !node_type.fields.has_carried) return rebuilt;
    return seal(node_type, node_type.hooks.create(node_type, &node));
  };
  replace_children(type, value, folder<Ref<>>(keep, copy).run({type, value}));
}

}  // namespace congru::detail
