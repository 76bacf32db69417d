#pragma once

#include <algorithm>

#include "structure/scopes.hpp"
#include "structure/steps.hpp"

namespace congru::detail {

/// A variable at its binder.
struct Declaration {
  const Node& variable;
  const Node* owner;  ///< The node whose field binds it. Null outside any node.
  std::size_t index;  ///< How many of the owner's variables are in scope already.
};

template <class Result>
struct Bound {
  Result result;
  std::uint64_t binding;
};

/// As `fold`, for results that depend on how variables are bound. A shared node is visited once for each
/// binding of its free variables. The policy has:
///
/// - `Result`, and `visits_ignored`;
/// - `shortcut(node, scopes)` and `combine(node, results)`, as for `fold`;
/// - `declare(declaration, results, scopes)`, in place of both for a variable at its binder.
template <class Policy>
class ScopedFold {
 public:
  using Result = typename Policy::Result;

  explicit ScopedFold(Policy& policy) : policy_(policy) {}

  /// The results for `variables`, which are bound around the value, and then for the nodes in the value.
  std::vector<Result> run(AnyView root, std::span<const Ref<>> variables = {}) && {
    for (std::size_t i = 0; i < variables.size(); ++i)
      tasks_.push_back({Op::declare, false, variables[i].get(), nullptr, i});
    add_steps(*root.type, root.data, nullptr, variables.size());
    std::ranges::reverse(tasks_);
    while (!tasks_.empty()) {
      const Task task = tasks_.back();
      tasks_.pop_back();
      perform(task);
    }
    return std::move(results_);
  }

 private:
  enum class Op : std::uint8_t { visit, finish, declare, bind, end_scope };
  struct Task {
    Op op;
    bool remember;
    const Node* node;
    const Node* owner = nullptr;
    std::uint64_t number = 0;  // A declaration's index, or a node's view.
    std::size_t first_result = 0;
  };

  void add_steps(const FieldType& type, const void* value, const Node* owner, std::size_t in_scope) {
    each_step(type, value, [&](Step step) {
      if (step.kind == Step::Kind::declare) {
        tasks_.push_back({Op::declare, false, step.child.node, owner, in_scope++});
      } else if (step.kind == Step::Kind::end_scope) {
        tasks_.push_back({Op::end_scope, false, nullptr});
        --in_scope;
      } else if (step.kind == Step::Kind::child || Policy::visits_ignored) {
        tasks_.push_back({Op::visit, step.child.may_recur(), step.child.node});
      }
    });
  }

  /// Schedules a node's children, and after them `then`.
  void descend(Task task, Op then) {
    task.op = then;
    task.first_result = results_.size();
    tasks_.push_back(task);
    const auto first = std::ssize(tasks_);
    add_steps(type_of(*task.node).fields, task.node, task.node, 0);
    std::reverse(tasks_.begin() + first, tasks_.end());
  }

  void visit(Task task) {
    if (std::optional<Result> result = policy_.shortcut(*task.node, scopes_))
      return results_.push_back(*std::move(result));
    if (task.remember) {
      task.number = scopes_.view(*task.node);
      if (const Result* known = memo_.lookup({task.node, task.number})) return results_.push_back(*known);
    }
    descend(task, Op::finish);
  }

  void perform(const Task& task) {
    if (task.op == Op::visit) return visit(task);
    if (task.op == Op::declare) return descend(task, Op::bind);
    if (task.op == Op::end_scope) {
      scopes_.restore(depths_.back());
      return depths_.pop_back();
    }
    const std::span<Result> children = std::span(results_).subspan(task.first_result);
    Result result = task.op == Op::bind ? bind(task, children) : policy_.combine(*task.node, children);
    if (task.remember) memo_.set({task.node, task.number}, result);
    results_.resize(task.first_result);
    results_.push_back(std::move(result));
  }

  Result bind(const Task& task, std::span<Result> children) {
    Bound<Result> bound = policy_.declare({*task.node, task.owner, task.number}, children, scopes_);
    depths_.push_back(scopes_.depth());
    if (bound.binding != scopes_.binding(*task.node)) scopes_.bind(*task.node, bound.binding);
    return std::move(bound.result);
  }

  Policy& policy_;
  Scopes scopes_;
  std::vector<std::size_t> depths_;
  std::vector<Task> tasks_;
  std::vector<Result> results_;
  Map<std::pair<const Node*, std::uint64_t>, Result> memo_;
};

}  // namespace congru::detail
