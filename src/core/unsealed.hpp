#pragma once

#include <congru/core/descriptor.hpp>

namespace congru::detail {

using Unsealed = std::unique_ptr<Node, decltype(NodeHooks::destroy)>;

/// Runs the hooks of a node whose fields are set, and seals it. `original` may be null.
inline Ref<> finish_node(const NodeType& type, Unsealed node, const Node* original) {
  if (original && type.hooks.rebuilt_from) type.hooks.rebuilt_from(*node, *original);
  if (type.hooks.prepare) type.hooks.prepare(*node);
  return seal(type, node.release());
}

}  // namespace congru::detail
