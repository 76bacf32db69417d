#include "inspect/diff/alignment.hpp"

#include <algorithm>
#include <ranges>

namespace congru::graph {
namespace {

/// Offering each of one list with each of another is given up beyond this.
constexpr std::size_t most_combinations = 1024;
/// Readers are also looked for behind conversions, if those are among the first so many.
constexpr std::size_t most_conversions = 8;

}  // namespace

Alignment::Alignment(const Comparison& both, std::span<const Place> ports, CloseWeights close_weights)
    : both_(both), flow_(both.flow), is_paired_(flow_.size()) {
  for (const Place& port : ports) offer(port);
  for (const auto& [first, second] : both.roots | std::views::drop(1)) offer(first, second, Lead::place);
  for (Index slot = 0; slot < both.slots(); slot += 2) offer_readers(slot, slot + 1);
  drain(Evidence::same_skeleton);
  offer_names();
  drain(Evidence::undecided);

  std::vector<Index> weights;
  for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
    if (flow_[vertex].is == Is::constant && is_open(vertex) && !constants_.is_untouched(vertex))
      weights.push_back(vertex);
  }
  for (const auto& [first, second] : close_weights(weights)) offer(first, second, Lead::name);
  drain(Evidence::undecided);
  offer_unread();
  do {
    drain(Evidence::guess);
    for (const Place& place : std::exchange(open_places_, {})) offer_detours(place);
  } while (!std::ranges::all_of(queues_, &Queue::empty));
  drop_repeated_pairs();
}

/// Copies of one value are alike to the search. Of their pairs, only as many can be true as each program has copies.
/// Those with one name are the likeliest, and then the later ones, which were found by their place.
void Alignment::drop_repeated_pairs() {
  const auto is_sole = [&](const Pair& pair) {
    return both_.copies(pair.first) == 1 && both_.copies(pair.second) == 1;
  };
  const auto repeated = std::ranges::stable_partition(pairs, is_sole);
  std::ranges::reverse(repeated);
  std::ranges::stable_partition(
      repeated, [&](const Pair& pair) { return flow_.name_of({pair.first}) == flow_.name_of({pair.second}); });
  Set<Pair> taken;  // A vertex, and its partner's value.
  const auto is_repeat = [&](const Pair& pair) {
    const Pair first(pair.first, both_.value(pair.second));
    const Pair second(pair.second, both_.value(pair.first));
    return taken.contains(first) || !taken.insert(second) || !taken.insert(first);
  };
  pairs.erase(std::remove_if(repeated.begin(), repeated.end(), is_repeat), pairs.end());
}

/// A value may have as many different partners as its program has copies of it. So there are only O(n) pairs.
bool Alignment::may_pair(Index first, Index second, Evidence evidence) const {
  if (agree({first}, {second})) return !is_paired_[first] || !is_paired_[second];
  if (evidence > Evidence::same_skeleton && resemblance_.partner_count(first) != 0 &&
      resemblance_.partner_count(second) != 0)
    return false;
  const auto has_room = [&](Index vertex) { return resemblance_.partner_count(vertex) < both_.copies(vertex); };
  return has_room(first) && has_room(second);
}

void Alignment::offer(Index first, Index second, Lead lead) {
  if (both_.kind(first) != both_.kind(second) || both_.value(first) == both_.value(second) ||
      !may_pair(first, second, Evidence::same_inputs))
    return;
  const Is is = flow_[first].is;
  if (is == Is::input || is == Is::unbound) return;  // A graph's inputs are joined when it is paired.
  Evidence evidence = Evidence::no;
  if (is == Is::constant) {
    if (lead >= Lead::unread) evidence = weigh_constants(both_, constants_, {first, second}, lead);
  } else if (agree({first}, {second}) || is == Is::graph) {
    if (lead == Lead::place) evidence = Evidence::same_inputs;
  } else {
    evidence = weigh_operations(resemblance_, {first, second}, lead);
  }
  if (evidence != Evidence::no) wait(evidence, {first, second});
}

