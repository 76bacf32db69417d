#include "passes/bound_check.hpp"

#include <fmt/format.h>

#include <congru/containers/set.hpp>
#include <congru/structure/print.hpp>
#include <congru/structure/walk.hpp>

namespace congru::detail {
namespace {

bool changes_scope(const Node& node) { return summary_of(node).binds || is_open(node); }

/// A search that gives up after a few nodes, which also bounds its depth.
class Comparison {
 public:
  explicit Comparison(const Bindings& bindings) : bindings_(bindings) {}

  /// Whether each variable of `now` is plainly used under the binders that it had in `old`.
  bool is_made_from(const Node& now, const Node& old) {
    if (&now == &old) return true;
    if (changes_scope(now) || is_open(old))
      return has_same_binders(now, old) || (!is_open(now) && !is_open(old) && holds(old, now));
    if (summary_of(now).newest_variable == 0 || holds(old, now)) return true;
    if (is_variable(now)) return bindings_.is_bound_in_result(now);
    bool is_made = --budget_ > 0;
    each_child(now, [&](Child child) { is_made = is_made && is_made_from(*child.node, old); });
    return is_made;
  }

 private:
  /// Whether the part stands in the node, outside all its binders. It looks two levels down.
  bool holds(const Node& node, const Node& part, int levels = 2) {
    if (changes_scope(node) || is_variable(node) || levels == 0 || --budget_ <= 0) return false;
    bool is_found = false;
    each_child(node, [&](Child child) { is_found |= child.node == &part; });
    each_child(node, [&](Child child) { is_found = is_found || holds(*child.node, part, levels - 1); });
    return is_found;
  }

  bool has_same_binders(const Node& now, const Node& old) {
    if (&type_of(now) != &type_of(old) || --budget_ <= 0) return false;
    Stack<Step, 8> steps;
    each_step(old, [&](const Step& step) { steps.push(step); });
    std::size_t next = 0;
    bool is_same = true;
    each_step(now, [&](const Step& step) {
      is_same = is_same && next < steps.size() && steps[next].is == step.is;
      const Node* before = is_same ? steps[next++].child.node : nullptr;
      if (before && before != step.child.node)
        is_same = step.is != Step::Is::definition && is_made_from(step.node(), *before);
    });
    return is_same && next == steps.size();
  }

  const Bindings& bindings_;
  int budget_ = 64;
};

}  // namespace

bool BoundCheck::keeps_scopes(const Node& old, const Node& now, const Bindings& bindings) {
  return Comparison(bindings).is_made_from(now, old);
}

void BoundCheck::require_bound(std::span<const Ref<>> before, AnyView after,
                               FunctionRef<const Node*(const Node&)> became) const {
  if (!is_needed_ || bound_.empty()) return;
  const Set<Ref<>> free(free_variables(after));
  Set<Ref<>> unbound;
  for (std::size_t i = 0; !free.empty() && i < bound_.size(); ++i) {
    if (free.contains(ref_to(*bound_[i]))) unbound.insert(ref_to(*bound_[i]));
  }
  for (const Ref<>& variable : unbound.empty() ? Array<Ref<>>() : free_variables(Array<Ref<>>(before))) {
    unbound.erase(variable);
    unbound.erase(Ref<>(became(*variable)));
  }
  if (!unbound.empty())
    throw Error(fmt::format("the pass leaves {} in use, but not bound", to_string(*unbound.begin(), 80)));
}

}  // namespace congru::detail
