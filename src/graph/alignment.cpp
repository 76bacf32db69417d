#include "graph/alignment.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace congru::graph {
namespace {

// Scores of likeness. Between `same_kind` and `same_skeleton` lie those for agreeing to some depth.
constexpr int same_kind = 1;
constexpr int same_skeleton = 50;
constexpr int same_value = 100;

constexpr int longest_detour = 4;
constexpr std::size_t most_detours = 24;

}  // namespace

int Alignment::likeness(Edge first, Edge second) const {
  if (first.vertex == none || second.vertex == none) return first.vertex == second.vertex ? same_value : 0;
  const Vertex& a = at(first.vertex);
  const Vertex& b = at(second.vertex);
  if (a.kind != b.kind || first.output != second.output) return 0;
  if (a.value == b.value) return same_value;
  if (pairs.contains({first.vertex, second.vertex})) return same_value - 1;
  if (as<Constant>(*a.node)) {
    const bool same_type = tensor_type(as<Constant>(*a.node)->value) == tensor_type(as<Constant>(*b.node)->value);
    return same_kind + (same_type ? 1 : 0);
  }
  if (a.skeleton == b.skeleton) return same_skeleton + (same_operands(first.vertex, second.vertex) ? 1 : 0);
  return same_kind + static_cast<int>(std::ranges::mismatch(a.near, b.near).in1 - a.near.begin());
}

bool Alignment::same_operands(Index first, Index second) const {
  const auto same = [&](Edge a, Edge b) {
    return a.vertex == none || b.vertex == none ? a.vertex == b.vertex
                                                : at(a.vertex).value == at(b.vertex).value && a.output == b.output;
  };
  return std::ranges::equal(at(first).operands, at(second).operands, same);
}

std::vector<Alignment::Detour> Alignment::detours(Edge start) const {
  std::vector<Detour> found{{start, 0, 0}};
  for (std::size_t i = 0; i < found.size() && found[i].length < longest_detour; ++i) {
    const Index vertex = found[i].edge.vertex;
    // A vertex that has a partner was not inserted, unless that is only a twin found elsewhere.
    if (!as<Op>(*at(vertex).node) || is_paired_[vertex] || (i != 0 && flat_.has_twin(vertex))) continue;
    for (const Edge operand : at(vertex).operands) {
      if (found.size() == most_detours) return found;
      if (operand.vertex != none) found.push_back({operand, i, found[i].length + 1});
    }
  }
  return found;
}

/// Passes over inserted or removed vertices, if the edges are then plainly more alike.
void Alignment::take_best_detour(Edge& first, Edge& second) {
  const int direct = likeness(first, second);
  if (direct >= same_value - 1) return;
  int best = direct == 0 ? 0 : std::max(direct, same_skeleton - 1);
  Edge* moved = nullptr;
  std::vector<Detour> route;
  std::size_t end = 0;
  for (Edge* side : {&second, &first}) {
    const std::vector<Detour> options = detours(*side);
    for (std::size_t i = 1; i < options.size(); ++i) {
      int score = side == &first ? likeness(options[i].edge, second) : likeness(first, options[i].edge);
      if (score < same_skeleton) score = score == 0 ? 0 : score + 4 * (longest_detour - options[i].length);
      // A vertex that both programs have is passed over only for an exact match.
      if (score <= best || (score != same_value && flat_.has_twin(side->vertex))) continue;
      best = score;
      moved = side;
      route = options;
      end = i;
    }
  }
  if (!moved) return;
  *moved = route[end].edge;
  while (end != 0) is_skipped_[route[end = route[end].previous].edge.vertex] = true;
}

void Alignment::connect(const Rewiring& place) {
  Edge first = place.before;
  Edge second = place.after;
  if (first.vertex != none && second.vertex != none) take_best_detour(first, second);
  const int score = likeness(first, second);
  if (score >= same_value - 1) return;
  if (first.vertex != none && second.vertex != none && first.output == second.output) {
    const Node& a = *at(first.vertex).node;
    const Node& b = *at(second.vertex).node;
    const int fresh = static_cast<int>(is_fresh(first.vertex)) + static_cast<int>(is_fresh(second.vertex));
    const bool are_operations = as<Op>(a) && as<Op>(b);
    // Each pair uses up a fresh vertex, or ends the search, so there are only O(n) of them.
    const bool is_edit =
        score != 0 && !as<Input>(a) && !as<Unbound>(a) && (fresh != 0 || same_operands(first.vertex, second.vertex));
    const bool is_replacement =
        are_operations && (fresh == 2 || (fresh == 1 && same_operands(first.vertex, second.vertex)));
    if (is_edit || is_replacement || (are_operations && pairs.contains({first.vertex, second.vertex})))
      return pair(first.vertex, second.vertex);
  }
  rewirings.push_back(place);
}