void Alignment::offer(const Place& place) {
  if (place.first.vertex == none || place.second.vertex == none) return;
  if (place.first.output == place.second.output) offer(place.first.vertex, place.second.vertex, Lead::place);
  if (agree(place.first, place.second)) return;
  open_places_.push_back(place);
  const Edge first = both_.source(place.first);
  const Edge second = both_.source(place.second);
  if (both_.kind(place.first.vertex) != both_.kind(place.second.vertex) && first.output == second.output)
    offer(first.vertex, second.vertex, Lead::place);
}

void Alignment::offer_places(Index first, Index second) {
  for (const Place& place : places(first, second)) offer(place);
}

void Alignment::offer_readers(Index first_slot, Index second_slot) {
  for (const std::size_t side : {0U, 1U}) {
    std::vector<Index>& found = open_readers_[side];
    const auto add = [&](Index slot) {
      const auto readers = both_.readers(slot);
      if (readers.size() + found.size() <= most_combinations)
        std::ranges::copy_if(readers, std::back_inserter(found), [&](Index reader) { return is_open(reader); });
    };
    found.clear();
    add(side == 0 ? first_slot : second_slot);
    for (std::size_t i = 0; i < std::min(found.size(), most_conversions); ++i) {
      if (both_.is_conversion(found[i])) add(both_.slot(found[i]));
    }
    if (found.empty()) return;
  }
  if (open_readers_[0].size() * open_readers_[1].size() > most_combinations) return;
  for (const Index first : open_readers_[0]) {
    for (const Index second : open_readers_[1]) offer(first, second, Lead::operand);
  }
}

void Alignment::pair(Index first, Index second) {
  pairs.emplace_back(first, second);
  is_paired_[first] = true;
  is_paired_[second] = true;
  const auto join = [&](Index a, Index b) {
    const bool are_new_partners = resemblance_.make_partners(a, b);
    if (are_new_partners) offer_readers(both_.slot(a), both_.slot(b));
  };
  join(first, second);
  if (flow_[first].is == Is::graph) {
    for (std::size_t i = 0; i < std::min(flow_.inputs(first).size(), flow_.inputs(second).size()); ++i)
      join(flow_.inputs(first)[i].vertex, flow_.inputs(second)[i].vertex);
  }
  if (resemblance_.is_order_open(first, second)) return wait(Evidence::undecided, {first, second});
  offer_places(first, second);
}

/// Weak candidates are ranked only now, since most have been settled by stronger ones meanwhile.
std::optional<Pair> Alignment::take(Evidence evidence) {
  auto& [waiting, ranked] = queues_[static_cast<std::size_t>(evidence)];
  while (!waiting.empty()) {
    const Pair candidate = waiting.front();
    waiting.pop_front();
    if (evidence < Evidence::shared_input) return candidate;
    const auto [first, second] = candidate;
    if (may_pair(first, second, evidence))
      ranked.emplace(resemblance_.differences_upstream({{{first}, {second}}}), candidate);
  }
  return ranked.empty() ? std::nullopt : std::optional(ranked.extract(ranked.begin()).mapped());
}

void Alignment::drain(Evidence weakest) {
  const std::span queues = std::span(queues_).first(static_cast<std::size_t>(weakest) + 1);
  while (true) {
    const auto strongest = std::ranges::find_if_not(queues, &Queue::empty);
    if (strongest == queues.end()) return;
    const auto evidence = static_cast<Evidence>(strongest - queues.begin());
    const std::optional<Pair> next = take(evidence);
    if (next && evidence == Evidence::undecided) {
      offer_places(next->first, next->second);
    } else if (next && may_pair(next->first, next->second, evidence)) {
      pair(next->first, next->second);
    }
  }
}

/// Names are trusted if a fair share are in both programs, and most of those on vertices that are, or could be,
/// partners.
void Alignment::judge_names() {
  Map<std::string_view, Index> first;
  std::size_t second = 0;
  std::size_t right = 0;
  std::size_t wrong = 0;
  for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
    const std::string_view name = flow_[vertex].is <= Is::constant ? flow_.name_of({vertex}) : "";
    if (name.empty()) continue;
    if (!both_.is_second(vertex)) {
      first.set(name, vertex);
      continue;
    }
    ++second;
    const Index* namesake = first.lookup(name);
    if (!namesake) continue;
    const bool could_pair = both_.kind(*namesake) == both_.kind(vertex) && (is_lone(*namesake) || is_lone(vertex));
    ++(could_pair || agree({*namesake}, {vertex}) ? right : wrong);
  }
  trusts_names = 2 * wrong <= right && 4 * right >= std::min(first.size(), second);
}

