#include "passes/scope_guard.hpp"

#include <congru/reflect/steps.hpp>

namespace congru::detail {

VariableSets::Id ScopeGuard::free_in(const Node& node) {
  if (!sets_.knows(node)) {
    held_.push_back(ref_to(node));
    each_child(node, [&](Child /*child*/) { ++children_; });
  }
  return sets_.of(node);
}

void ScopeGuard::each_of(VariableSets::Id set, FunctionRef<void(const Node&)> f) const {
  const auto report = [&](const Node& variable) {
    f(variable);
    return false;
  };
  (void)sets_.any_of(set, report);
}

void ScopeGuard::each_mentioned(const Node& node, FunctionRef<void(const Node&)> f) { each_of(free_in(node), f); }

void ScopeGuard::each_gained(const Node& node, const Node& replacement, FunctionRef<void(const Node&)> f) {
  const VariableSets::Id used = free_in(replacement);
  each_of(sets_.subtract(used, free_in(node)), f);
}

bool ScopeGuard::escapes(const Node& node, const Node& replacement) {
  if (summary_of(node).height == 0 || !summary_of(replacement).has_variable) return false;
  const VariableSets::Id used = free_in(replacement);
  const VariableSets::Id freed = sets_.subtract(used, free_in(node));
  return freed != VariableSets::empty && sets_.subtract(freed, sets_.bound_in(node)) != freed;
}

bool ScopeGuard::leaves_its_binder(const Captured& match, const Node& replacement) {
  if (match.bound.size() != 1) return false;
  bool is_inner_part = false;
  for (const Capture& capture : match.captures) {
    if (capture.type || capture.data != &replacement) continue;
    if (capture.binding == 0) return false;
    is_inner_part = true;
  }
  return is_inner_part && mentions(replacement, *match.bound[0]);
}

bool ScopeGuard::is_ambiguous(const Captured& match, const Node& node, const Node& replacement) {
  Seen<const Node*> bound;
  const bool may_rebind = summary_of(replacement).height != 0;
  return std::ranges::any_of(match.bound, [&](const Node* variable) {
    return (!bound.insert(variable) && may_rebind) || mentions(node, *variable);
  });
}

}  // namespace congru::detail
