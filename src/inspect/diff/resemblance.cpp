#include "inspect/diff/resemblance.hpp"

#include <algorithm>
#include <ranges>

namespace congru::graph {
namespace {

// Affinities. Two vertices of one kind have the least, and one more for each level upstream that is the same. For two
// constants, the shape and the name each count as a level.
constexpr int no_affinity = 0;
constexpr int least_affinity = 1;
constexpr int same_skeleton_affinity = 50;
constexpr int full_affinity = 100;

}  // namespace

bool have_one_shape(const Comparison& both, Index first, Index second) {
  const std::optional<TensorType> x = tensor_type(both.tensor(first));
  const std::optional<TensorType> y = tensor_type(both.tensor(second));
  return x && y && x->shape == y->shape;
}

bool Resemblance::make_partners(Index first, Index second) {
  if (both.value(first) == both.value(second)) return false;
  const bool is_new = partners_.insert({both.value(first), both.value(second)});
  if (!is_new) return false;
  ++partner_counts_[both.slot(first)];
  ++partner_counts_[both.slot(second)];
  return true;
}

bool Resemblance::agree(Edge first, Edge second) const {
  if (first.vertex == none || second.vertex == none) return first.vertex == second.vertex;
  if (first.output != second.output) return false;
  const Pair values(both.value(first.vertex), both.value(second.vertex));
  return values.first == values.second || (partner_count(first.vertex) != 0 && partners_.contains(values));
}

int Resemblance::affinity(Edge first, Edge second) const {
  if (agree(first, second)) return full_affinity;
  if (first.vertex == none || second.vertex == none || first.output != second.output) return no_affinity;
  if (both.kind(first.vertex) != both.kind(second.vertex)) return no_affinity;
  if (flow_[first.vertex].is == Is::constant) {
    const int by_shape = have_one_shape(both, first.vertex, second.vertex) ? 1 : 0;
    const int by_name = flow_.name_of(first) == flow_.name_of(second) ? 1 : 0;
    return least_affinity + by_shape + by_name;
  }
  const Comparison::Likeness& a = both.likeness(first.vertex);
  const Comparison::Likeness& b = both.likeness(second.vertex);
  if (a.skeleton == b.skeleton) return same_skeleton_affinity;
  const auto same_levels = std::ranges::mismatch(a.near, b.near).in1 - a.near.begin();
  return least_affinity + static_cast<int>(same_levels);
}

/// The direct affinity counts twice, so that passing over a vertex wins only where it is much better.
int Resemblance::affinity_with_detour(Edge first, Edge second) const {
  constexpr std::size_t most_operands = 2;
  int best = 2 * affinity(first, second);
  if (best >= full_affinity || first.vertex == none || second.vertex == none) return best;
  for (const Edge operand : flow_.operands(second.vertex) | std::views::take(most_operands))
    best = std::max(best, affinity(first, operand));
  for (const Edge operand : flow_.operands(first.vertex) | std::views::take(most_operands))
    best = std::max(best, affinity(operand, second));
  return best;
}

bool Resemblance::nearly_agree(Edge first, Edge second) const {
  return affinity_with_detour(first, second) >= same_skeleton_affinity;
}

bool Resemblance::is_inserted(Index first, Index second) const {
  const auto is_like_first = [&](Edge operand) { return affinity({first}, operand) >= same_skeleton_affinity; };
  const auto is_like_second = [&](Edge operand) { return affinity(operand, {second}) >= same_skeleton_affinity; };
  return std::ranges::any_of(flow_.operands(second), is_like_first) ||
         std::ranges::any_of(flow_.operands(first), is_like_second);
}

std::size_t Resemblance::differences_upstream(std::vector<std::pair<Edge, Edge>> queue) const {
  constexpr std::size_t most_pairs = 64;
  constexpr std::size_t edit = 1;
  constexpr std::size_t mismatch = 8;  // The search stops at a mismatch, so it stands for all that differs behind it.
  std::size_t differences = 0;
  Set<Pair> seen;
  for (std::size_t next = 0; next < queue.size() && seen.size() < most_pairs; ++next) {
    const auto [x, y] = queue[next];
    const int score = affinity(x, y);
    if (score == full_affinity) continue;
    if (x.vertex != none && y.vertex != none) {
      const bool is_new = seen.insert({both.value(x.vertex), both.value(y.vertex)});
      if (!is_new) continue;
    }
    if (score == no_affinity || flow_[x.vertex].is == Is::constant || is_inserted(x.vertex, y.vertex)) {
      differences += nearly_agree(x, y) || score > least_affinity ? edit : mismatch;
      continue;
    }
    if (both.likeness(x.vertex).label != both.likeness(y.vertex).label) differences += edit;
    const bool is_graph = flow_[x.vertex].is == Is::graph;
    const auto a = is_graph ? flow_.outputs(x.vertex) : flow_.edges(x.vertex);
    const auto b = is_graph ? flow_.outputs(y.vertex) : flow_.edges(y.vertex);
    const bool is_swapped = looks_swapped(x.vertex, y.vertex);
    for (std::size_t i = 0; i < std::min({a.size(), b.size(), most_pairs}); ++i)
      queue.emplace_back(a[i], b[is_swapped ? 1 - i : i]);
  }
  return differences;
}

/// Positive if the operands look more alike crosswise. Null if they do not commute, or if their order cannot matter.
std::optional<int> Resemblance::gain_by_swap(Index first, Index second) const {
  if (flow_[first].is != Is::op || !flow_[first].op().left || !flow_[second].op().left) return std::nullopt;
  const auto a = flow_.edges(first);
  const auto b = flow_.edges(second);
  if (both.value(a[0].vertex) == both.value(a[1].vertex) && a[0].output == a[1].output) return std::nullopt;
  const int crosswise = affinity_with_detour(a[0], b[1]) + affinity_with_detour(a[1], b[0]);
  const int straight = affinity_with_detour(a[0], b[0]) + affinity_with_detour(a[1], b[1]);
  return crosswise - straight;
}

/// Where the operands themselves leave the order open, what lies further upstream decides.
bool Resemblance::fits_better_swapped(Index first, Index second) const {
  const std::optional<int> gain = gain_by_swap(first, second);
  if (gain != 0) return gain > 0;
  const auto a = flow_.edges(first);
  const auto b = flow_.edges(second);
  return differences_upstream({{a[0], b[1]}, {a[1], b[0]}}) < differences_upstream({{a[0], b[0]}, {a[1], b[1]}});
}

std::span<const Resemblance::Place> Resemblance::places(Index first, Index second) const {
  places_.clear();
  const auto add = [&](std::span<const Edge> a, std::span<const Edge> b, bool is_swapped = false) {
    for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
      const std::size_t position = is_swapped ? 1 - i : i;
      places_.push_back({position, i < a.size() ? a[i] : Edge(), i < b.size() ? b[position] : Edge()});
    }
  };
  if (flow_[first].is == Is::graph) {
    add(flow_.outputs(first), flow_.outputs(second));
    add(flow_.defaults(first), flow_.defaults(second));
  } else {
    add(flow_.operands(first), flow_.operands(second), fits_better_swapped(first, second));
    add(flow_.others(first), flow_.others(second));
  }
  return places_;
}

}  // namespace congru::graph
