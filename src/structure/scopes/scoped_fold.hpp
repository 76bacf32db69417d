#pragma once

#include <congru/reflect/detail/agenda.hpp>
#include <congru/reflect/steps.hpp>
#include <optional>

#include "structure/scopes/scopes.hpp"

namespace congru::detail {

/// A variable at its definition.
struct Declaration {
  const Node& variable;
  const Node* owner;  ///< The node whose scope it is bound in. Null outside any node.
  std::size_t index;  ///< How many of the owner's variables are in scope already.
};

template <class Result>
struct Bound {
  Result result;
  std::uint64_t binding;
};

/// As `fold`, for results that depend on how variables are bound. A shared node is visited once for each
/// binding of its free variables, or at each place if it defines one for a scope around it. The policy has:
///
/// - `Result`, and `visits_ignored`;
/// - `shortcut(node, scopes)` and `combine(node, results)`, as for `fold`;
/// - `declare(declaration, results, scopes)`, in place of both for a variable at its definition.
template <class Policy>
class ScopedFold {
 public:
  using Result = typename Policy::Result;

  /// If results need not be shared, the first few nodes may go `unremembered`, so that a small term needs no tables.
  ScopedFold(Policy& policy, Scopes& scopes, std::size_t unremembered = 0)
      : policy_(policy), scopes_(scopes), unremembered_(unremembered) {}

  /// The results for `variables`, which are bound around the value, and then for the nodes in the value.
  /// They last until the next run, which reuses what is known of shared nodes.
  std::span<Result> run(AnyView root, std::span<const Ref<>> variables = {}) {
    results_.cut_to(0);
    const std::size_t depth = scopes_.depth();
    scope_ = {nullptr, 0, depth};
    for (const Ref<>& variable : variables) start(Op::declare, variable.get());
    each_step(root, [&](const Step& step) { take(step, nullptr); });
    for (Task task{}; agenda_.next(task);) perform(task);
    scopes_.restore(depth);
    return results_.from(0);
  }

 private:
  enum class Op : std::uint8_t { visit, finish, define, declare, bind, open_scope, close_scope };
  struct Task {
    Op op;
    bool remember;
    const Node* node;
    std::uint64_t view = 0;
    std::size_t first_result = 0;
  };
  /// The outermost stands for no scope, and has the listed variables.
  struct Scope {
    const Node* owner;
    std::size_t variables;
    std::size_t depth;
  };

  [[gnu::always_inline]] void start(Op op, const Node* node, bool remember = false) {
    agenda_.may_call() ? perform({op, remember, node}) : agenda_.defer({op, remember, node});
  }

  [[gnu::always_inline]] void take(const Step& step, const Node* owner) {
    const Node* node = step.child.node;
    if (step.is == Step::Is::child) return start(Op::visit, node, step.child.may_recur());
    if (step.is == Step::Is::definition) return start(Op::define, node, step.child.may_recur());
    if (step.is == Step::Is::open_scope) return start(Op::open_scope, owner);
    if (step.is == Step::Is::close_scope) return start(Op::close_scope, owner);
    if (step.is != Step::Is::ignored_child || !Policy::visits_ignored) return;
    // What does not count must not bind anything that does.
    if (is_open(*node)) start(Op::open_scope, node);
    start(Op::visit, node, step.child.may_recur());
    if (is_open(*node)) start(Op::close_scope, node);
  }

  [[gnu::always_inline]] void perform(const Task& task) {
    switch (task.op) {
      case Op::visit:
        return visit(*task.node, task.remember);
      case Op::define:
        if (!is_in_scope()) return visit(*task.node, task.remember);
        [[fallthrough]];
      case Op::declare:
        return descend(Op::bind, false, *task.node);
      case Op::open_scope:
        outer_.push(scope_);
        scope_ = {task.node, scope_.owner == task.node ? scope_.variables : 0, scopes_.depth()};
        return;
      case Op::close_scope:
        scopes_.restore(scope_.depth);
        scope_ = outer_.back();
        return outer_.pop();
      case Op::bind:
      case Op::finish:
        return finish(task);
    }
  }

  [[nodiscard]] bool is_in_scope() const { return !outer_.empty(); }

  [[gnu::always_inline]] void visit(const Node& node, bool remember) {
    if (is_open(node) && is_in_scope()) return descend(Op::finish, false, node);
    if (std::optional<Result> result = policy_.shortcut(node, scopes_)) return results_.push(*std::move(result));
    remember = unremembered_ != 0 ? (--unremembered_, false) : remember;
    remember ? visit_shared(node) : descend(Op::finish, false, node);
  }

  void visit_shared(const Node& node) {
    const std::uint64_t view = scopes_.view(node);
    const Result* known = memo_.lookup({&node, view});
    known ? results_.push(*known) : descend(Op::finish, true, node, view);
  }

  /// Visits a node's children, and then does that.
  void descend(Op then, bool remember, const Node& node, std::uint64_t view = 0) {
    const std::size_t first_result = results_.size();
    {
      const typename Agenda<Task>::Call call(agenda_);
      each_step(node, [this, &node](const Step& step) __attribute__((always_inline)) { take(step, &node); });
    }
    if (agenda_.is_behind()) return agenda_.defer({then, remember, &node, view, first_result});
    finish({then, remember, &node, view, first_result});
  }

  [[gnu::always_inline]] void finish(const Task& task) {
    const std::span<Result> children = results_.from(task.first_result);
    Result result = task.op == Op::bind ? bind(*task.node, children) : policy_.combine(*task.node, children);
    if (task.remember) memo_[{task.node, task.view}] = result;
    results_.cut_to(task.first_result);
    results_.push(std::move(result));
  }

  Result bind(const Node& variable, std::span<Result> children) {
    Bound<Result> bound = policy_.declare({variable, scope_.owner, scope_.variables++}, children, scopes_);
    if (bound.binding != scopes_.binding(variable)) scopes_.bind(variable, bound.binding);
    return std::move(bound.result);
  }

  Policy& policy_;
  Scopes& scopes_;
  std::size_t unremembered_;
  Scope scope_{};
  Stack<Scope> outer_;
  Agenda<Task> agenda_;
  Stack<Result> results_;
  Memo<std::pair<const Node*, std::uint64_t>, Result> memo_;
};

/// One run, with nothing bound before it.
template <class Policy>
auto fold_in_scopes(Policy& policy, AnyView root, std::span<const Ref<>> variables = {}) {
  Scopes scopes;
  ScopedFold fold(policy, scopes);
  const auto results = fold.run(root, variables);
  return std::vector(std::make_move_iterator(results.begin()), std::make_move_iterator(results.end()));
}

}  // namespace congru::detail
