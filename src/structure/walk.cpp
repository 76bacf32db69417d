#include <congru/containers/set.hpp>
#include <congru/structure/walk.hpp>

#include "structure/scoped_fold.hpp"

namespace congru {
namespace detail {
namespace {

template <bool after_children>
bool walk(AnyView root, FunctionRef<Walk(const Node&)> visit) {
  enum class State : std::uint8_t { once, may_recur, children_done };
  struct Task {
    const Node* node;
    State state;
  };
  std::vector<Task> tasks;
  Set<const Node*> seen;
  const auto schedule = [&](const FieldType& type, const void* value) {
    const auto first = std::ssize(tasks);
    each_child(type, value,
               [&](Child child) { tasks.push_back({child.node, child.may_recur() ? State::may_recur : State::once}); });
    std::reverse(tasks.begin() + first, tasks.end());
  };

  schedule(*root.type, root.data);
  while (!tasks.empty()) {
    const auto [node, state] = tasks.back();
    tasks.pop_back();
    if (state == State::may_recur && !seen.insert(node)) continue;
    const NodeType& type = type_of(*node);
    const bool is_due = type.identity != Identity::box && (!after_children || state == State::children_done);
    const Walk action = is_due ? visit(*node) : Walk::proceed;
    if (action == Walk::stop) return false;
    if (action == Walk::skip_children || state == State::children_done) continue;
    if (after_children) tasks.push_back({node, State::children_done});
    schedule(type.fields, node);
  }
  return true;
}

struct FreeVariableFinder {
  using Result = std::monostate;
  static constexpr bool visits_ignored = false;

  std::optional<Result> shortcut(const Node& node, const Scopes& scopes) {
    const bool is_known = is_variable(node) && (scopes.binding(node) != 0 || found.contains(ref_to(node)));
    return is_known || summary_of(node).newest_variable == 0 ? std::optional(Result()) : std::nullopt;
  }
  Result combine(const Node& node, std::span<Result> /*children*/) {
    if (is_variable(node)) found.insert(ref_to(node));
    return {};
  }
  static Bound<Result> declare(const Declaration& /*declaration*/, std::span<Result> /*children*/,
                               const Scopes& /*scopes*/) {
    return {{}, 1};
  }

  Set<Ref<>> found;
};

}  // namespace

bool walk_before(AnyView root, FunctionRef<Walk(const Node&)> visit) { return walk<false>(root, visit); }

bool walk_after(AnyView root, FunctionRef<Walk(const Node&)> visit) { return walk<true>(root, visit); }

void push_children(const Node& node, std::vector<const Node*>& stack) {
  const auto first = std::ssize(stack);
  each_child(node, [&](Child child) { stack.push_back(child.node); });
  std::reverse(stack.begin() + first, stack.end());
}

Array<Ref<>> introduced_variables(AnyView parameters, const Array<Ref<>>& outer) {
  Set<Ref<>> variables(free_variables(parameters));
  for (const Ref<>& variable : outer) variables.erase(variable);
  each_child(*parameters.type, parameters.data, [&](Child child) { variables.erase(ref_to(*child.node)); });
  return Array<Ref<>>(variables);
}

}  // namespace detail

Array<Ref<>> children(const Node& node) {
  Array<Ref<>> result;
  detail::each_child(node, [&](detail::Child child) { result.push_back(ref_to(*child.node)); });
  return result;
}

Array<Ref<>> free_variables(AnyView root) {
  detail::FreeVariableFinder finder;
  detail::fold_in_scopes(finder, root);
  return Array<Ref<>>(finder.found);
}

}  // namespace congru
