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

/// Whether two operations have as many operands, and the first of one is much like that of the other,
/// perhaps but for one vertex between.
bool Alignment::reads_alike(Index first, Index second) const {
  const std::vector<Edge>& a = at(first).operands;
  const std::vector<Edge>& b = at(second).operands;
  return a.size() == b.size() && !a.empty() && a[0].vertex != none && b[0].vertex != none &&
         reach(a[0], b[0]) >= same_skeleton;
}

/// Twice the likeness, or that which passing over one vertex gives.
int Alignment::reach(Edge x, Edge y) const {
  int best = 2 * likeness(x, y);
  for (const Edge operand : at(y.vertex).operands | std::views::take(2)) best = std::max(best, likeness(x, operand));
  for (const Edge operand : at(x.vertex).operands | std::views::take(2)) best = std::max(best, likeness(operand, y));
  return best;
}

std::vector<Alignment::Detour> Alignment::detours(Edge start) const {
  std::vector<Detour> found{{start, 0, 0}};
  for (std::size_t i = 0; i < found.size() && found[i].length < longest_detour; ++i) {
    const Index vertex = found[i].edge.vertex;
    // A vertex that has a partner was not inserted, unless that is only a twin found elsewhere.
    if (!as<Op>(*at(vertex).node) || is_paired_[vertex] || (i != 0 && flat_.has_twin(vertex))) continue;
    for (Edge operand : at(vertex).operands) {
      if (found.size() == most_detours) return found;
      // Passing over an If leads into its branches.
      if (operand.vertex != none && as<Graph>(*at(operand.vertex).node)) {
        const std::vector<Edge>& outputs = at(operand.vertex).operands;
        operand = found[i].edge.output < outputs.size() ? outputs[found[i].edge.output] : Edge();
      }
      if (operand.vertex != none) found.push_back({operand, i, found[i].length + 1});
    }
  }
  return found;
}

/// Passes over inserted or removed vertices, if the edges are then plainly more alike, and returns them.
std::vector<Index> Alignment::take_best_detour(Edge& first, Edge& second) const {
  const int direct = likeness(first, second);
  if (direct >= same_value - 1) return {};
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
      if (score < best || (score != same_value && flat_.has_twin(side->vertex))) continue;
      const auto differences = [&](Edge edge) {
        return side == &first ? trial({{edge, second}}) : trial({{first, edge}});
      };
      if (score == best && (moved != side || differences(options[i].edge) >= differences(route[end].edge))) continue;
      best = score;
      moved = side;
      route = options;
      end = i;
    }
  }
  if (moved) *moved = route[end].edge;
  std::vector<Index> skipped;
  while (end != 0) skipped.push_back(route[end = route[end].previous].edge.vertex);
  return skipped;
}

