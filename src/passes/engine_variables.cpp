// What the engine does at the uses and the definitions of variables.
#include <congru/structure/walk.hpp>

#include "passes/engine.hpp"

namespace congru::detail {

/// That finished term, or else an equal one that keeps the invariant here. The caller keeps the term.
const Node& Engine::for_this_place(const Node& term) {
  if (!bindings_.is_rebound_in(term)) return term;
  if (!renamer_) renamer_ = std::make_unique<Renamer>(bindings_, lineage_, uses_);
  return renamer_->renamed(term);
}

/// Does what a visit would for a small, inert node, such as a type: it reserves the free variables. Returns false if
/// there is more to do than that. The budget bounds the depth.
bool Engine::scan_uses(const Node& node, int& budget) {
  if (!type_of(node).fields.holds_nodes) return true;
  bool is_plain = !callbacks_.use;
  each_held(node, skip_plain_data, [&](Child child, Position /*position*/) {
    const Node& part = *child.node;
    if (!is_plain || summary_of(part).newest_variable == 0) return;
    if (!is_variable(part)) {
      is_plain = --budget > 0 && scan_uses(part, budget);
    } else if (bindings_.target(part)) {
      is_plain = false;
    } else if (!bindings_.is_bound(part)) {
      const Ref<>* known = variables_.lookup(&part);
      is_plain = known ? *known == nullptr : --budget > 0 && scan_uses(part, budget);
      if (is_plain) keep_free_variable(part);
    }
  });
  return is_plain;
}

void Engine::visit_use(const Node& variable) {
  if (const Node* term = bindings_.target(variable)) return finish_use(variable, ref_to(for_this_place(*term)));
  if (is_muted_ || bindings_.is_bound(variable)) return finish_use(variable, nullptr);
  if (const Ref<>* known = variables_.lookup(&variable)) return finish_use(variable, *known);
  if (passes_over(variable)) {
    if (callbacks_.take_cursor) keep_free_variable(variable);
    return finish_use(variable, nullptr);
  }
  enter(variable, Role::free_variable, true);
}

/// It stays one object at its later uses too, even under a binder that hides a variable of its type.
void Engine::keep_free_variable(const Node& variable) {
  bindings_.reserve(variable);
  variables_.insert(&variable);
}

void Engine::finish_free_variable(const Node& variable, Ref<> result) {
  bindings_.reserve(result && is_variable(*result) ? *result : variable);
  variables_[&variable] = result;
  finish_use(variable, std::move(result));
}

void Engine::note_use_replaced(const Node& variable, const Node& term) {
  bound_check_.note_inserted(term);
  if (!callbacks_.take_cursor) return;
  const Depth reader = path_.depth() - (path_.depth() != 0 && path_.top().role == Role::use ? 1 : 0);
  uses_.note_read(LiveUses::Change::read_gained, term, reader);
  uses_.note_read(LiveUses::Change::read_dropped, variable, reader);
}

/// Whether this is a definition of the node that is being replaced, which its replacement makes again.
bool Engine::is_made_again(const Node& variable) {
  if (revisits_.empty()) return false;
  const Index index = bindings_.find(variable, true);
  return index >= revisits_.back().first_definition && index <= revisits_.back().last_definition &&
         bindings_[index].now == &variable && bindings_.is_in_present_scope(index);
}

void Engine::define(const Node& variable, const Node* assigned) {
  if (is_made_again(variable)) return define_again(variable, assigned);
  assigned_.push(assigned);
  passes_over(variable) ? bind(variable, nullptr) : enter(variable, Role::definition, true);
}

/// The result for an earlier child of the same node.
const Node* Engine::value_for(const Node* assigned) {
  if (!assigned) return nullptr;
  // In a list of definitions, each value follows the one before. To search for each would take quadratic time.
  const bool is_next = !originals_.back() && latest_value_ >= path_.top().first_result &&
                       latest_value_ + 1 < originals_.size() && originals_[latest_value_ + 1] == assigned;
  std::size_t index = is_next ? latest_value_ + 1 : originals_.size() - 1;
  while (originals_[index] != assigned) --index;
  latest_value_ = index;
  return path_.results[index] ? &keep(path_.results[index]) : assigned;
}

/// What a callback on entering the binder has mapped the variable to, or null.
const Node* Engine::mapped(const Node& variable, const Node& now, const Node* assigned, const Node* value) {
  for (Depth depth = path_.depth(); depth != 0 && depth >= bindings_.owner(); --depth) {
    const std::optional<Mappings::Mapping> mapping = mappings_.take(path_[depth].serial, variable, assigned);
    if (!mapping) continue;
    if (mapping->is_its_value) return value;
    return &now == &variable ? mapping->term
                             : &keep(substitute(ref_to(*mapping->term), {{ref_to(variable), ref_to(now)}}));
  }
  return nullptr;
}

void Engine::bind(const Node& variable, Ref<> result) {
  const Node* assigned = assigned_.back();
  assigned_.pop();
  const Node* now = result ? &keep(std::move(result)) : &variable;
  const Node* term = nullptr;
  if (callbacks_.take_cursor) {
    const Node& wanted = *now;
    // A replacement that is no variable is an error, once its binder is rebuilt.
    if (!is_variable(wanted)) return push(nullptr, ref_to(wanted));
    now = &bindings_.name_for(variable, wanted);
    assert(!bindings_.is_bound(*now));
    if (now != &wanted) uses_.note(LiveUses::Change::renamed, wanted, ref_to(*now));
    const Node* value = value_for(assigned);
    if (!mappings_.empty()) term = mapped(variable, *now, assigned, value);
    bindings_.define(variable, *now, path_.depth() == 0 ? nullptr : path_.top().node, value);
  } else if (now == &variable && !is_inert(variable) && variables_.get_or_set(&variable, nullptr)) {
    term = now;  // It has become something else where it is free.
  }
  bound_check_.note_bound(*now);
  if (now != &variable) bound_check_.note_bound(variable);
  bindings_.set_target(variable, term || now == &variable ? term : now);
  push(nullptr, now == &variable ? nullptr : ref_to(*now));
}

/// The variable is bound already, in the present scope. Only its value is news.
void Engine::define_again(const Node& variable, const Node* assigned) {
  const Node* now = bindings_.target(variable);
  if (callbacks_.take_cursor) {
    const Index index = bindings_.find(variable, true);
    const bool is_known = index != 0 && bindings_.is_in_present_scope(index);
    const Node& old = is_known ? *bindings_[index].variable : variable;
    now = is_known ? bindings_[index].now : &variable;
    const Node* value = value_for(assigned);
    if (const Node* term = mappings_.empty() ? nullptr : mapped(variable, *now, assigned, value))
      bindings_.set_target(variable, term);
    bindings_.define(old, *now, path_.top().node, value);
  }
  push(nullptr, now == &variable ? nullptr : Ref<>(now));
}

/// Until the pass comes to its definition, a variable of a recursive scope stands for its old value.
void Engine::foresee(const Node& variable, const Node* assigned) {
  if (!callbacks_.take_cursor || !assigned) return;
  const Bindings::Definition definition = bindings_[bindings_.find(variable, true)];
  bindings_.define(variable, *definition.now, definition.binder, &keep(bindings_.translated(*assigned)));
}

void Engine::drop_result() {
  path_.results.pop();
  if (callbacks_.take_cursor) originals_.pop();
}

/// What a callback builds on entering is yet to be visited, but this term has been. If the visit would change one of
/// its variables a second time, they all get stand-ins, which it turns back.
const Node& Engine::as_old_term(const Node& term) {
  const Array<Ref<>> used = free_variables(ref_to(term));
  const auto would_change = [&](const Ref<>& variable) {
    if (bindings_.target(*variable)) return true;
    const Ref<>* known = variables_.lookup(variable.get());
    return !bindings_.is_bound(*variable) && (known ? *known != nullptr : !passes_over(*variable));
  };
  if (std::ranges::none_of(used, would_change)) return term;
  Array<Substitution> changes;
  for (const Ref<>& variable : used) {
    changes.push_back({variable, ref_to(bindings_.stand_in_for(keep(variable)))});
    bound_check_.note_bound(*changes.back().second);
  }
  return keep(substitute(ref_to(term), changes));
}

Bindings::Index Engine::look_up(const Node& variable) {
  has_asked_ = true;
  const Index index = bindings_.find(variable, is_entering_);
  if (!memory_.is_listening()) return index;
  const Node& node = *path_.top().original;
  const Node& old = index == 0 ? variable : *bindings_[index].variable;
  if (&node != &old && !mentions_) mentions_.emplace();
  const bool is_own = &node == &old || mentions_->contains(mentions_->of(node), old);
  memory_.note({is_own ? Question::About::own_definitions : Question::About::all_definitions, nullptr,
                index == 0 ? 0 : bindings_[index].owner});
  return index;
}

const Node* Engine::assigned(const Node& variable, Aliases aliases) {
  const Index index = look_up(variable);
  if (index == 0 || !bindings_[index].value) return nullptr;
  const Bindings::Definition& definition = bindings_[index];
  const bool skips = aliases == Aliases::skipped && definition.last_alias;
  const Node& value = for_this_place(skips ? *definition.last_alias : *definition.value);
  return is_entering_ ? &as_old_term(value) : &value;
}

void Engine::map(const Ref<>& variable, const Ref<>& term) {
  if (!variable || !is_variable(*variable) || !term) fail("map takes a variable and a term");
  has_changed_ = true;
  keep(variable);
  bound_check_.note_inserted(keep(term));
  const Frame& frame = path_.top();
  if (Mappings::Mapping* waiting =
          is_entering_ ? mappings_.place(frame.serial, *frame.node, *variable, *term) : nullptr) {
    if (!waiting->is_its_value) waiting->term = &keep(bindings_.translated(*term, variable.get()));
    return;
  }
  const Index index = bindings_.find(*variable, is_entering_);
  memory_.note({Question::About::mapping, nullptr, index == 0 ? 0 : bindings_[index].owner});
  bindings_.set_lasting_target(index == 0 ? *variable : *bindings_[index].variable, index,
                               is_entering_ ? keep(bindings_.translated(*term)) : *term);
}

}  // namespace congru::detail
