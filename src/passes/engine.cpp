#include "passes/engine.hpp"

#include <congru/structure/walk.hpp>

#include "core/unsealed.hpp"
#include "passes/restore_names.hpp"
#include "structure/rewriting/carry.hpp"

namespace congru::detail {

using Change = LiveUses::Change;

// The functions with a forced inline are the path of a node that stays. As calls, they double the time of an idle pass.

[[gnu::always_inline]] inline void Engine::visit(const Node& node, bool may_recur) {
  if (is_variable(node) && (callbacks_.take_cursor || bindings_.may_have_target(node))) return visit_use(node);
  if (passes_over(node)) return push(&node, nullptr);
  if (is_variable(node)) return visit_use(node);
  // Inside a node that may be visited again, a binder that made its definitions anew would spread that to all below it.
  const bool remembers = (may_recur && !stands_once(node)) ||
                         (memory_.is_listening() && (memory_.is_repeating() || type_of(node).fields.has_scope));
  if (remembers || is_muted_ || !revisits_.empty() || callbacks_.enter)
    return enter(node, Role::node, remembers && !defines_here(node));
  path_.push(node, Role::node, bindings_.count());
  type_of(node).fields.holds_nodes ? visit_children(node) : resume({});
}

void Engine::visit_children(const Node& node) { descend(node, {}); }

void Engine::enter(const Node& node, Role role, bool remembers) {
  const bool mutes = !is_muted_ && !revisits_.empty() && settled_.contains(&node);
  const bool stays = is_muted_ || mutes ? !defines_here(node) : remembers && memory_.is_unchanged(node);
  if (stays && bindings_.targets_in(node) == 0) {
    const Node& fitting = role == Role::node ? for_this_place(node) : node;
    return deliver(node, role, &fitting == &node ? nullptr : ref_to(fitting));
  }

  Frame& frame = path_.push(node, role, bindings_.count());
  frame.mutes = mutes;
  is_muted_ |= frame.mutes;
  if (remembers && recall()) return;
  if (callbacks_.enter && !is_muted_ && type_of(node).identity != Identity::box) call_on_entering(frame);
  if (!is_variable(*frame.node) || is_variable(node)) return visit_children(*frame.node);
  frame.role = Role::forward;
  descend_to(*frame.node, {});
}

/// Returns whether it has dealt with the innermost frame.
bool Engine::recall() {
  std::optional<Ref<>> known = memory_.recall(is_muted_);
  Frame& frame = path_.top();
  frame.is_remembered = !known;
  if (!known && memory_.is_repeating() && callbacks_.take_cursor)
    uses_.note(Change::reopened, *frame.original, nullptr);
  if (!known) return false;
  const Node& term = *known ? **known : *frame.original;
  if (*known && is_counted(frame) && !is_open(*frame.original) && !memory_.serves_all(*frame.original))
    note_served(term);
  complete(frame.role == Role::node ? ref_to(for_this_place(term)) : *std::move(known));
  return true;
}

[[gnu::always_inline]] inline Ref<> Engine::call(const MutateCallback& callback, const Node& node) {
  Ref<> replacement = callback(node, cursor_);
  if (!replacement || replacement.get() == &node) return nullptr;
  carry(node, replacement);
  has_changed_ = true;
  return replacement;
}

void Engine::call_on_entering(Frame& frame) {
  is_entering_ = true;
  Ref<> replacement = call(*callbacks_.enter, *frame.node);
  is_entering_ = false;
  if (!replacement) return;
  wanted_ = callbacks_.types();  // It may have the first node of a type.
  bound_check_.note_replaced(*frame.node, *replacement, bindings_);
  const bool is_shared = header(*replacement).count.is_shared();
  const Node& old = *frame.node;
  if (frame.is_remembered) memory_.note_entered(old);
  frame.node = &keep(unique(old, std::move(replacement), Made::on_entering));
  frame.has_guest = is_shared && !is_variable(*frame.node) && !is_variable(old);
  if (frame.has_guest) open_guest(*frame.node);
  note_uses(old, ref_to(*frame.node), Made::on_entering);
}

/// The innermost frame goes on with the parts of a node that other places may visit too, before or after.
void Engine::open_guest(const Node& node) {
  guests_.push(&node);
  memory_.open_guest(node);
  if (callbacks_.take_cursor) uses_.note(Change::reopened, node, nullptr);
}

void Engine::close_guest() {
  const Node& guest = *guests_.back();
  guests_.pop();
  memory_.close_guest();
  if (!callbacks_.take_cursor) return;
  uses_.note(Change::guest_left, *path_.top().original, ref_to(guest));
  uses_.note(Change::reclosed, guest, nullptr);
}

/// The object that stands for what a node has become.
Ref<> Engine::unique(const Node& old, Ref<> now, Made made) {
  const bool may_come_again =
      is_muted_ || (memory_.is_listening() && (callbacks_.take_cursor || memory_.is_repeating()));
  // A callback that makes a new variable or distinct node each time means to.
  if (may_come_again && (made == Made::by_rebuilding || !has_identity(type_of(*now))))
    now = lineage_.unique(old, std::move(now));
  return now;
}

void Engine::note_uses(const Node& old, const Ref<>& now, Made made) {
  if (!callbacks_.take_cursor) return;
  if (!is_variable(old)) uses_.note(made == Made::on_entering ? Change::entered : Change::replaced, old, now);
  if (is_variable(old) && is_variable(*now)) uses_.note(Change::renamed, old, now);
}

Ref<> Engine::note_change(const Node& old, Ref<> now, Made made) {
  now = unique(old, std::move(now), made);
  note_uses(old, now, made);
  return now;
}

/// The innermost frame's node may stand at other places too.
void Engine::close_shared(const Ref<>& result) {
  const Frame& frame = path_.top();
  const bool was_repeating = memory_.is_repeating();
  if (frame.is_remembered) memory_.close(result);
  if (!result || !is_counted(frame)) return;
  const bool serves_all = frame.is_remembered && memory_.serves_all(*frame.original);
  if (was_repeating) uses_.note(Change::reclosed, *frame.original, nullptr);
  uses_.note(serves_all ? Change::serves_all : Change::serves_one, *frame.original, result);
  if (!serves_all) note_served(*result);
}

/// The innermost frame's parent now reads that result, while other places may still read the old node.
void Engine::note_served(const Node& result) {
  uses_.note_read(Change::read_gained, result, path_.depth() - 1);
  uses_.note_read(Change::read_dropped, *path_.top().original, path_.depth() - 1);
}

/// New children have failed the node's check, so its callback gets a draft. This is called in that failure's handler.
Ref<> Engine::mend(const Node& node, std::span<Ref<>> children) {
  const Unsealed draft = changed_draft(node, children, Null::is_unchanged);
  Ref<> mended = call(*callbacks_.leave, *draft);
  if (mended) bound_check_.note_inserted(*mended);
  return mended ? note_change(node, std::move(mended), Made::on_leaving) : nullptr;
}

[[gnu::always_inline]] inline Ref<> Engine::leave(const Node& node) {
  Ref<> replacement = calls_on_leaving(node) ? call(*callbacks_.leave, node) : nullptr;
  return replacement ? replace(node, std::move(replacement)) : nullptr;
}

Ref<> Engine::replace(const Node& node, Ref<> replacement) {
  uses_.settle(path_.depth());
  bound_check_.note_replaced(node, *replacement, bindings_);
  if (sequel_ == Sequel::none && callbacks_.take_cursor && defines_here(*replacement))
    sequel_ = Sequel::note_definitions;
  return note_change(node, std::move(replacement), Made::on_leaving);
}

Ref<> Engine::rebuild_and_leave(const Node& node, std::span<Ref<>> children) {
  const NodeType& type = type_of(node);
  uses_.settle(path_.depth());
  const bool may_mend = calls_on_leaving(node) && (type.hooks.prepare || type.hooks.rebuilt_from);
  Stack<Ref<>, 8> spare;
  for (std::size_t i = 0; may_mend && i < children.size(); ++i) spare.push(children[i]);
  Unsealed draft = changed_draft(node, children, Null::is_unchanged);
  Ref<> rebuilt;
  try {
    if (draft) rebuilt = finish_draft(std::move(draft), &node);
  } catch (const std::exception&) {
    if (Ref<> mended = may_mend ? mend(node, spare.from(0)) : nullptr) return mended;
    throw;
  }
  if (rebuilt) rebuilt = note_change(node, std::move(rebuilt), Made::by_rebuilding);
  Ref<> replacement = leave(rebuilt ? *rebuilt : node);
  return replacement ? std::move(replacement) : std::move(rebuilt);
}

[[gnu::always_inline]] inline void Engine::resume(Nothing /*work*/) {
  pulse_.step();
  const Frame& frame = path_.top();
  const std::span<Ref<>> children = path_.results.from(frame.first_result);
  const auto is_changed = [](const Ref<>& child) { return child != nullptr; };
  Ref<> result = frame.role == Role::forward                 ? stop_forwarding()
                 : std::ranges::any_of(children, is_changed) ? rebuild_and_leave(*frame.node, children)
                                                             : leave(*frame.node);
  path_.results.cut_to(frame.first_result);
  if (callbacks_.take_cursor) originals_.cut_to(frame.first_result);
  if (sequel_ != Sequel::none) return revisit(std::move(result));
  if (!result && frame.node != frame.original) result = ref_to(*frame.node);
  complete(std::move(result));
}

/// Returns the result for the term that took the innermost frame's place.
Ref<> Engine::stop_forwarding() {
  if (!revisits_.empty() && revisits_.back().depth == path_.depth()) {
    bindings_.resume(revisits_.back().suspension);
    revisits_.pop();
  }
  return std::move(path_.results.back());
}

void Engine::revisit(Ref<> term) {
  Frame& frame = path_.top();
  if (std::exchange(sequel_, Sequel::none) == Sequel::note_definitions) frame.mutes = is_muted_ = true;
  frame.role = Role::forward;
  frame.node = &keep(std::move(term));
  revisits_.push({path_.depth(), bindings_.suspend(*frame.node), frame.definitions + 1, bindings_.count()});
  descend_to(*frame.node, {});
}

[[gnu::always_inline]] inline void Engine::complete(Ref<>&& result) {
  const Frame& frame = path_.top();
  const Node& original = *frame.original;
  const Role role = frame.role;
  if (result.get() == &original) result = nullptr;
  if (frame.mutes) is_muted_ = false;
  if (frame.has_guest) close_guest();
  if (frame.is_remembered || (result && is_open(original))) close_shared(result);
  path_.pop();
  deliver(original, role, std::move(result));
}

[[gnu::always_inline]] inline void Engine::deliver(const Node& original, Role role, Ref<>&& result) {
  if (role == Role::definition) return bind(original, std::move(result));
  if (role == Role::free_variable) return finish_free_variable(original, std::move(result));
  push(&original, std::move(result));
}

/// `result` is what the variable has become, or null.
void Engine::finish_use(const Node& variable, Ref<> result) {
  const bool is_term = result && !is_variable(*result);
  if (is_term) note_use_replaced(variable, *result);
  if (is_term || !callbacks_.use || is_muted_) return push(&variable, std::move(result));
  Frame& frame = path_.push(variable, Role::use, bindings_.count());
  if (result) frame.node = result.get();
  if (Ref<> replacement = call(*callbacks_.use, *frame.node)) {
    const bool may_come_again = memory_.is_listening() && !has_identity(type_of(*replacement));
    result = may_come_again ? lineage_.unique(*frame.node, std::move(replacement)) : std::move(replacement);
    note_use_replaced(*frame.node, *result);
  }
  sequel_ == Sequel::visit ? revisit(std::move(result)) : complete(std::move(result));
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
  const std::size_t first_old = kept_.size();
  each_child(*root_.type, value, [&](Child child) { keep(ref_to(*child.node)); });
  replace_children(*root_.type, value, path_.results.from(0));
  for (const auto& [copy, variable] : bindings_.copies()) bound_check_.note_bound(*copy);
  bound_check_.require_bound(kept_.from(first_old), root_, [&](const Node& variable) {
    const Ref<>* became = variables_.lookup(&variable);
    return became ? became->get() : nullptr;
  });
  if (!bindings_.copies().empty()) restore_names(*root_.type, value, bindings_.copies(), lineage_);
}

void mutate(const FieldType& type, void* value, const MutateCallbacks& callbacks) {
  Engine engine(type, value, callbacks);
  if (callbacks.take_cursor) engine.reserve_free_variables();
  engine.run();
}

}  // namespace congru::detail
