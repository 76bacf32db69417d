#pragma once

#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>

#include "core/fields.hpp"

namespace congru::detail {

/// The variables that occur free in a term, in no particular order. Ignored fields count.
struct FreeSet {
  /// The set of a node, given those of its children, which it moves from. A variable is not added to its own.
  static FreeSet of_parent(const Node& node, std::span<FreeSet> children);

  void insert(const Node* variable);
  void erase(const Node* variable);
  void unite(FreeSet other);

  Set<const Node*> variables;
  std::uint64_t hash = 0;
};

/// Finds free variables, and remembers them for shared nodes.
class FreeVariables {
 public:
  FreeVariables() = default;
  /// Reports only these variables. The sets are then small, and are remembered for every node.
  explicit FreeVariables(Set<const Node*> of_interest) : of_interest_(std::move(of_interest)) {}

  Set<const Node*> of(const Node& node);

 private:
  std::optional<Set<const Node*>> of_interest_;
  Map<const Node*, FreeSet> known_;
};

}  // namespace congru::detail