void Alignment::pair(Index first, Index second) {
  if (!pairs.insert({first, second})) return;
  is_paired_[first] = is_paired_[second] = true;
  pending_.emplace_back(first, second);
  std::ranges::push_heap(pending_);
}

void Alignment::drain() {
  while (!pending_.empty()) {
    std::ranges::pop_heap(pending_);
    const auto [first, second] = pending_.back();
    pending_.pop_back();
    std::vector<Edge> a(at(first).operands.begin(), at(first).operands.end() - at(first).unordered);
    std::vector<Edge> b(at(second).operands.begin(), at(second).operands.end() - at(second).unordered);
    a.resize(std::max(a.size(), b.size()));
    b.resize(a.size());
    if (at(first).commutes && at(second).commutes) {
      const auto reach = [&](Edge x, Edge y) {
        // One inserted vertex must not make the wrong order look better.
        int best = 2 * likeness(x, y);
        for (const Edge operand : at(y.vertex).operands | std::views::take(2))
          best = std::max(best, likeness(x, operand));
        for (const Edge operand : at(x.vertex).operands | std::views::take(2))
          best = std::max(best, likeness(operand, y));
        return best;
      };
      if (reach(a[0], b[1]) + reach(a[1], b[0]) > reach(a[0], b[0]) + reach(a[1], b[1])) std::swap(b[0], b[1]);
    }
    for (std::size_t i = 0; i < a.size(); ++i) connect({first, second, i, a[i], b[i]});
  }
}

void Alignment::follow(Edge first, Edge second, std::size_t position) {
  connect({none, none, position, first, second});
  drain();
}

void Alignment::pair_leftovers_by(FunctionRef<std::optional<std::uint64_t>(Index)> key_of) {
  const auto is_left_over = [&](Index vertex) {
    return is_fresh(vertex) && !is_skipped_[vertex] && (as<Op>(*at(vertex).node) || as<Constant>(*at(vertex).node));
  };
  std::multimap<std::pair<Index, std::uint64_t>, Index> candidates;
  for (const bool is_second : {true, false}) {
    for (auto vertex = static_cast<Index>(flat_.vertices.size()); vertex-- > 0;) {
      const std::optional<std::uint64_t> key =
          at(vertex).is_second == is_second && is_left_over(vertex) ? key_of(vertex) : std::nullopt;
      if (!key) continue;
      if (is_second) {
        candidates.emplace(std::pair(at(vertex).kind, *key), vertex);
        continue;
      }
      auto [next, end] = candidates.equal_range({at(vertex).kind, *key});
      while (next != end && !is_left_over(next->second)) next = candidates.erase(next);
      if (next == end) continue;
      pair(vertex, next->second);
      drain();
    }
  }
}

void Alignment::pair_leftovers(NameOf name_of) {
  using Key = std::optional<std::uint64_t>;
  const auto shape_of = [&](Index vertex) {
    const auto* constant = as<Constant>(*at(vertex).node);
    return constant ? hash_value(tensor_type(constant->value)) : at(vertex).skeleton;
  };
  std::vector<bool> is_root(flat_.vertices.size());
  for (const Vertex& vertex : flat_.vertices) {
    for (const Edge edge : std::span(vertex.operands).last(vertex.unordered)) is_root[edge.vertex] = true;
  }
  pair_leftovers_by([&](Index vertex) { return Key(hash_value(std::pair(name_of(vertex), shape_of(vertex)))); });
  pair_leftovers_by([&](Index vertex) { return is_root[vertex] ? Key(shape_of(vertex)) : std::nullopt; });
  pair_leftovers_by([&](Index vertex) -> Key {
    // A large weight that both programs have marks its reader.
    for (const Edge edge : at(vertex).operands) {
      const auto* constant = edge.vertex == none ? nullptr : as<Constant>(*at(edge.vertex).node);
      const std::optional<TensorType> type = constant ? tensor_type(constant->value) : std::nullopt;
      if (type && type->element_count() > 16 && flat_.has_twin(edge.vertex)) return at(edge.vertex).value;
    }
    return std::nullopt;
  });
  pair_leftovers_by([&](Index vertex) { return is_root[vertex] && as<Op>(*at(vertex).node) ? Key(0) : std::nullopt; });
}

}  // namespace congru::graph
