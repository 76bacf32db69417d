// What interning sees of a node: every field, with children by identity and map entries in their order.
#pragma once

#include <congru/core/descriptor.hpp>

namespace congru::detail {

struct KeyDigest {
  std::uint64_t hash;
  std::size_t bytes;  ///< The node's memory, apart from its children.
};

KeyDigest digest_key(const NodeType& type, const Node& node);

bool same_key(const NodeType& type, const Node& a, const Node& b);

}  // namespace congru::detail
