#include "structure/free_variables.hpp"

#include "structure/fold.hpp"
#include "structure/steps.hpp"

namespace congru::detail {

void FreeSet::insert(const Node* variable) {
  if (variables.insert(variable)) hash += hash_value(variable);
}

void FreeSet::erase(const Node* variable) {
  if (variables.erase(variable)) hash -= hash_value(variable);
}

void FreeSet::unite(FreeSet other) {
  // The smaller goes into the larger, so that a whole tree takes O(n log n).
  if (variables.size() < other.variables.size()) std::swap(*this, other);
  if (variables.same_storage(other.variables)) return;
  for (const Node* variable : other.variables) insert(variable);
}

FreeSet FreeSet::of_parent(const Node& node, std::span<FreeSet> children) {
  FreeSet innermost;
  std::vector<std::pair<const Node*, FreeSet>> outer;  // For each open scope: its variable, and the set around it.
  auto child = children.begin();
  each_step(node, [&](Step step) {
    if (step.kind == Step::Kind::end_scope) {
      innermost.erase(outer.back().first);
      innermost.unite(std::move(outer.back().second));
      return outer.pop_back();
    }
    if (step.kind == Step::Kind::declare) child->erase(step.child.node);
    innermost.unite(std::move(*child++));
    if (step.kind == Step::Kind::declare) outer.emplace_back(step.child.node, std::exchange(innermost, {}));
  });
  return innermost;
}

Set<const Node*> FreeVariables::of(const Node& root) {
  const auto closed = [](const Node& node) {
    return summary_of(node).newest_variable == 0 ? std::optional(FreeSet()) : std::nullopt;
  };
  const auto combine = [&](const Node& node, std::span<FreeSet> children) {
    FreeSet result = FreeSet::of_parent(node, children);
    if (is_variable(node) && (!of_interest_ || of_interest_->contains(&node))) result.insert(&node);
    if (of_interest_) known_.set(&node, result);
    return result;
  };
  return fold(Child{&root, true}, known_, closed, combine).variables;
}

}  // namespace congru::detail
