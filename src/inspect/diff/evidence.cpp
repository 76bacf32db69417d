// How alike two vertices are: the part of an Alignment that changes nothing.
#include <algorithm>
#include <ranges>

#include "inspect/diff/alignment.hpp"

namespace congru::graph {
namespace {

constexpr int same_skeleton_affinity = 50;
constexpr int full_affinity = 100;

bool have_one_shape(const Ref<Attr>& a, const Ref<Attr>& b) {
  const std::optional<TensorType> x = tensor_type(a);
  const std::optional<TensorType> y = tensor_type(b);
  return x && y && x->shape == y->shape;
}

}  // namespace

bool Alignment::agree(Edge first, Edge second) const {
  if (first.vertex == none || second.vertex == none) return first.vertex == second.vertex;
  const Pair values(both_.value(first.vertex), both_.value(second.vertex));
  return first.output == second.output &&
         (values.first == values.second || (partners_[both_.slot(first.vertex)] != 0 && values_.contains(values)));
}

int Alignment::affinity(Edge first, Edge second) const {
  if (agree(first, second)) return full_affinity;
  if (first.vertex == none || second.vertex == none || first.output != second.output ||
      both_.kind(first.vertex) != both_.kind(second.vertex))
    return 0;
  if (flow_[first.vertex].is == Is::constant) {
    return 1 + (have_one_shape(both_.tensor(first.vertex), both_.tensor(second.vertex)) ? 1 : 0) +
           (flow_.name_of(first) == flow_.name_of(second) ? 1 : 0);
  }
  const Comparison::Likeness& a = both_.likeness(first.vertex);
  const Comparison::Likeness& b = both_.likeness(second.vertex);
  if (a.skeleton == b.skeleton) return same_skeleton_affinity;
  return 1 + static_cast<int>(std::ranges::mismatch(a.near, b.near).in1 - a.near.begin());
}

/// Twice the affinity, or that which passing over one vertex gives.
int Alignment::reach(Edge first, Edge second) const {
  int best = 2 * affinity(first, second);
  if (best >= full_affinity || first.vertex == none || second.vertex == none) return best;
  for (const Edge read : flow_.operands(second.vertex) | std::views::take(2))
    best = std::max(best, affinity(first, read));
  for (const Edge read : flow_.operands(first.vertex) | std::views::take(2))
    best = std::max(best, affinity(read, second));
  return best;
}

/// Among the first few pairs, if those edges are taken as partners.
std::size_t Alignment::differences_upstream(std::vector<std::pair<Edge, Edge>> queue) const {
  constexpr std::size_t most_pairs = 64;
  constexpr std::size_t edit = 1;
  constexpr std::size_t mismatch = 8;  // It hides all that differs behind it.
  std::size_t differences = 0;
  Set<Pair> seen;
  for (std::size_t i = 0; i < queue.size() && seen.size() < most_pairs; ++i) {
    const auto [x, y] = queue[i];
    const int score = affinity(x, y);
    if (score == full_affinity) continue;
    if (x.vertex != none && y.vertex != none && !seen.insert({both_.value(x.vertex), both_.value(y.vertex)})) continue;
    if (score == 0 || flow_[x.vertex].is == Is::constant || is_inserted(x.vertex, y.vertex)) {
      differences += reach(x, y) >= same_skeleton_affinity || score >= 2 ? edit : mismatch;
      continue;
    }
    differences += both_.likeness(x.vertex).label == both_.likeness(y.vertex).label ? 0 : edit;
    const bool is_graph = flow_[x.vertex].is == Is::graph;
    const auto a = is_graph ? flow_.outputs(x.vertex) : flow_.edges(x.vertex);
    const auto b = is_graph ? flow_.outputs(y.vertex) : flow_.edges(y.vertex);
    const std::size_t swap = is_swapped(x.vertex, y.vertex, false) ? 1 : 0;
    for (std::size_t k = 0; k < std::min({a.size(), b.size(), most_pairs}); ++k) queue.emplace_back(a[k], b[k ^ swap]);
  }
  return differences;
}

/// Positive if their operands look more alike when swapped. Null if the order cannot matter.
std::optional<int> Alignment::gain_by_swap(Index first, Index second) const {
  if (flow_[first].is != Is::op || !flow_[first].op().left || !flow_[second].op().left) return std::nullopt;
  const auto a = flow_.edges(first);
  const auto b = flow_.edges(second);
  if (both_.value(a[0].vertex) == both_.value(a[1].vertex) && a[0].output == a[1].output) return std::nullopt;
  return reach(a[0], b[1]) + reach(a[1], b[0]) - reach(a[0], b[0]) - reach(a[1], b[1]);
}

bool Alignment::is_swapped(Index first, Index second, bool looks_upstream) const {
  const std::optional<int> gain = gain_by_swap(first, second);
  if (gain != 0 || !looks_upstream) return gain > 0;
  const auto a = flow_.edges(first);
  const auto b = flow_.edges(second);
  return differences_upstream({{a[0], b[1]}, {a[1], b[0]}}) < differences_upstream({{a[0], b[0]}, {a[1], b[1]}});
}

std::span<const Alignment::Place> Alignment::places(Index first, Index second) const {
  places_.clear();
  const auto add = [&](std::span<const Edge> a, std::span<const Edge> b, std::size_t swap) {
    for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i)
      places_.push_back({i ^ swap, i < a.size() ? a[i] : Edge(), i < b.size() ? b[i ^ swap] : Edge()});
  };
  if (flow_[first].is == Is::graph) {
    add(flow_.outputs(first), flow_.outputs(second), 0);
    add(flow_.defaults(first), flow_.defaults(second), 0);
  } else {
    add(flow_.operands(first), flow_.operands(second), is_swapped(first, second, true) ? 1 : 0);
    add(flow_.others(first), flow_.others(second), 0);
  }
  return places_;
}

