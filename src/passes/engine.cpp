#include "passes/engine.hpp"

#include <congru/structure/walk.hpp>

#include "core/unsealed.hpp"
#include "passes/restore_names.hpp"
#include "structure/rewriting/carry.hpp"

namespace congru::detail {

using Change = LiveUses::Change;

void Engine::visit(const Node& node, bool may_recur) {
  if (is_variable(node)) return visit_use(node);
  if (is_inert(node)) return push(&node, nullptr);
  // Inside a node that may be visited again, a binder that made its definitions anew would spread that to all below it.
  const bool remembers =
      may_recur || (memory_.is_listening() && (memory_.is_repeating() || type_of(node).fields.has_scope));
  enter(node, Role::node, remembers && !defines_here(node));
}

void Engine::enter(const Node& node, Role role, bool remembers, const Node* assigned) {
  const bool mutes = !is_muted_ && !revisits_.empty() && settled_.contains(&node);
  const bool stays = is_muted_ || mutes ? !defines_here(node) : remembers && memory_.is_unchanged(node);
  if (stays && bindings_.targets_in(node) == 0 && !bindings_.is_rebound_in(node))
    return deliver(node, role, nullptr, assigned);

  const Leaving leaving{assigned, bindings_.count()};
  Frame& frame = path_.push(node, role);
  // An unchanged node that must be renamed here needs no second call of the callbacks.
  frame.mutes = mutes || (stays && !is_muted_ && bindings_.targets_in(node) == 0);
  is_muted_ |= frame.mutes;
  if (remembers && recall(leaving)) return;
  if (callbacks_.enter && !is_muted_ && type_of(node).identity != Identity::box) call_on_entering(frame);
  if (!is_variable(*frame.node) || is_variable(node)) return descend(*frame.node, leaving);
  frame.role = Role::forward;
  descend_to(*frame.node, leaving);
}

/// Returns whether it has dealt with the innermost frame.
bool Engine::recall(const Leaving& leaving) {
  std::optional<Ref<>> known = memory_.recall(is_muted_);
  Frame& frame = path_.top();
  frame.is_remembered = !known;
  if (!known) return false;
  const Node& term = *known ? **known : *frame.original;
  if (frame.role == Role::node && bindings_.is_rebound_in(term)) {
    frame.mutes = is_muted_ = true;
    revisit(ref_to(term), leaving);
  } else {
    complete(*std::move(known), leaving);
  }
  return true;
}

Ref<> Engine::call(const MutateCallback& callback, const Node& node) {
  Ref<> replacement = callback(node, cursor_);
  if (replacement.get() == &node) return nullptr;
  carry(node, replacement);
  if (replacement) has_changed_ = true;
  return replacement;
}

void Engine::call_on_entering(Frame& frame) {
  is_entering_ = true;
  Ref<> replacement = call(*callbacks_.enter, *frame.node);
  is_entering_ = false;
  if (!replacement) return;
  bound_check_.note_replaced(*frame.node, *replacement);
  frame.node = &keep(note_change(*frame.node, std::move(replacement), Change::entered));
}

/// Tells the other parts that a node has become another, and returns the object that stands for that.
Ref<> Engine::note_change(const Node& old, Ref<> now, Change change) {
  const bool may_come_again = memory_.is_listening() && (callbacks_.take_cursor || memory_.is_repeating());
  // A callback that makes a new variable or distinct node each time means to.
  if (may_come_again && (change == Change::copied || !has_identity(type_of(*now))))
    now = memory_.unique(old, std::move(now));
  if (!callbacks_.take_cursor) return now;
  if (change == Change::copied) change = Change::replaced;
  if (memory_.is_repeating() || is_muted_) change = Change::copied;
  uses_.note(is_variable(old) && is_variable(*now) ? Change::renamed : change, old, now);
  return now;
}

/// New children have failed the node's check, so its callback gets a draft. This is called in that failure's handler.
Ref<> Engine::mend(const Node& node, std::span<Ref<>> children) {
  const Unsealed draft = changed_draft(node, children, Null::is_unchanged);
  Ref<> mended = call(*callbacks_.leave, *draft);
  if (mended) bound_check_.note_inserted(*mended);
  return mended ? note_change(node, std::move(mended), Change::replaced) : nullptr;
}

Ref<> Engine::leave(const Frame& frame, std::span<Ref<>> children) {
  const Node& node = *frame.node;
  const NodeType& type = type_of(node);
  const bool calls_back = callbacks_.leave && !is_muted_ && type.identity != Identity::box;
  Ref<> rebuilt;
  if (std::ranges::any_of(children, &Ref<>::operator bool)) {
    uses_.settle(path_.depth());
    const bool may_mend = calls_back && (type.hooks.prepare || type.hooks.rebuilt_from);
    Stack<Ref<>, 8> spare;
    for (std::size_t i = 0; may_mend && i < children.size(); ++i) spare.push(children[i]);
    Unsealed draft = changed_draft(node, children, Null::is_unchanged);
    try {
      if (draft) rebuilt = finish_draft(std::move(draft), &node);
    } catch (const std::exception&) {
      if (Ref<> mended = may_mend ? mend(node, spare.from(0)) : nullptr) return mended;
      throw;
    }
    if (rebuilt) rebuilt = note_change(node, std::move(rebuilt), Change::copied);
  }
  const Node& done = rebuilt ? *rebuilt : node;
  Ref<> replacement = calls_back ? call(*callbacks_.leave, done) : nullptr;
  if (!replacement) return rebuilt;
  uses_.settle(path_.depth());
  bound_check_.note_replaced(done, *replacement);
  if (sequel_ == Sequel::none && callbacks_.take_cursor && defines_here(*replacement))
    sequel_ = Sequel::note_definitions;
  return note_change(done, std::move(replacement), Change::replaced);
}

void Engine::resume(const Leaving& leaving) {
  pulse_.step();
  Frame& frame = path_.top();
  const std::span<Ref<>> children = path_.results.from(frame.first_result);
  const bool forwards = frame.role == Role::forward;
  Ref<> result = forwards ? std::move(children[0]) : leave(frame, children);
  path_.results.cut_to(frame.first_result);
  if (callbacks_.take_cursor) originals_.cut_to(frame.first_result);
  if (forwards && !revisits_.empty() && revisits_.back().depth == path_.depth()) {
    bindings_.resume(revisits_.back().suspension);
    revisits_.pop_back();
  }
  const Sequel sequel = std::exchange(sequel_, Sequel::none);
  if (sequel == Sequel::note_definitions) frame.mutes = is_muted_ = true;
  if (sequel != Sequel::none) return revisit(std::move(result), leaving);
  complete(result || frame.node == frame.original ? std::move(result) : ref_to(*frame.node), leaving);
}

void Engine::revisit(Ref<> term, const Leaving& leaving) {
  Frame& frame = path_.top();
  frame.role = Role::forward;
  frame.node = &keep(std::move(term));
  revisits_.push_back({path_.depth(), bindings_.suspend(*frame.node), leaving.definitions + 1, bindings_.count()});
  descend_to(*frame.node, leaving);
}

void Engine::complete(Ref<> result, const Leaving& leaving) {
  const Frame frame = path_.top();
  if (result.get() == frame.original) result = nullptr;
  if (frame.mutes) is_muted_ = false;
  if (frame.is_remembered) memory_.close(result);
  path_.pop();
  deliver(*frame.original, frame.role, std::move(result), leaving.assigned);
}

void Engine::deliver(const Node& original, Role role, Ref<> result, const Node* assigned) {
  if (role == Role::definition) return bind(original, std::move(result), assigned);
  if (role != Role::free_variable) return push(&original, std::move(result));
  bindings_.reserve(result && is_variable(*result) ? *result : original);
  finish_use(original, variables_[&original] = std::move(result));
}

void Engine::reserve_free_variables() {
  const Summary summary = summarize(*root_.type, root_.data);
  if (summary.height == 0) return;
  for (const Ref<>& variable : free_variables(root_)) bindings_.reserve(*variable);
}

void Engine::run() {
  drive(root_);
  assert(path_.depth() == 0 && revisits_.empty() && !memory_.is_listening() && !is_muted_);
  if (!has_changed_) return;
  void* value = const_cast<void*>(root_.data);
  Array<Ref<>> before;
  each_child(*root_.type, value, [&](Child child) { before.push_back(ref_to(*child.node)); });
  replace_children(*root_.type, value, path_.results.from(0));
  bound_check_.require_bound(before, root_, [&](const Node& variable) {
    const Ref<>* became = variables_.lookup(&variable);
    return became ? became->get() : nullptr;
  });
  if (!bindings_.copies().empty()) restore_names(*root_.type, value, bindings_.copies(), memory_);
}

void mutate(const FieldType& type, void* value, const MutateCallbacks& callbacks) {
  Engine engine(type, value, callbacks);
  if (callbacks.take_cursor) engine.reserve_free_variables();
  engine.run();
}

}  // namespace congru::detail
