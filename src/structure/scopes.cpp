#include "structure/scopes.hpp"

#include <algorithm>

namespace congru::detail {

std::size_t Scopes::rungs_below(std::uint64_t serial) const {
  const auto rungs = std::span(ladder_).first(ladder_size_);
  return static_cast<std::size_t>(std::ranges::lower_bound(rungs, serial, {}, &Rung::serial) - rungs.begin());
}

void Scopes::bind(const Node& variable, std::uint64_t binding) {
  const std::uint64_t serial = summary_of(variable).newest_variable;
  const std::size_t rung = rungs_below(serial);
  if (rung == ladder_.size()) ladder_.emplace_back();
  frames_.push_back({&variable, this->binding(variable), ladder_size_, ladder_[rung]});
  ladder_[rung] = {serial, ++frames_made_};
  ladder_size_ = rung + 1;
  bindings_.set(&variable, binding);
}

void Scopes::restore(std::size_t depth) {
  for (; frames_.size() > depth; frames_.pop_back()) {
    const Frame& frame = frames_.back();
    ladder_[ladder_size_ - 1] = frame.replaced;
    ladder_size_ = frame.ladder_size;
    bindings_.set(frame.variable, frame.shadowed);
  }
}

std::uint64_t Scopes::view_in_scope(const Node& node) {
  // Most nodes are only ever seen under one frame, and need no list of their free variables.
  const std::uint64_t frame = ladder_[rungs_below(summary_of(node).newest_variable + 1) - 1].frame;
  const Sighting last = sightings_.get_or_set(&node, {frame, 1});
  if (last.frame == frame) return last.view;

  std::vector<std::uint64_t> bindings;
  for (const Node* variable : free_variables_.of(node)) bindings.push_back(binding(*variable));
  const std::uint64_t view = views_.get_or_set(std::move(bindings), views_.size() + 2);
  sightings_.set(&node, {frame, view});
  return view;
}

}  // namespace congru::detail