/// Whether one of two operations of a kind only reads the other's counterpart.
bool Alignment::is_inserted(Index first, Index second) const {
  return std::ranges::any_of(flow_.operands(second),
                             [&](Edge read) { return affinity({first}, read) >= same_skeleton_affinity; }) ||
         std::ranges::any_of(flow_.operands(first),
                             [&](Edge read) { return affinity(read, {second}) >= same_skeleton_affinity; });
}

Alignment::Inputs Alignment::inputs_of(Index first, Index second) const {
  const auto a = flow_.edges(first);
  const auto b = flow_.edges(second);
  const std::size_t swap = is_swapped(first, second, false) ? 1 : 0;
  Inputs inputs{.all_agree = a.size() == b.size()};
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const Edge x = a[i];
    const Edge y = b[i ^ swap];
    if (agree(x, y)) {
      ++inputs.shared;
      inputs.share_one = inputs.share_one || (x.vertex != none && !both_.is_small_constant(x.vertex));
      continue;
    }
    inputs.all_agree = false;
    if (x.vertex == none || y.vertex == none) continue;
    if (const Edge source = both_.source(x); agree(source, both_.source(y))) {
      ++inputs.shared;
      inputs.share_one = inputs.share_one || !both_.is_small_constant(source.vertex);
    } else if (flow_[x.vertex].is != Is::constant || flow_[y.vertex].is != Is::constant) {
      inputs.share_nearly = inputs.share_nearly || reach(x, y) >= same_skeleton_affinity;
    } else if (both_.is_small_constant(x.vertex) || !have_one_shape(both_.tensor(x.vertex), both_.tensor(y.vertex))) {
      inputs.fit = false;
    } else {
      inputs.conflict |= !both_.is_surplus(x.vertex) && !both_.is_surplus(y.vertex);
    }
  }
  return inputs;
}

Alignment::Evidence Alignment::weigh_operations(Index first, Index second, Lead lead) const {
  if (lead == Lead::unread) return std::max(weigh_operations(first, second, Lead::place), Evidence::shared_input);
  const Comparison::Likeness& a = both_.likeness(first);
  const Comparison::Likeness& b = both_.likeness(second);
  const bool has_label = a.label == b.label;
  const bool has_skeleton = a.skeleton == b.skeleton;
  const int surplus = (both_.is_surplus(first) ? 1 : 0) + (both_.is_surplus(second) ? 1 : 0);
  // What the other program has as often is still there. A copy of it may have changed, if it stood for several.
  if (surplus < (lead == Lead::place ? 1 : 2)) return Evidence::no;
  if (lead == Lead::place && has_skeleton && !(both_.is_conversion(first) && is_inserted(first, second)))
    return Evidence::same_skeleton;
  const Inputs inputs = inputs_of(first, second);
  if (inputs.all_agree && (lead == Lead::place || (has_label && flow_[first].edges != 0))) return Evidence::same_inputs;
  if (lead == Lead::name) return Evidence::name;
  if (surplus == 1 && !inputs.share_one && !inputs.share_nearly) return Evidence::no;
  if (inputs.conflict || is_inserted(first, second)) return Evidence::no;
  if (lead == Lead::place && surplus == 2 && (inputs.share_one || a.near[2] == b.near[2])) return Evidence::place;
  if (lead == Lead::place && (inputs.share_one || inputs.share_nearly || (inputs.fit && a.near[0] == b.near[0])))
    return Evidence::weak_place;
  if (lead == Lead::detour && (has_skeleton || (has_label && inputs.fit && a.near[0] == b.near[0])))
    return Evidence::detour;
  if (!inputs.fit) return Evidence::no;
  if (has_label && inputs.share_one) return Evidence::shared_input;
  const bool shares_most = inputs.share_one && 2 * inputs.shared > flow_[first].edges;
  return (lead == Lead::place && has_label) || shares_most ? Evidence::guess : Evidence::no;
}

Alignment::Evidence Alignment::weigh_constants(Index first, Index second, Lead lead) const {
  if (is_untouched_[first] || is_untouched_[second]) return Evidence::no;
  if (lead == Lead::name) return Evidence::name;
  const std::string_view before = flow_.name_of({first});
  const std::string_view after = flow_.name_of({second});
  if (before == after && !before.empty()) return Evidence::same_inputs;
  if (!both_.is_surplus(first) && !both_.is_surplus(second)) return Evidence::no;
  // Where the names say otherwise, the readers were probably rewired.
  return constants_[1].contains(before) || constants_[0].contains(after) ? Evidence::guess : Evidence::same_skeleton;
}

}  // namespace congru::graph
