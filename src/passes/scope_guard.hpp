#pragma once

#include <congru/structure/pattern.hpp>

#include "structure/scopes/variable_sets.hpp"

namespace congru::detail {

/// Keeps variables with their binders, as rules replace nodes.
class ScopeGuard {
 public:
  /// Whether the replacement uses a variable that only the node bound.
  bool escapes(const Node& node, const Node& replacement);
  /// Whether the replacement is a part from under the one binder of the match, and uses its variable. That is an escape
  /// even where the variable hides another, and is known without the cost of renaming.
  bool leaves_its_binder(const Captured& match, const Node& replacement);
  /// Whether a variable that the match went under also means something else in the node, so that a replacement could
  /// mistake one for the other.
  bool is_ambiguous(const Captured& match, const Node& node, const Node& replacement);

  /// Whether the variable is free in the node, or the node defines it for a scope around it.
  bool mentions(const Node& node, const Node& variable) { return sets_.contains(free_in(node), variable); }
  void each_mentioned(const Node& node, FunctionRef<void(const Node&)> f);
  /// Those that the replacement mentions, and the node does not.
  void each_gained(const Node& node, const Node& replacement, FunctionRef<void(const Node&)> f);

  /// It holds every node that it has looked at. This is how many children they have in all.
  [[nodiscard]] std::size_t children_held() const { return children_; }

 private:
  VariableSets::Id free_in(const Node& node);
  void each_of(VariableSets::Id set, FunctionRef<void(const Node&)> f) const;

  VariableSets sets_{VariableSets::Reach::compared};
  std::vector<Ref<>> held_;
  std::size_t children_ = 0;
};

}  // namespace congru::detail