void Alignment::connect(const Rewiring& place) {
  Edge first = place.before;
  Edge second = place.after;
  if (first.vertex != none && second.vertex != none) {
    const std::vector<Index> skipped = take_best_detour(first, second);
    for (const Index vertex : skipped) is_skipped_[vertex] = true;
    if (!skipped.empty()) skips_.emplace_back(skipped.back(), place);
  }
  const int score = likeness(first, second);
  if (score >= same_value - 1) return;
  if (first.vertex != none && second.vertex != none && first.output == second.output) {
    const Node& a = *at(first.vertex).node;
    const Node& b = *at(second.vertex).node;
    const int fresh = static_cast<int>(is_fresh(first.vertex)) + static_cast<int>(is_fresh(second.vertex));
    const bool are_operations = as<Op>(a) && as<Op>(b);
    const bool reads_same = same_operands(first.vertex, second.vertex);
    // Each pair uses up a fresh vertex, or ends the search, so there are only O(n) of them.
    const bool may_pair = fresh != 0 || reads_same;
    const bool is_edit = score != 0 && !as<Input>(a) && !as<Unbound>(a) &&
                         (!are_operations || score > same_kind || at(first.vertex).label == at(second.vertex).label ||
                          reads_alike(first.vertex, second.vertex));
    const bool is_replacement =
        are_operations && fresh != 0 && (reads_same || (fresh == 2 && reads_alike(first.vertex, second.vertex)));
    if ((may_pair && is_edit) || is_replacement || pairs.contains({first.vertex, second.vertex}))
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

/// Positive if two commuting pairs look more alike when one is swapped.
int Alignment::gain_by_swap(std::span<const Edge> a, std::span<const Edge> b) const {
  return reach(a[0], b[1]) + reach(a[1], b[0]) - reach(a[0], b[0]) - reach(a[1], b[1]);
}

/// How many differences lie in the first few pairs upstream, if those pairs of edges are taken as partners.
std::size_t Alignment::trial(std::vector<std::pair<Edge, Edge>> queue) const {
  constexpr std::size_t most_pairs = 128;
  std::size_t differences = 0;
  Set<std::pair<Index, Index>> seen;
  for (std::size_t i = 0; i < queue.size() && seen.size() < most_pairs; ++i) {
    const auto [x, y] = queue[i];
    const int score = likeness(x, y);
    if (score >= same_value - 1 || !seen.insert({x.vertex, y.vertex})) continue;
    if (score == 0 || at(x.vertex).label != at(y.vertex).label) ++differences;
    if (score == 0) continue;
    const std::vector<Edge>& a = at(x.vertex).operands;
    const std::vector<Edge>& b = at(y.vertex).operands;
    const std::size_t swap = at(x.vertex).commutes && at(y.vertex).commutes && gain_by_swap(a, b) > 0 ? 1 : 0;
    for (std::size_t k = 0; k < std::min({a.size(), b.size(), most_pairs}); ++k) queue.emplace_back(a[k], b[k ^ swap]);
  }
  return differences;
}

bool Alignment::is_swapped(std::span<const Edge> a, std::span<const Edge> b) const {
  const int gain = gain_by_swap(a, b);
  if (gain != 0 || a[0].vertex == a[1].vertex || b[0].vertex == b[1].vertex) return gain > 0;
  return trial({{a[0], b[1]}, {a[1], b[0]}}) < trial({{a[0], b[0]}, {a[1], b[1]}});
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
    if (at(first).commutes && at(second).commutes && is_swapped(a, b)) std::swap(b[0], b[1]);
    for (std::size_t i = 0; i < a.size(); ++i) connect({first, second, i, a[i], b[i]});
  }
}

void Alignment::follow(Edge first, Edge second, std::size_t position) {
  connect({none, none, position, first, second});
  drain();
}

void Alignment::pair_unread(const std::vector<Index>& unread) {
  // What both programs have as often is no change.
  Map<Index, int> surplus;
  for (const Index vertex : unread)
    surplus.set(at(vertex).value, surplus.get(at(vertex).value).value_or(0) + (at(vertex).is_second ? 1 : -1));
  std::vector<Index> firsts;
  std::vector<Index> seconds;
  for (const Index vertex : unread) {
    const int side = at(vertex).is_second ? 1 : -1;
    if (surplus.at(at(vertex).value) * side <= 0) continue;
    surplus.set(at(vertex).value, surplus.at(at(vertex).value) - side);
    (side == 1 ? seconds : firsts).push_back(vertex);
  }

  // The likest go first. Each is tried against its neighbours in the order of the files, to bound the time.
  constexpr std::size_t window = 32;
  std::vector<std::tuple<int, std::size_t, std::size_t>> options;
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    for (std::size_t j = i - std::min(i, window); j < std::min(seconds.size(), i + window); ++j) {
      const int score = likeness({firsts[i]}, {seconds[j]});
      const bool is_other_weight = as<Constant>(*at(firsts[i]).node) && score == same_kind;
      if (score != 0 && !is_other_weight) options.emplace_back(-score, i, j);
    }
  }
  std::ranges::sort(options);
  for (const auto& [score, i, j] : options) {
    if (firsts[i] == none || seconds[j] == none ||
        (flat_.has_twin(firsts[i]) && flat_.has_twin(seconds[j]) && firsts.size() + seconds.size() > 2))
      continue;
    pair(std::exchange(firsts[i], none), std::exchange(seconds[j], none));
    drain();
  }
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
  // A vertex that turned out to have a partner was not inserted: the edge was moved to it.
  for (const auto& [vertex, place] : std::exchange(skips_, {})) {
    if (is_paired_[vertex]) rewirings.push_back(place);
  }
  using Key = std::optional<std::uint64_t>;
  const auto shape_of = [&](Index vertex) {
    const auto* constant = as<Constant>(*at(vertex).node);
    return constant ? hash_value(tensor_type(constant->value)) : at(vertex).skeleton;
  };
  pair_leftovers_by([&](Index vertex) { return Key(hash_value(std::pair(name_of(vertex), shape_of(vertex)))); });
  pair_leftovers_by([&](Index vertex) -> Key {
    // A large weight that both programs have marks its reader.
    for (const Edge edge : at(vertex).operands) {
      const auto* constant = edge.vertex == none ? nullptr : as<Constant>(*at(edge.vertex).node);
      const std::optional<TensorType> type = constant ? tensor_type(constant->value) : std::nullopt;
      if (type && type->element_count() > 16 && flat_.has_twin(edge.vertex)) return at(edge.vertex).value;
    }
    return std::nullopt;
  });
}

}  // namespace congru::graph
