#include "inspect/diff/regions.hpp"

#include <algorithm>

namespace congru::graph {

Regions::Regions(const Comparison& both, const Alignment& alignment)
    : both_(both), alignment_(alignment), flow_(both.flow), readers_(flow_.size()), groups_(flow_.size()) {
  // Readers come first, and hand their region down. A vertex that is handed two starts its own.
  constexpr Index several = none - 1;
  std::vector<Index> handed(flow_.size(), none);
  const std::vector<Pair> named = namesakes();
  for (const auto& [first, second] : named) handed[first] = handed[second] = several;
  for (Index vertex = flow_.size(); vertex-- > 0;) {
    const bool is_inside = is_member(vertex);
    const Index region = !is_inside ? several : handed[vertex] >= several ? vertex : handed[vertex];
    if (is_inside) groups_.join(vertex, region);
    for (const auto [read, output] : flow_.edges(vertex)) {
      if (read == none) continue;
      handed[read] = handed[read] == none || handed[read] == region ? region : several;
      readers_[read] = std::max(readers_[read], is_inside ? Readers::lone : Readers::other);
    }
  }
  for (const auto& [first, second] : named) groups_.join(first, second);
}

bool Regions::is_member(Index vertex) const {
  const Is is = flow_[vertex].is;
  const bool is_subgraph = is == Is::graph && vertex != both_.roots[0].first && vertex != both_.roots[0].second;
  return (is == Is::op || is_subgraph) && alignment_.is_lone(vertex);
}

/// A fusion gives its result the name of the value that it replaces.
std::vector<Pair> Regions::namesakes() const {
  std::vector<Pair> pairs;
  Map<std::string_view, Index> first;
  for (Index vertex = 0; vertex < flow_.size() && alignment_.trusts_names; ++vertex) {
    const std::string_view name = flow_[vertex].is == Is::op && is_member(vertex) ? flow_.name_of({vertex}) : "";
    if (name.empty()) continue;
    if (!both_.is_second(vertex)) {
      first.set(name, first.contains(name) ? none : vertex);
    } else if (const Index old = first.get(name).value_or(none); old != none) {
      pairs.emplace_back(old, vertex);
    }
  }
  return pairs;
}

/// Whether the first few operations of a region read what the other program has in its place.
bool Regions::leads_to(std::vector<Index> found, Edge other) const {
  constexpr std::size_t most_searched = 64;

  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const Edge read : flow_.edges(found[i])) {
      if (both_.is_second(found[0]) ? alignment_.agree(other, read) : alignment_.agree(read, other)) return true;
      if (read.vertex != none && is_member(read.vertex) && found.size() < most_searched &&
          std::ranges::count(found, read.vertex) == 0)
        found.push_back(read.vertex);
    }
  }
  return false;
}

bool Regions::explains(const Alignment::Place& place) {
  const auto [position, first, second] = place;
  if (first.vertex == none || second.vertex == none) return false;
  if (is_member(first.vertex) && is_member(second.vertex)) return groups_.join(first.vertex, second.vertex), true;
  if (!is_member(first.vertex) && !is_member(second.vertex)) return false;
  const auto [inside, other] = is_member(first.vertex) ? std::pair(first, second) : std::pair(second, first);
  if (leads_to({inside.vertex}, other)) return true;
  if (flow_[other.vertex].is != Is::constant) return false;
  folded_.push_back(inside.vertex);
  if (readers_[other.vertex] == Readers::other) readers_[other.vertex] = Readers::lone;
  return true;
}

std::vector<Edge> Regions::inputs_left_out(const std::vector<Index>& side, const std::vector<Index>& other) const {
  constexpr std::size_t most_checked = 16;
  Set<Edge> checked;
  std::vector<Edge> missing;
  for (const Index vertex : side) {
    for (const Edge read : flow_.operands(vertex)) {
      if (read.vertex == none || alignment_.is_lone(read.vertex) || both_.is_small_constant(read.vertex)) continue;
      if (checked.size() < most_checked && checked.insert(read) && !leads_to(other, read)) missing.push_back(read);
    }
  }
  return missing;
}

std::vector<Regions::Region> Regions::list() {
  std::vector<Region> regions;
  Map<Index, std::size_t> places;
  for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
    if (flow_[vertex].is != Is::op || !is_member(vertex)) continue;
    const std::size_t place = places.get_or_set(groups_.of(vertex), regions.size());
    if (place == regions.size()) regions.emplace_back();
    (both_.is_second(vertex) ? regions[place].added : regions[place].removed).push_back(vertex);
  }
  for (const Index vertex : folded_) {
    if (const std::size_t* place = places.lookup(groups_.of(vertex))) regions[*place].has_constant = true;
  }
  return regions;
}

}  // namespace congru::graph
