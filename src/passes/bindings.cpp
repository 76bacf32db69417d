#include "passes/bindings.hpp"

#include <congru/structure/rewrite.hpp>

namespace congru::detail {

Bindings::Mark Bindings::open_scope(Depth owner) {
  ++scopes_;
  return {targets_.depth(), meanings_.depth(), late_.size(), std::exchange(owner_, owner)};
}

void Bindings::close_scope(const Mark& mark) {
  --scopes_;
  owner_ = mark.owner;
  targets_.restore(mark.targets);
  meanings_.restore(mark.meanings);
  in_scope_.cut_to(mark.meanings);
  if (late_.size() == mark.late) return;
  const auto first = late_.begin() + static_cast<std::ptrdiff_t>(mark.late);
  std::for_each(first, late_.end(), [&](const Target& late) { apply(late); });
  const auto is_home = [&](const Target& late) {
    return late.definition == 0 ? scopes_ == 0 : is_in_present_scope(late.definition);
  };
  late_.erase(std::remove_if(first, late_.end(), is_home), late_.end());
}

void Bindings::set_target(const Node& variable, const Node* term) {
  if (term != target(variable)) targets_.bind(variable, std::bit_cast<std::uint64_t>(term));
}

/// While an inner binder hides the variable, its uses are that binder's.
void Bindings::apply(const Target& late) {
  if (meanings_.binding(*late.variable) == late.definition) set_target(*late.variable, late.term);
}

void Bindings::set_lasting_target(const Node& variable, Index definition, const Node& term) {
  const Target late{&variable, &term, definition};
  apply(late);
  if (definition == 0 ? scopes_ != 0 : !is_in_present_scope(definition)) late_.push_back(late);
}

Ref<> Bindings::translated(const Node& term, const Node* except) {
  Array<Substitution> changes;
  targets_.each_bound(term, [&](const Node& variable) {
    if (&variable != except) changes.push_back({ref_to(variable), ref_to(*target(variable))});
  });
  return changes.empty() ? ref_to(term) : substitute(ref_to(term), changes);
}

std::size_t Bindings::suspend(const Node& term) {
  const std::size_t first = suspended_.size();
  targets_.each_bound(term, [&](const Node& variable) { suspended_.push_back({&variable, target(variable)}); });
  for (const Target& lifted : std::span(suspended_).subspan(first)) set_target(*lifted.variable, nullptr);
  return first;
}

void Bindings::resume(std::size_t suspension) {
  for (; suspended_.size() > suspension; suspended_.pop_back())
    set_target(*suspended_.back().variable, suspended_.back().term);
}

const Node& Bindings::name_for(const Node& variable, const Node& wanted) {
  const auto is_taken = [&](const Node& name) { return is_bound(name) || free_.contains(&name); };
  if (!is_taken(wanted)) return wanted;
  // The copy depends only on what it hides, so binders side by side agree, and what they share stays shared.
  const Index hidden = find(variable, true);
  const Node* name = hidden == 0 ? nullptr : (*this)[hidden].now;
  do {
    name = &fresh_.copy(wanted, name);
  } while (is_taken(*name));
  note_copy(*name, wanted);
  return *name;
}

void Bindings::mean(const Node& variable, Index index) {
  meanings_.bind(variable, index);
  in_scope_.push(index);
}

void Bindings::define(const Node& variable, const Node& now, const Node* binder, const Node* value) {
  const auto hidden = static_cast<Index>(&now == &variable ? 0 : meanings_.binding(variable));
  const Index namesake = hidden == 0 || (*this)[hidden].now == &variable ? hidden : (*this)[hidden].namesake;
  const Node* last_alias = value && is_variable(*value) ? value : nullptr;
  if (const Index alias = last_alias ? find(*value, false) : 0; alias != 0 && (*this)[alias].last_alias)
    last_alias = (*this)[alias].last_alias;
  definitions_.push({&variable, &now, binder, value, last_alias, namesake, owner_, scopes_});
  mean(variable, count());
  if (&now != &variable) mean(now, count());
}

const Node& Bindings::stand_in_for(const Node& variable) {
  const Node& stand_in = *stand_ins_.emplace_back(modified(variable, [](Node& /*copy*/) {}));
  set_target(stand_in, &variable);
  // It does not go on `in_scope_` by its own index, since that must tell all bindings apart.
  if (const Index index = find(variable, false)) {
    const Index before = innermost();
    meanings_.bind(stand_in, index);
    in_scope_.push(before);
  }
  return stand_in;
}

Bindings::Index Bindings::find(const Node& variable, bool is_old) const {
  const auto latest = static_cast<Index>(meanings_.binding(variable));
  if (is_old || latest == 0 || (*this)[latest].now == &variable) return latest;
  const Index namesake = (*this)[latest].namesake;
  return namesake != 0 || free_.contains(&variable) ? namesake : latest;
}

}  // namespace congru::detail