void Alignment::offer_names() {
  const auto is_candidate = [&](Index vertex) { return flow_[vertex].is == Is::op && is_open(vertex); };
  const auto has_some = [&](bool is_second) {
    return std::ranges::any_of(std::views::iota(Index{0}, flow_.size()), [&](Index vertex) {
      return both_.is_second(vertex) == is_second && flow_[vertex].is <= Is::constant && !is_paired_[vertex] &&
             (both_.is_surplus(vertex) || (flow_[vertex].is == Is::constant && !constants_.is_untouched(vertex) &&
                                           constants_.has_namesake(vertex)));
    });
  };
  if (!has_some(false) || !has_some(true)) return;
  judge_names();
  if (!trusts_names) return;
  for (const auto& [first, second] : constants_.namesakes()) offer(first, second, Lead::name);
  for (const bool is_of_node : {false, true}) {
    Map<std::string_view, Index> first;
    for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
      const Origin* origin = is_candidate(vertex) ? flow_[vertex].op().origin.get() : nullptr;
      const std::string_view name = !origin ? "" : is_of_node ? origin->name.view() : flow_.name_of({vertex});
      if (name.empty()) continue;
      if (!both_.is_second(vertex)) {
        first.set(name, first.contains(name) ? none : vertex);
      } else if (const Index old = first.get(name).value_or(none); old != none) {
        offer(old, vertex, Lead::name);
      }
    }
  }
}

/// Being unread is a place too. It is evidence for a constant only if no other of its type has changed.
void Alignment::offer_unread() {
  std::map<std::pair<Index, std::uint64_t>, std::array<std::vector<Index>, 2>> groups;
  Set<Index> slots;
  for (Index graph = 0; graph < flow_.size(); ++graph) {
    for (const auto [vertex, output] : flow_[graph].is == Is::graph ? flow_.others(graph) : std::span<const Edge>()) {
      if (!is_open(vertex) || constants_.is_untouched(vertex) || !slots.insert(both_.slot(vertex))) continue;
      const std::uint64_t type = flow_[vertex].is == Is::constant ? hash_value(tensor_type(both_.tensor(vertex))) : 0;
      groups[{both_.kind(vertex), type}][both_.is_second(vertex) ? 1 : 0].push_back(vertex);
    }
  }
  for (const auto& [key, sides] : groups) {
    const auto& [a, b] = sides;
    const bool is_few = a.size() * b.size() <= most_combinations;
    for (std::size_t i = 0; i < a.size() && (flow_[a[i]].is != Is::constant || a.size() + b.size() == 2); ++i) {
      for (std::size_t j = is_few ? 0 : i; j < std::min(b.size(), is_few ? b.size() : i + 1); ++j)
        offer(a[i], b[j], Lead::unread);
    }
  }
}

/// Looks for partners behind a few operations that were inserted, removed or replaced.
void Alignment::offer_detours(const Place& place) {
  constexpr std::size_t most_passed = 12;
  if (agree(place.first, place.second)) return;
  const auto upstream = [&](Index start) {
    std::vector<Index> found;
    const auto add = [&](Index vertex) {
      if (vertex != none && flow_[vertex].is == Is::op && is_open(vertex) && found.size() < most_passed &&
          std::ranges::count(found, vertex) == 0)
        found.push_back(vertex);
    };
    add(start);
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (const Edge read : flow_.operands(found[i])) add(read.vertex);
    }
    return found;
  };
  const std::vector<Index> a = upstream(place.first.vertex);
  const std::vector<Index> b = upstream(place.second.vertex);
  for (std::size_t passed = 1; passed + 1 < a.size() + b.size(); ++passed) {
    for (std::size_t i = passed - std::min(passed, b.size() - 1); !b.empty() && i <= passed && i < a.size(); ++i)
      offer(a[i], b[passed - i], Lead::detour);
  }
}

}  // namespace congru::graph
