// A view says how a node's free variables are bound. Most nodes are met under one list of bindings alone, and there
// the view is a constant. Elsewhere it is a number for the node's set of free variables with a binding at each leaf, or
// 0 if none is bound. That number is kept for each part of each set, until a variable in the part's range is rebound.
#include "structure/scopes/scopes.hpp"

#include <algorithm>

#include "structure/scopes/scope_driver.hpp"

namespace congru::detail {

/// It could only be a set's view as the binding of a lone variable, and no caller has that binding.
constexpr std::uint64_t first_view = ~std::uint64_t{1};

void Scopes::fill_table() const {
  for (; in_table_ < frames_.size(); ++in_table_) {
    const Frame& frame = frames_[in_table_];
    frame.shadowed = std::exchange(table_[frame.variable], frame.binding);
  }
}

void Scopes::take_from_table() {
  const Frame& frame = frames_[--in_table_];
  if (frame.shadowed != 0) {
    table_[frame.variable] = frame.shadowed;
  } else {
    table_.erase(frame.variable);
  }
}

void Scopes::note_change(const Node& variable) {
  const std::uint32_t* index = views_->sets.index_of(variable);
  if (!index) return;
  ++views_->time;
  for (std::size_t level = 0; level < views_->changed.size(); ++level) {
    // A range that is not there yet has had no view.
    std::vector<std::uint64_t>& ranges = views_->changed[level];
    if (std::uint64_t{*index} >> level < ranges.size()) ranges[std::uint64_t{*index} >> level] = views_->time;
  }
}

std::uint32_t Scopes::id_above(std::uint32_t below, const Frame& frame) {
  if (first_above_.empty()) first_above_.push({});
  const auto fresh = static_cast<std::uint32_t>(first_above_.size());
  FrameAbove& first = first_above_[below];
  if (first.id == 0) first = {frame.variable, frame.binding, fresh};
  const bool is_first = first.variable == frame.variable && first.binding == frame.binding;
  const std::uint32_t id = is_first ? first.id : later_above_.get_or_set({below, frame.variable, frame.binding}, fresh);
  if (id == fresh) first_above_.push({});
  return id;
}

std::uint32_t Scopes::frame_id() {
  std::size_t next = frames_.size();
  while (next != 0 && frames_[next - 1].id == 0) --next;
  for (; next < frames_.size(); ++next)
    frames_[next].id = id_above(next == 0 ? 0 : frames_[next - 1].id, frames_[next]);
  return frames_.back().id;
}

std::uint64_t Scopes::view_in_scope(const Node& node) {
  const std::uint32_t frame = frame_id();
  return first_frames_.get_or_set(&node, frame) == frame ? first_view : exact_view(node);
}

VariableSets& Scopes::sets() {
  if (!views_) views_.reset(new Views{VariableSets(reach_)});
  return views_->sets;
}

void Scopes::each_bound(const Node& node, FunctionRef<void(const Node&)> f) {
  if (!may_reach(node)) return;
  for (std::vector pending{sets().of(node)}; !pending.empty();) {
    const VariableSets::Id set = pending.back();
    pending.pop_back();
    if (view_of_set(set) == 0) continue;
    const VariableSets::Trie trie = sets()[set];
    trie.level == 0 ? f(sets().variable(trie.prefix)) : void(pending.insert(pending.end(), {trie.low, trie.high}));
  }
}

bool Scopes::is_rebound_in(const Node& node) {
  return summary_of(node).height != 0 && may_reach(node) && view_of_set(sets().bound_in(node)) != 0;
}

std::uint64_t Scopes::view_of_set(VariableSets::Id set) {
  if (set == VariableSets::empty) return 0;
  Views& views = *views_;
  const VariableSets::Trie trie = views.sets[set];
  if (trie.level == 0) return binding(views.sets.variable(trie.prefix));
  const auto grown = [](auto& list, std::uint64_t index) -> auto& {
    if (index >= list.size()) list.resize(index + 1);
    return list[index];
  };
  const std::uint64_t changed = grown(grown(views.changed, trie.level), std::uint64_t{trie.prefix} >> trie.level);
  if (const Views::Known known = grown(views.known, set); known.time != 0 && known.time >= changed) return known.view;
  const std::pair halves(view_of_set(trie.low), view_of_set(trie.high));
  Views::Known& known = views.known[set];
  constexpr decltype(halves) unbound;
  if (known.first_halves == unbound) known.first_halves = halves;
  known.time = views.time;
  known.view = halves == unbound              ? 0
               : halves == known.first_halves ? 1
                                              : views.later_views.get_or_set(halves, views.later_views.size() + 2);
  return known.view;
}

void each_definition(AnyView value, bool own_scopes, FunctionRef<void(const Step&)> f) {
  Stack<AnyView, 8> pending;
  for (pending.push(value); !pending.empty();) {
    const AnyView next = pending.back();
    pending.pop();
    int scopes = 0;
    each_step(next, [&](const Step& step) {
      if (step.is == Step::Is::open_scope) ++scopes;
      if (step.is == Step::Is::close_scope) --scopes;
      if (scopes != 0 && !own_scopes) return;
      if (step.is == Step::Is::child && is_open(step.node())) pending.push(fields_of(step.node()));
      if (step.is == Step::Is::definition) f(step);
    });
  }
}

}  // namespace congru::detail
