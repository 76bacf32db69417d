#include "passes/mutator.hpp"

#include <cassert>
#include <congru/structure/walk.hpp>

#include "core/unsealed.hpp"

namespace congru::detail {

[[gnu::always_inline]] inline Mutator::Frame& Mutator::open_frame(const Node& node, Role role) {
  frames_.push({&node, &node, nullptr, 0, results_.size(), static_cast<Index>(defined_.size() + 1),
                static_cast<Index>(definitions_.depth()), std::exchange(reach_, {}), role, false, false});
  return frames_.back();
}

[[gnu::always_inline]] inline Ref<> Mutator::leave(const Node& node, std::span<Ref<>> children) {
  if (!callbacks_.leave || is_muted_ || type_of(node).identity == Identity::box) return rebuilt_with(node, children);
  for (const Ref<>& child : children) {
    if (child) return leave_changed(node, children);
  }
  was_replaced_ = true;
  return call(*callbacks_.leave, node);
}

[[gnu::always_inline]] inline void Mutator::complete(Ref<> result) {
  const Frame& frame = frames_.back();
  const Node& original = *frame.original;
  if (result.get() == &original) result = nullptr;
  if (frame.mutes) is_muted_ = false;
  if (frame.remember) remember(frame, result);
  reach_ = {std::min(reach_.frame, frame.outer_reach.frame), std::min(reach_.definition, frame.outer_reach.definition)};
  while (!pending_.empty() && pending_.back().scopes == frames_.size()) pending_.pop_back();
  const bool defines = frame.role == Role::definition;
  const Node* assigned = frame.assigned;
  frames_.pop();
  defines ? bind(original, std::move(result), assigned) : push(original, std::move(result));
}

[[gnu::always_inline]] inline void Mutator::finish_plain(const Node& node, std::size_t first_result) {
  Ref<> result = leave(node, results_.from(first_result));
  results_.cut_to(first_result);
  visits_again_ ? (open_frame(node, Role::node), revisit(std::move(result))) : results_.push(std::move(result));
}

[[gnu::always_inline]] inline void Mutator::visit(const Node& node, bool may_recur) {
  if (is_variable(node)) {
    if (!targets_.may_reach(node) && is_inert(node)) return push(node, nullptr);
    const Ref<>* known =
        needs_no_frames_ && !callbacks_.use && !targets_.may_reach(node) ? free_.lookup(&node) : nullptr;
    return known ? results_.push(*known) : visit_use(node);
  }
  if (!may_recur && needs_no_frames_ && revisits_ == 0)
    return type_of(node).fields.holds_nodes ? descend_plain(node) : finish_plain(node, results_.size());
  // A shared node may be visited again, and a binder in it that then gave new definitions would spread that.
  may_recur |= shared_frames_ != 0 && type_of(node).fields.has_scope;
  enter(node, may_recur && !(is_open(node) && !scopes_.empty()), Role::node);
}

[[gnu::always_inline]] inline void Mutator::perform(const Task& task) {
  switch (task.op) {
    case Op::visit:
      return visit(*task.node, task.may_recur);
    case Op::define:
      return define(*task.node, task.assigned);
    case Op::open_scope:
      return scopes_.push({targets_.depth(), definitions_.depth(), late_.size(), static_cast<Index>(defined_.size()),
                           static_cast<Index>(frames_.size())});
    case Op::close_scope:
      return close_scope();
    case Op::finish:
      return finish();
    case Op::finish_plain:
      return finish_plain(*task.node, task.first_result);
    case Op::finish_again:
      return finish_again();
    case Op::use_free:
      return finish_free(*task.node);
  }
}

[[gnu::always_inline]] inline void Mutator::start(const Task& task) {
  agenda_.may_call() ? perform(task) : agenda_.defer(task);
}

[[gnu::always_inline]] inline void Mutator::take(const Step& step) {
  const Node* node = step.child.node;
  if (step.is == Step::Is::child) return start({Op::visit, step.child.may_recur(), node});
  if (step.is == Step::Is::definition) return start({Op::define, true, node, step.assigned});
  if (step.is == Step::Is::open_scope) return start({Op::open_scope});
  if (step.is == Step::Is::close_scope) return start({Op::close_scope});
  if (step.is == Step::Is::ignored_child) take_ignored(step.child);
}

void Mutator::take_steps(const Node& node) {
  each_step(node, [this](const Step& step) __attribute__((always_inline)) { take(step); });
}

void Mutator::define(const Node& variable, const Node* assigned) {
  if (scopes_.empty()) return visit_use(variable);
  if (is_inert(variable))
    return callbacks_.take_cursor ? bind(variable, nullptr, assigned)
                                  : (ever_bound_.push(&variable), results_.push(nullptr));
  if (!needs_no_frames_ || revisits_ != 0 || type_of(variable).fields.holds_nodes)
    return enter(variable, true, Role::definition, assigned);
  const auto [result, is_new] = free_.enter(&variable);
  if (is_new) result = leave(variable, {});
  result ? bind(variable, result, nullptr) : (ever_bound_.push(&variable), results_.push(nullptr));
}

void Mutator::descend_plain(const Node& node) {
  const std::size_t first_result = results_.size();
  {
    const Agenda<Task>::Call nested(agenda_);
    if (type_of(node).fields.has_scope || is_open(node)) {
      take_steps(node);
    } else {
      each_child(node, [this](Child child) __attribute__((always_inline)) {
        // This node is not open, so a child that is must be an ignored one.
        is_open(*child.node) ? take_ignored(child) : start({Op::visit, child.may_recur(), child.node});
      });
    }
  }
  agenda_.is_behind() ? agenda_.defer({Op::finish_plain, false, &node, nullptr, first_result})
                      : finish_plain(node, first_result);
}

void Mutator::take_ignored(Child child) {
  // What does not count must not bind anything that does.
  if (is_open(*child.node)) start({Op::open_scope});
  start({Op::visit, child.may_recur(), child.node});
  if (is_open(*child.node)) start({Op::close_scope});
}

void Mutator::run(const FieldType& type, void* value) {
  root_.emplace(type, value);
  each_step(*root_,
            [&](Step step) { type.kind == Kind::ref ? start({Op::visit, false, step.child.node}) : take(step); });
  for (Task task{}; agenda_.next(task);) perform(task);
  assert(frames_.empty() && scopes_.empty() && shared_frames_ == 0 && revisits_ == 0);
  if (!has_changed_) return;
  const bool may_unbind = !ever_bound_.empty() && std::ranges::any_of(results_, &Ref<>::operator bool);
  const Array<Ref<>> free_before = may_unbind ? free_variables(*root_) : Array<Ref<>>();
  if (may_unbind) each_child(type, value, [&](Child child) { keep(ref_to(*child.node)); });
  replace_children(type, value, results_.from(0));
  if (may_unbind) require_bound(free_before, *root_);
}

void Mutator::visit_use(const Node& variable) {
  if (const Node* term = target(variable)) return finish_use(variable, ref_to(*term));
  if (is_inert(variable) || definitions_.binding(variable) != 0 || is_muted_) return finish_use(variable, nullptr);
  if (const Ref<>* known = free_.lookup(&variable)) return finish_use(variable, *known);
  enter(variable, true, Role::node);
  agenda_.is_behind() ? agenda_.defer({Op::use_free, false, &variable}) : finish_free(variable);
}

void Mutator::finish_free(const Node& variable) {
  Ref<> result = std::move(results_.back());
  results_.pop();
  if (callbacks_.take_cursor) originals_.pop();
  finish_use(variable, free_[&variable] = std::move(result));
}

void Mutator::finish_use(const Node& variable, Ref<> result) {
  if (!callbacks_.use || is_muted_ || (result && !is_variable(*result))) return push(variable, std::move(result));
  open_frame(variable, Role::use).node = result ? result.get() : &variable;
  Ref<> replacement = call(*callbacks_.use, *frames_.back().node);
  if (visits_again_) return revisit(std::move(replacement));
  complete(replacement ? std::move(replacement) : std::move(result));
}

bool Mutator::recall(const Node& node, std::uint64_t view, Ref<>& result) {
  if (view == 0 && unchanged_[is_muted_].contains(node)) return true;
  const Known* known = known_[is_muted_].lookup({&node, view});
  if (known && known->definition != nowhere)
    known = known_under_definitions_.lookup({{&node, view}, definitions_.view(node)});
  if (!known) return false;
  reach_.definition = std::min(reach_.definition, known->definition);
  result = known->result;
  return true;
}

void Mutator::enter(const Node& node, bool remember, Role role, const Node* assigned) {
  const bool mutes = !is_muted_ && revisits_ != 0 && settled_.contains(&node);
  const bool needs_no_look = (is_muted_ || mutes) && !is_open(node) && !targets_.may_reach(node);
  const std::uint64_t view = remember && !needs_no_look ? targets_.view(node) : 0;
  if (Ref<> result; needs_no_look || (remember && recall(node, view, result)))
    return role == Role::definition ? bind(node, std::move(result), assigned) : push(node, std::move(result));

  Frame& frame = open_frame(node, role);
  frame.assigned = assigned;
  frame.view = view;
  frame.remember = remember;
  shared_frames_ += remember;
  frame.mutes = mutes;
  is_muted_ |= mutes;
  const Node* entered = &node;
  if (callbacks_.enter && !is_muted_ && type_of(node).identity != Identity::box) {
    call_on_entering(frame);
    entered = frame.node;
    if (is_variable(*entered) && !is_variable(node)) {
      frame.role = Role::use;
      {
        const Agenda<Task>::Call nested(agenda_);
        start({Op::visit, true, entered});
      }
      return agenda_.is_behind() ? agenda_.defer({Op::finish}) : finish();
    }
  }
  {
    const Agenda<Task>::Call nested(agenda_);
    take_steps(*entered);
  }
  agenda_.is_behind() ? agenda_.defer({Op::finish}) : finish();
}

void Mutator::call_on_entering(Frame& frame) {
  is_entering_ = true;
  Ref<> replacement = call(*callbacks_.enter, *frame.node);
  is_entering_ = false;
  if (replacement) frame.node = &keep(std::move(replacement));
}

void Mutator::skip() {
  if (!is_entering_) fail("skip() is for a callback in on_enter()");
  frames_.back().mutes = is_muted_ = true;
}

Ref<> Mutator::leave_changed(const Node& node, std::span<Ref<>> children) {
  const bool may_fail = type_of(node).hooks.prepare || type_of(node).hooks.rebuilt_from;
  Stack<Ref<>, 8> spare;
  for (std::size_t i = 0; may_fail && i < children.size(); ++i) spare.push(children[i]);
  Unsealed draft = changed_draft(node, children, Null::is_unchanged);
  Ref<> rebuilt;
  try {
    if (draft) rebuilt = finish_draft(std::move(draft), &node);
  } catch (const std::exception&) {
    if (!may_fail) throw;
    Ref<> mended = call(*callbacks_.leave, *changed_draft(node, spare.from(0), Null::is_unchanged));
    if (!mended) throw;
    return was_replaced_ = true, mended;
  }
  Ref<> replacement = call(*callbacks_.leave, rebuilt ? *rebuilt : node);
  was_replaced_ = bool(replacement);
  return replacement ? std::move(replacement) : std::move(rebuilt);
}

void Mutator::finish() {
  pulse_.step();
  const Frame& frame = frames_.back();
  const Node& node = *frame.node;
  const std::span<Ref<>> children = results_.from(frame.first_result);
  Ref<> result = frame.role == Role::use ? std::move(children[0]) : leave(node, children);
  results_.cut_to(frame.first_result);
  if (callbacks_.take_cursor) originals_.cut_to(frame.first_result);
  if (visits_again_) [[unlikely]]
    return revisit(std::move(result));
  if (std::exchange(was_replaced_, false) && result && is_open(*result) && callbacks_.take_cursor && !scopes_.empty())
    define_again(*result, frame.first_definition);
  complete(result || &node == frame.original ? std::move(result) : ref_to(node));
}

void Mutator::revisit(Ref<> replacement) {
  pulse_.step();
  visits_again_ = false;
  Frame& frame = frames_.back();
  frame.node = &keep(std::move(replacement));
  ++revisits_;
  definitions_.restore(frame.bound_before);
  // A replacement has the new variables already, and an old one in it is the one that was hidden.
  for (Target& renamed : revisits_ == 1 ? std::span(renamed_) : std::span<Target>()) {
    renamed.term = target(*renamed.variable);
    set_target(*renamed.variable, nullptr);
  }
  {
    const Agenda<Task>::Call nested(agenda_);
    start({Op::visit, false, frame.node});
  }
  agenda_.is_behind() ? agenda_.defer({Op::finish_again}) : finish_again();
}

void Mutator::finish_again() {
  if (--revisits_ == 0) {
    for (const Target& renamed : renamed_) set_target(*renamed.variable, renamed.term);
  }
  Ref<> result = results_.back() ? std::move(results_.back()) : ref_to(*frames_.back().node);
  results_.pop();
  if (callbacks_.take_cursor) originals_.pop();
  complete(std::move(result));
}

void Mutator::remember(const Frame& frame, const Ref<>& result) {
  --shared_frames_;
  if (reach_.frame < frames_.size()) return;
  const Key key(frame.original, frame.view);
  const Index definition = reach_.definition < frame.first_definition ? reach_.definition : nowhere;
  if (!result && frame.view == 0 && definition == nowhere) return void(unchanged_[is_muted_].insert(*frame.original));
  known_[is_muted_][key] = {definition == nowhere ? result : nullptr, definition};
  if (definition != nowhere) known_under_definitions_[{key, definitions_.view(*frame.original)}] = {result, definition};
}

const Node* Mutator::ancestor(FunctionRef<bool(const Node&)> is_wanted) {
  auto frame = static_cast<Index>(frames_.size() - 1);
  while (frame != 0 &&
         (type_of(*frames_[frame - 1].node).identity == Identity::box || !is_wanted(*frames_[frame - 1].node)))
    --frame;
  reach_.frame = std::min(reach_.frame, frame);
  return frame != 0 ? frames_[frame - 1].node : nullptr;
}

void mutate(const FieldType& type, void* value, const MutateCallbacks& callbacks) {
  Mutator(callbacks).run(type, value);
}

}  // namespace congru::detail
