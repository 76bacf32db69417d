// Carried fields, such as a source location, pass from a replaced node to the new nodes of its replacement.
#pragma once

#include <congru/core/fields.hpp>
#include <congru/core/stack.hpp>

namespace congru::detail {

using NewNodes = Stack<const Node*>;

/// The nodes that only the caller's one handle, and other such nodes, hold. Parents come before their children.
NewNodes new_nodes_of(const Node& replacement);

/// Whether a field of the node's type has its default in that node.
bool has_default(const Node& node, const Field& field);
/// Whether one of the node's carried fields has another value than its default.
bool carries_something(const Node& node);

void carry_fields(const Node& replaced, const Node& replacement);
void renew_nodes(const FieldType& type, void* value, const Node& replaced);

/// Gives the new nodes of a replacement the carried values of the replaced node, which may be a draft, in the fields
/// where they have their defaults. A node is new if only this handle and other new nodes hold it, so the caller must
/// not have copied the handle yet. The replacement may be null. O(the new nodes and their children).
inline void carry(const Node& replaced, const Ref<>& replacement) {
  if (type_of(replaced).fields.has_carried && replacement) carry_fields(replaced, *replacement);
}

/// Copies the nodes with carried fields in a rule's literal, so that `carry` takes them for new ones.
inline void renew(const FieldType& type, void* value, const Node& replaced) {
  if (type_of(replaced).fields.has_carried && type.holds_nodes) renew_nodes(type, value, replaced);
}

}  // namespace congru::detail
