// Where the distinct nodes of a term stand, which is all that is needed to number them for a fingerprint.
#pragma once

#include <congru/containers/map.hpp>
#include <congru/core/ref.hpp>
#include <vector>

namespace congru::detail {

/// A part of the term that holds a distinct node, or is one. In a list of them, children come before their parents,
/// and the root is last.
struct Appearance {
  std::uint64_t label = 0;  ///< From its encoding without numbers, so the same on every run.
  std::vector<std::uint32_t> children;
  const Node* distinct = nullptr;
  bool is_tie = false;  ///< Its children are commutative operands that differ only in which distinct nodes they hold.
};

/// Puts the children of each tie in an order that does not depend on the one they had.
void order_ties_by_use(std::vector<Appearance>& appearances);

/// The distinct nodes, numbered from one as a depth-first walk meets them.
Map<const Node*, std::uint64_t> number_distinct(const std::vector<Appearance>& appearances);

}  // namespace congru::detail
