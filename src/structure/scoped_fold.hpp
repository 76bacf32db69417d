#pragma once

#include <algorithm>
#include <congru/reflect/steps.hpp>

#include "structure/scopes.hpp"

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
      : policy_(policy), scopes_(scopes), unremembered_(unremembered) {
    open_.reserve(4);
    tasks_.reserve(24);
    results_.reserve(24);
  }

  /// The results for `variables`, which are bound around the value, and then for the nodes in the value.
  /// They last until the next run, which reuses what is known of shared nodes.
  std::span<Result> run(AnyView root, std::span<const Ref<>> variables = {}) {
    results_.clear();
    const std::size_t depth = scopes_.depth();
    open_.assign(1, {nullptr, 0, depth});
    for (const Ref<>& variable : variables) tasks_.push_back({Op::declare, false, variable.get()});
    add_steps(root, nullptr, 0);
    std::ranges::reverse(tasks_);
    while (!tasks_.empty()) {
      const Task task = tasks_.back();
      tasks_.pop_back();
      perform(task);
    }
    scopes_.restore(depth);
    return results_;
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
  /// The first stands for no scope, and has the listed variables.
  struct Scope {
    const Node* owner;
    std::size_t variables;
    std::size_t depth;
  };

  /// Does a task if that needs no further ones.
  bool do_at_once(Op op, const Node* node) {
    if (op == Op::open_scope || op == Op::close_scope) return change_scope(op, node), true;
    if (op == Op::visit) return !(is_open(*node) && is_in_scope()) && take_shortcut(*node);
    bool has_children = false;
    each_child(*node, [&](Child /*child*/) { has_children = true; });
    if (has_children || !is_in_scope()) return false;
    results_.push_back(bind(*node, {}));
    return true;
  }

  bool take_shortcut(const Node& node) {
    std::optional<Result> result = policy_.shortcut(node, scopes_);
    if (!result) return false;
    results_.push_back(*std::move(result));
    return true;
  }

  /// Appends tasks, from the first step that needs one. Those after `first` are the value's own.
  void add_steps(AnyView value, const Node* owner, std::size_t first) {
    each_step(value, [&](const Step& step) {
      const auto add = [&](Op op, const Node* node) {
        if (tasks_.size() == first && do_at_once(op, node)) return;
        tasks_.push_back({op, step.child.node && step.child.may_recur(), node});
      };
      if (step.is == Step::Is::child) return add(Op::visit, step.child.node);
      if (step.is == Step::Is::definition) return add(Op::define, step.child.node);
      if (step.is == Step::Is::open_scope) return add(Op::open_scope, owner);
      if (step.is == Step::Is::close_scope) return add(Op::close_scope, owner);
      if (step.is != Step::Is::ignored_child || !Policy::visits_ignored) return;
      // What does not count must not bind anything that does.
      if (is_open(step.node())) add(Op::open_scope, step.child.node);
      add(Op::visit, step.child.node);
      if (is_open(step.node())) add(Op::close_scope, step.child.node);
    });
  }

  /// Schedules a node's children, and after them `then`.
  void descend(Task task, Op then) {
    task.op = then;
    task.first_result = results_.size();
    tasks_.push_back(task);
    const auto first = std::ssize(tasks_);
    add_steps(fields_of(*task.node), task.node, tasks_.size());
    std::reverse(tasks_.begin() + first, tasks_.end());
  }

  [[nodiscard]] bool is_in_scope() const { return open_.size() > 1; }

  void visit(Task task) {
    if (is_open(*task.node) && is_in_scope()) return descend({Op::visit, false, task.node}, Op::finish);
    if (take_shortcut(*task.node)) return;
    if (unremembered_ != 0) {
      --unremembered_;
      task.remember = false;
    }
    if (task.remember) {
      task.view = scopes_.view(*task.node);
      if (const Result* known = memo_.lookup({task.node, task.view})) return results_.push_back(*known);
    }
    descend(task, Op::finish);
  }

  void change_scope(Op op, const Node* owner) {
    if (op == Op::open_scope)
      return open_.push_back({owner, open_.back().owner == owner ? open_.back().variables : 0, scopes_.depth()});
    scopes_.restore(open_.back().depth);
    open_.pop_back();
  }

  void perform(const Task& task) {
    switch (task.op) {
      case Op::visit:
        return visit(task);
      case Op::define:
        if (!is_in_scope()) return visit(task);
        [[fallthrough]];
      case Op::declare:
        return descend({task.op, false, task.node}, Op::bind);
      case Op::open_scope:
      case Op::close_scope:
        return change_scope(task.op, task.node);
      case Op::bind:
      case Op::finish:
        break;
    }
    const std::span<Result> children = std::span(results_).subspan(task.first_result);
    Result result = task.op == Op::bind ? bind(*task.node, children) : policy_.combine(*task.node, children);
    if (task.remember) memo_.set({task.node, task.view}, result);
    results_.resize(task.first_result);
    results_.push_back(std::move(result));
  }

  Result bind(const Node& variable, std::span<Result> children) {
    Bound<Result> bound = policy_.declare({variable, open_.back().owner, open_.back().variables++}, children, scopes_);
    if (bound.binding != scopes_.binding(variable)) scopes_.bind(variable, bound.binding);
    return std::move(bound.result);
  }

  Policy& policy_;
  Scopes& scopes_;
  std::size_t unremembered_;
  std::vector<Scope> open_;
  std::vector<Task> tasks_;
  std::vector<Result> results_;
  Map<std::pair<const Node*, std::uint64_t>, Result> memo_;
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
