// The one walk that opens and closes scopes. It takes a node's steps from left to right, at any depth, and tells the
// algorithm that derives from it what each of them means there.
#pragma once

#include <congru/reflect/detail/agenda.hpp>
#include <congru/reflect/steps.hpp>

namespace congru::detail {

/// What becomes of ignored fields.
enum class Ignored : std::uint8_t { skipped, visited };

/// `Algorithm` has these, and keeps one result for each child and definition:
///
/// - `visit(node, may_recur)`, for a child. It may call `descend`, which ends in `resume(work)`.
/// - `define(variable, assigned)`, for a definition inside a scope. Outside any, a definition is a child.
/// - `Mark open_scope(owner)` and `close_scope(mark)`.
///
/// A recursive scope starts with a `define` and a `drop_result()` for each of its variables, and then a
/// `foresee(variable, assigned)` for each. Their definitions then come as `define_again(variable, assigned)`.
///
/// If it `skips_plain_data`, a box of plain data may come as `pass_over()`, and not as a visit.
template <class Algorithm, class Work, class Mark, Ignored ignored>
class ScopeDriver {
  friend Algorithm;
  ScopeDriver() = default;

 protected:
  /// Binds the variables, which stand in no scope of the value, and then visits the value.
  void drive(AnyView root, std::span<const Ref<>> variables = {}) {
    for (const Ref<>& variable : variables) start({Action::declare, false, variable.get()});
    if (root.type->kind != Kind::ref) {
      each_step(root, [&](const Step& step) { take(step, nullptr); });
    } else if (const Node* node = node_at(root.data)) {
      start({Action::visit, false, node});
    }
    for (Task task{}; agenda_.next(task);) perform(task);
  }

  /// Visits a node's children, and then resumes that work.
  [[gnu::always_inline]] void descend(const Node& node, const Work& work) {
    {
      const typename Agenda<Task>::Call call(agenda_);
      const FieldType& fields = type_of(node).fields;
      if (fields.has_scope || is_open(node) || (ignored == Ignored::skipped && fields.ignores_nodes)) {
        take_steps(node);
      } else {
        // These are the same steps, and are quicker to find. The node is not open, so an open child is an ignored one.
        const auto skips = [&](const FieldHolder& holder, std::size_t boxes) __attribute__((always_inline)) {
          if (ignored == Ignored::skipped && holder.is_ignored) return true;
          for (std::size_t i = 0; Algorithm::skips_plain_data && i < boxes; ++i)
            start({Action::pass_over, false, nullptr});
          return Algorithm::skips_plain_data;
        };
        each_held(node, skips, [&](Child child, Position position) __attribute__((always_inline)) {
          if (ignored == Ignored::skipped && fields.holders[position.holder].is_ignored) return;
          is_open(*child.node) ? take_ignored(child) : start({Action::visit, child.may_recur(), child.node});
        });
      }
    }
    then(work);
  }

  /// Visits one term, and then resumes that work.
  void descend_to(const Node& term, const Work& work) {
    {
      const typename Agenda<Task>::Call call(agenda_);
      start({Action::visit, false, &term});
    }
    then(work);
  }

  /// Resumes that work after all that has been started.
  [[gnu::always_inline]] void then(const Work& work) {
    if (agenda_.is_behind()) return agenda_.defer({Action::resume, false, nullptr, nullptr, work});
    algorithm().resume(work);
  }

  /// Whether the node defines a variable for a scope around it. Its effect is then more than its result.
  [[nodiscard]] bool defines_here(const Node& node) const { return is_open(node) && !scopes_.empty(); }
  [[nodiscard]] std::size_t open_scopes() const { return scopes_.size(); }

 private:
  enum class Action : std::uint8_t {
    visit,
    pass_over,
    define,
    declare,
    drop,
    foresee,
    open_scope,
    close_scope,
    resume
  };
  struct Task {
    Action action;
    bool flag;  ///< That a child may recur, or that a scope is recursive.
    const Node* node;
    const Node* assigned = nullptr;
    [[no_unique_address]] Work work = {};
  };
  struct OpenScope {
    Mark mark;
    bool is_recursive;
  };

  Algorithm& algorithm() { return static_cast<Algorithm&>(*this); }

  [[gnu::always_inline]] void start(const Task& task) { agenda_.may_call() ? perform(task) : agenda_.defer(task); }

  [[gnu::always_inline]] void take_steps(const Node& node) {
    each_step(node, [this, &node](const Step& step) __attribute__((always_inline)) { take(step, &node); });
  }

  [[gnu::always_inline]] void take(const Step& step, const Node* owner) {
    if (step.is == Step::Is::child) return start({Action::visit, step.child.may_recur(), step.child.node});
    if (step.is == Step::Is::definition) return start({Action::define, true, step.child.node, step.assigned});
    if (step.is == Step::Is::close_scope) return start({Action::close_scope, false, owner});
    if (step.is == Step::Is::ignored_child) return take_ignored(step.child);
    if (step.is != Step::Is::open_scope) return;
    start({Action::open_scope, step.is_recursive(), owner});
    if (step.is_recursive()) declare_ahead(step);
  }

  /// What does not count must not bind anything that does, so an ignored definition gets a scope of its own.
  void take_ignored(Child child) {
    if (ignored == Ignored::skipped) return;
    if (is_open(*child.node)) start({Action::open_scope, false, child.node});
    start({Action::visit, child.may_recur(), child.node});
    if (is_open(*child.node)) start({Action::close_scope, false, child.node});
  }

  [[gnu::noinline]] void declare_ahead(const Step& scope) {
    const std::vector<Step> definitions = reflect::forward_definitions(scope);
    for (const Step& definition : definitions) {
      start({Action::declare, false, definition.child.node});
      start({Action::drop, false, nullptr});
    }
    for (const Step& definition : definitions)
      start({Action::foresee, false, definition.child.node, definition.assigned});
  }

  [[gnu::always_inline]] void perform(const Task& task) {
    switch (task.action) {
      case Action::visit:
        return algorithm().visit(*task.node, task.flag);
      case Action::pass_over:
        return algorithm().pass_over();
      case Action::define:
        if (scopes_.empty()) return algorithm().visit(*task.node, true);
        if (scopes_.back().is_recursive) return algorithm().define_again(*task.node, task.assigned);
        [[fallthrough]];
      case Action::declare:
        return algorithm().define(*task.node, task.assigned);
      case Action::drop:
        return algorithm().drop_result();
      case Action::foresee:
        return algorithm().foresee(*task.node, task.assigned);
      case Action::open_scope:
        return scopes_.push({algorithm().open_scope(task.node), task.flag});
      case Action::close_scope:
        algorithm().close_scope(scopes_.back().mark);
        return scopes_.pop();
      case Action::resume:
        return algorithm().resume(task.work);
    }
  }

  Agenda<Task> agenda_;
  Stack<OpenScope> scopes_;
};

/// Calls `f` with each definition that a value makes for a scope around it, and with `own_scopes` also those for its
/// own. They come in no particular order.
void each_definition(AnyView value, bool own_scopes, FunctionRef<void(const Step&)> f);

}  // namespace congru::detail
