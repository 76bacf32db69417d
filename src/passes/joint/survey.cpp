#include "passes/joint/survey.hpp"

#include <algorithm>
#include <congru/core/interrupt.hpp>

namespace congru::detail {
namespace {

constexpr std::size_t visited_before = ~std::size_t{0};

}  // namespace

Survey::Survey(AnyView root) {
  drive(root);
  Pulse pulse;
  for (std::size_t rank = order_.size(); rank-- != 0; pulse.step()) {
    const std::size_t met_again = find(*order_[rank])->met_again;
    if (met_again == 0) continue;
    each_child(*order_[rank], [&](Child child) {
      std::size_t& own = entries_[indices_[child.node]].met_again;
      own = std::max(own, met_again);
    });
  }
}

void Survey::visit(const Node& node, bool /*may_recur*/) {
  const auto [index, is_new] = indices_.enter(&node);
  ++time_;
  if (!is_new) {
    entries_[index].met_again = time_;
    if (defines_here(node)) descend(node, visited_before);
    return;
  }
  index = entries_.size();
  entries_.push_back({.node = &node, .first_below = order_.size(), .entered = time_});
  descend(node, entries_.size() - 1);
}

void Survey::resume(std::size_t index) {
  if (index == visited_before) return;
  Entry& entry = entries_[index];
  each_child(*entry.node, [&](Child child) { entry.height = std::max(entry.height, find(*child.node)->height + 1); });
  entry.rank = order_.size();
  order_.push_back(entry.node);
}

void Survey::define(const Node& variable, const Node* /*assigned*/) {
  open_.push_back(bindings_.size());
  const std::size_t earlier = std::exchange(latest_binding_[&variable], bindings_.size() + 1);
  bindings_.push_back({++time_, 0, earlier});
  visit(variable, true);
}

void Survey::close_scope(std::size_t mark) {
  ++time_;
  for (; open_.size() > mark; open_.pop_back()) bindings_[open_.back()].closed = time_;
}

bool Survey::is_in_scope(const Node& variable, std::span<const Ref<>> nodes) const {
  const auto encloses_all = [&](const Binding& binding) {
    return std::ranges::all_of(nodes, [&](const Ref<>& node) {
      const Entry& entry = *find(*node);
      return binding.defined < entry.entered && std::max(entry.entered, entry.met_again) < binding.closed;
    });
  };
  for (std::size_t i = *latest_binding_.lookup(&variable); i != 0; i = bindings_[i - 1].earlier) {
    if (encloses_all(bindings_[i - 1])) return true;
  }
  return false;
}

}  // namespace congru::detail
