// Nodes whose fields may still be set, and that no hook has seen.
#pragma once

#include <congru/core/fields.hpp>

namespace congru::detail {

using Unsealed = std::unique_ptr<Node, decltype(NodeHooks::destroy)>;

/// A copy of `original`, or one with default fields if that is null.
Unsealed start_draft(const NodeType& type, const Node* original);
/// As `changed_copy`.
Unsealed changed_draft(const Node& node, std::span<Ref<>> children, Null null);

/// Seals it without its hooks. It is only for looking at.
inline Ref<> seal_unchecked(Unsealed node) {
  const NodeType& type = type_of(*node);
  return seal(type, node.release());
}

/// Runs its hooks, and seals it. `original` may be null.
inline Ref<> finish_draft(Unsealed node, const Node* original) {
  const NodeType& type = type_of(*node);
  if (original && type.hooks.rebuilt_from) type.hooks.rebuilt_from(*node, *original);
  if (type.hooks.prepare) type.hooks.prepare(*node);
  return seal(type, node.release());
}

}  // namespace congru::detail
