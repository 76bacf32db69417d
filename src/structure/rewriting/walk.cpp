#include <congru/containers/set.hpp>
#include <congru/structure/walk.hpp>

#include "structure/scopes/scoped_fold.hpp"

namespace congru {
namespace detail {
namespace {

template <bool after_children>
class Walker {
 public:
  Walker(TypeMask wanted, FunctionRef<Walk(const Node&)> callback) : wanted_(wanted), callback_(callback) {}

  bool run(AnyView root) {
    const bool is_one = root.type->kind == Kind::ref;
    each_child(*root.type, root.data, [&](Child child) { start(*child.node, !is_one && child.may_recur()); });
    for (Task task{}; !is_stopped_ && agenda_.next(task);)
      task.is_leaving ? void(call_back(*task.node)) : visit(*task.node, task.may_recur);
    return !is_stopped_;
  }

 private:
  struct Task {
    const Node* node;
    bool may_recur;
    bool is_leaving;
  };

  [[gnu::always_inline]] void start(const Node& node, bool may_recur) {
    if (!may_hold(node, wanted_)) return;
    agenda_.may_call() ? visit(node, may_recur) : agenda_.defer({&node, may_recur, false});
  }

  void visit(const Node& node, bool may_recur) {
    if (is_stopped_ || (may_recur && !seen_.insert(node)) || (!after_children && !call_back(node))) return;
    if (type_of(node).fields.holds_nodes) {
      const typename Agenda<Task>::Call call(agenda_);
      each_held(node, skip_plain_data, [&](Child child, Position /*position*/) __attribute__((always_inline)) {
        start(*child.node, child.may_recur());
      });
    }
    if (after_children && !is_stopped_)
      agenda_.is_behind() ? agenda_.defer({&node, false, true}) : void(call_back(node));
  }

  /// Returns whether to go on to its children.
  bool call_back(const Node& node) {
    const Walk action = (type_of(node).bit & wanted_) == 0 ? Walk::proceed : callback_(node);
    if (action == Walk::stop) is_stopped_ = true;
    return action == Walk::proceed;
  }

  TypeMask wanted_;
  FunctionRef<Walk(const Node&)> callback_;
  bool is_stopped_ = false;
  Agenda<Task> agenda_;
  SeenNodes seen_;
};

struct FreeVariableFinder {
  using Result = std::monostate;
  static constexpr bool visits_ignored = false;
  static constexpr bool skips_plain_data = true;

  std::optional<Result> shortcut(const Node& node, const Scopes& scopes) {
    const bool is_known = is_variable(node) && (scopes.binding(node) != 0 || seen.contains(&node));
    return is_known || summary_of(node).newest_variable == 0 ? std::optional(Result()) : std::nullopt;
  }
  Result combine(const Node& node, std::span<Result> /*children*/) {
    if (is_variable(node) && seen.insert(&node)) found.push_back(ref_to(node));
    return {};
  }
  static Bound<Result> declare(const Declaration& /*declaration*/, std::span<Result> /*children*/,
                               const Scopes& /*scopes*/) {
    return {{}, 1};
  }

  Seen<const Node*> seen;
  Array<Ref<>> found;
};

}  // namespace

bool walk_before(AnyView root, TypeMask wanted, FunctionRef<Walk(const Node&)> visit) {
  return Walker<false>(wanted, visit).run(root);
}

bool walk_after(AnyView root, TypeMask wanted, FunctionRef<Walk(const Node&)> visit) {
  return Walker<true>(wanted, visit).run(root);
}

Array<Ref<>> introduced_variables(AnyView parameters, const Array<Ref<>>& outer) {
  Set<Ref<>> variables(free_variables(parameters));
  for (const Ref<>& variable : outer) variables.erase(variable);
  each_child(*parameters.type, parameters.data, [&](Child child) { variables.erase(ref_to(*child.node)); });
  return Array<Ref<>>(variables);
}

}  // namespace detail

Array<Ref<>> children(const Node& node) {
  detail::Stack<const Node*> found;
  detail::each_child(node, [&](detail::Child child) { found.push(child.node); });
  Array<Ref<>> result;
  result.reserve(found.size());
  for (const Node* child : found) result.push_back(ref_to(*child));
  return result;
}

Array<Ref<>> free_variables(AnyView root) {
  detail::FreeVariableFinder finder;
  detail::fold_in_scopes(finder, root);
  return std::move(finder.found);
}

}  // namespace congru
