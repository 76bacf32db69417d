// What a Mutator knows of variables.
#include <fmt/format.h>

#include <cassert>
#include <congru/containers/set.hpp>
#include <congru/structure/print.hpp>
#include <congru/structure/walk.hpp>

#include "passes/mutator.hpp"

namespace congru::detail {
namespace {

/// Calls `f` with each definition that the node makes for a scope around it, and perhaps for its own scopes.
void each_definition(const Node& root, bool in_own_scopes, FunctionRef<void(const Step&)> f) {
  for (std::vector<const Node*> open{&root}; !open.empty();) {
    const Node& node = *open.back();
    open.pop_back();
    int scopes = 0;
    each_step(node, [&](const Step& step) {
      scopes += step.is == Step::Is::open_scope ? 1 : step.is == Step::Is::close_scope ? -1 : 0;
      if (scopes != 0 && !in_own_scopes) return;
      if (step.is == Step::Is::child && is_open(step.node())) open.push_back(step.child.node);
      if (step.is == Step::Is::definition) f(step);
    });
  }
}

}  // namespace

void Mutator::bind(const Node& variable, Ref<> result, const Node* assigned) {
  const bool tracks = callbacks_.take_cursor;
  if (tracks) note_free_variables();
  const bool hides =
      tracks && (definitions_.binding(result ? *result : variable) != 0 || free_in_root_.contains(&variable));
  if (hides) {
    result = ref_to(fresh_variable(result ? keep(result) : variable));
    if (revisits_ == 0 && std::ranges::count(renamed_, &variable, &Target::variable) == 0)
      renamed_.push_back({&variable, nullptr, static_cast<Index>(scopes_.size())});
  }
  const Node* term = result ? &keep(result) : nullptr;
  ever_bound_.push(&variable);
  if (term) ever_bound_.push(term);

  const Node* value = nullptr;
  if (tracks && assigned) {
    // It is an earlier child of the same node.
    assert(originals_.size() == results_.size());
    std::size_t index = results_.size();
    while (originals_[--index] != assigned) continue;
    value = results_[index] ? &keep(results_[index]) : assigned;
  }
  const auto mapped = std::ranges::find_if(pending_, [&](const Target& target) {
    return target.variable == &variable && (!target.is_its_value || target.term == assigned);
  });
  if (mapped != pending_.end()) {
    term = mapped->is_its_value ? value
           : term               ? &keep(substitute(ref_to(*mapped->term), {{ref_to(variable), result}}))
                                : mapped->term;
    pending_.erase(mapped);
  }
  if (term || target(variable)) set_target(variable, term);

  if (tracks) {
    add_definition(variable, result ? *result : variable, value);
  } else if (!result) {
    free_.insert(&variable);  // Nothing can tell this from a free one that stays.
  }
  push(variable, std::move(result));
}

const Node& Mutator::fresh_variable(const Node& hider) {
  const Node*& fresh = fresh_[{frames_.empty() ? nullptr : frames_.back().original, &hider}];
  if (!fresh || definitions_.binding(*fresh) != 0) fresh = &keep(modified(hider, [](Node& /*copy*/) {}));
  return *fresh;
}

void Mutator::add_definition(const Node& variable, const Node& now, const Node* value) {
  defined_.push({&variable, &now, frames_.empty() ? nullptr : frames_.back().node, value,
                 static_cast<Index>(definitions_.binding(variable)), static_cast<Index>(scopes_.size())});
  definitions_.bind(variable, defined_.size());
  if (&now != &variable) definitions_.bind(now, defined_.size());
}

/// A node that defines variables for a scope around it has been replaced, and so their values may have been.
void Mutator::define_again(const Node& replacement, Index first_definition) {
  keep(ref_to(replacement));
  for (std::size_t i = first_definition; i <= defined_.size(); ++i) defined_[i - 1].value = nullptr;
  const std::size_t first_new = defined_.size();
  each_definition(replacement, false, [&](const Step& step) {
    // One that is bound twice in here has no one value.
    const bool is_repeat = definitions_.binding(step.node()) > first_new;
    if (is_repeat) {
      defined_[definitions_.binding(step.node()) - 1].value = nullptr;
      latest_hider_ = static_cast<Index>(defined_.size() + 1);
    }
    const std::uint64_t earlier = definitions_.binding(step.node());
    add_definition(earlier >= first_definition ? *defined_[earlier - 1].variable : step.node(), step.node(),
                   is_repeat ? nullptr : step.assigned);
    ever_bound_.push(step.child.node);
  });
}

void Mutator::close_scope() {
  const Scope scope = scopes_.back();
  scopes_.pop();
  targets_.restore(scope.targets);
  definitions_.restore(scope.definitions);
  latest_hider_ = std::min(latest_hider_, scope.last_definition);
  const auto has_ended = [&](const Target& target) { return target.scopes > scopes_.size(); };
  while (!renamed_.empty() && has_ended(renamed_.back())) renamed_.pop_back();
  if (late_.size() == scope.late) return;
  const auto first = late_.begin() + static_cast<std::ptrdiff_t>(scope.late);
  for (auto late = first; late != late_.end(); ++late) set_target(*late->variable, late->term);
  late_.erase(std::remove_if(first, late_.end(), [&](const Target& late) { return late.scopes == scopes_.size(); }),
              late_.end());
}

/// A variable that a binder has replaced means that binder's in an old term, and the hidden one in a new term.
Mutator::Index Mutator::definition_of(const Node& variable, bool is_old) const {
  const auto latest = static_cast<Index>(definitions_.binding(variable));
  Index index = latest;
  while (!is_old && index != 0 && defined_[index - 1].now != &variable) index = defined_[index - 1].hidden;
  return index != 0 || free_in_root_.contains(&variable) ? index : latest;
}

void Mutator::reach_scope_of(const Definition* definition) {
  reach_.frame = std::min(reach_.frame, definition ? scopes_[definition->scopes - 1].frame : 0);
}

const Mutator::Definition* Mutator::look_up(const Node& variable) {
  const Index index = definition_of(variable, is_entering_);
  const Definition* definition = index != 0 ? &defined_[index - 1] : nullptr;
  // A shared node's view covers its own variables, and those that their definitions lead to.
  if (shared_frames_ != 0 && reach_.definition == nowhere &&
      !is_mentioned_here(definition ? *definition->variable : variable))
    reach_scope_of(definition);
  reach_.definition = std::min(reach_.definition, index);
  return definition;
}

bool Mutator::is_mentioned_here(const Node& variable) {
  const Node& node = *frames_.back().original;
  if (&node == &variable) return true;
  if (!mentions_) mentions_.emplace();
  return mentions_->contains(mentions_->of(node), variable);
}

const Node* Mutator::binder(const Node& variable) {
  const Definition* definition = look_up(variable);
  return definition ? definition->binder : nullptr;
}

void Mutator::note_free_variables() {
  if (std::exchange(knows_free_variables_, true)) return;
  for (const Ref<>& variable : free_variables(*root_)) free_in_root_.insert(variable.get());
}

const Node* Mutator::assigned(const Node& variable) {
  const Definition* definition = look_up(variable);
  if (!definition || !definition->value) return nullptr;
  const Index index = definition_of(variable, is_entering_);
  const Node& value = *definition->value;
  if (latest_hider_ >= index) {
    reach_scope_of(definition);
    const auto is_hidden = [&](const Ref<>& used) { return definition_of(*used, false) >= index; };
    if (std::ranges::any_of(free_variables(ref_to(value)), is_hidden)) return nullptr;
  }
  return is_entering_ ? &as_old_term(value) : &value;
}

/// What a callback builds on entering is yet to be visited, but this term has been. If the visit would change one of
/// its variables a second time, they all get stand-ins that it turns back.
const Node& Mutator::as_old_term(const Node& term) {
  const Array<Ref<>> used = free_variables(ref_to(term));
  const auto would_change = [&](const Ref<>& variable) {
    if (target(*variable)) return true;
    if (is_inert(*variable)) return false;
    const Ref<>* known = free_.lookup(variable.get());
    return definitions_.binding(*variable) == 0 && (!known || *known);
  };
  if (std::ranges::none_of(used, would_change)) return term;
  Array<Substitution> changes;
  for (const Ref<>& variable : used) {
    const Node& stand_in = keep(modified(*variable, [](Node& /*copy*/) {}));
    set_target(stand_in, &keep(variable));
    if (const Index index = definition_of(*variable, false)) definitions_.bind(stand_in, index);
    ever_bound_.push(&stand_in);
    changes.push_back({variable, ref_to(stand_in)});
  }
  return keep(substitute(ref_to(term), changes));
}

void Mutator::map(const Ref<>& variable, const Ref<>& term) {
  if (!variable || !is_variable(*variable) || !term) fail("map takes a variable and a term");
  keep(variable);
  has_changed_ = true;
  const auto frame = static_cast<Index>(frames_.size());
  bool is_bound_next = false;
  bool is_its_value = false;
  if (is_entering_) {
    each_definition(*frames_.back().node, true, [&](const Step& step) {
      if (step.child.node != variable.get()) return;
      is_bound_next = true;
      is_its_value |= step.assigned == term.get();
    });
  }
  if (is_its_value) return pending_.push_back({variable.get(), term.get(), frame, true});
  // On entering, a callback sees the old variables.
  Array<Substitution> changes;
  for (const Ref<>& used : is_entering_&& targets_.may_reach(*term) ? free_variables(term) : Array<Ref<>>()) {
    if (target(*used) && !(is_bound_next && used == variable)) changes.push_back({used, ref_to(*target(*used))});
  }
  const Node& translated = keep(changes.empty() ? term : substitute(term, changes));
  if (is_bound_next) return pending_.push_back({variable.get(), &translated, frame});

  const Definition* definition = look_up(*variable);
  const Node& old = definition ? *definition->variable : *variable;
  const Index scopes = definition ? definition->scopes : 0;
  reach_scope_of(definition);
  set_target(old, &translated);
  if (scopes != scopes_.size()) late_.push_back({&old, &translated, scopes});
}

void Mutator::require_bound(const Array<Ref<>>& free_before, AnyView after) {
  Set<Ref<>> unbound(free_variables(after));
  for (const Ref<>& variable : free_before) {
    unbound.erase(variable);
    if (const Ref<>* rebuilt = free_.lookup(variable.get())) unbound.erase(*rebuilt);
  }
  if (unbound.empty()) return;
  for (const Node* variable : ever_bound_) {
    if (unbound.contains(ref_to(*variable)))
      throw Error(fmt::format("the pass leaves {} in use, but not bound", to_string(ref_to(*variable), 80)));
  }
}

}  // namespace congru::detail
