// Finds which vertices of two programs play the same part, although they do not compute the same.
//
// It is a greedy matching. Candidates wait in queues by the strength of their evidence, and the strongest is paired
// first. A pair then offers its operands, which stand in one place, and its readers. So a match spreads from the
// outputs, from values that both programs have, and from names and close weights, until it meets a part that was
// replaced.
#pragma once

#include <deque>
#include <map>

#include "inspect/diff/evidence.hpp"

namespace congru::graph {

class Alignment {
 public:
  using Place = Resemblance::Place;
  /// Given the constants that have no partner, it returns the pairs that are close in value.
  using CloseWeights = FunctionRef<std::vector<Pair>(const std::vector<Index>&)>;

  /// `ports` are the outputs and defaults of the main graphs that correspond.
  Alignment(const Comparison& both, std::span<const Place> ports, CloseWeights close_weights);

  /// Whether two edges give the same value, or that of partners.
  [[nodiscard]] bool agree(Edge first, Edge second) const { return resemblance_.agree(first, second); }
  /// Whether the other program has nothing that computes the same or plays its part.
  [[nodiscard]] bool is_lone(Index vertex) const {
    return resemblance_.partner_count(vertex) == 0 && !both_.has_twin(vertex);
  }
  /// The edges of two partners, with commuting operands in the order that fits best. They last until the next call.
  std::span<const Place> places(Index first, Index second) const { return resemblance_.places(first, second); }

  std::vector<Pair> pairs;
  /// Exporters that number their values give one name to different ones.
  bool trusts_names = true;

 private:
  struct Queue {
    [[nodiscard]] bool empty() const { return waiting.empty() && ranked.empty(); }

    std::deque<Pair> waiting;
    std::multimap<std::size_t, Pair> ranked;
  };

  [[nodiscard]] bool is_open(Index vertex) const { return !is_paired_[vertex] && both_.is_surplus(vertex); }
  [[nodiscard]] bool may_pair(Index first, Index second, Evidence evidence) const;

  void offer(Index first, Index second, Lead lead);
  void offer(const Place& place);
  void offer_places(Index first, Index second);
  void offer_readers(Index first_slot, Index second_slot);
  void offer_names();
  void offer_unread();
  void offer_detours(const Place& place);
  void pair(Index first, Index second);
  void wait(Evidence evidence, Pair pair) { queues_[static_cast<std::size_t>(evidence)].waiting.push_back(pair); }
  std::optional<Pair> take(Evidence evidence);
  void drain(Evidence weakest);
  void judge_names();
  void drop_repeated_pairs();

  const Comparison& both_;
  const Dataflow& flow_;
  std::array<Queue, static_cast<std::size_t>(Evidence::no)> queues_;
  Resemblance resemblance_{both_};
  NamedConstants constants_{both_};
  std::vector<bool> is_paired_;
  std::vector<Place> open_places_;
  std::array<std::vector<Index>, 2> open_readers_;
};

}  // namespace congru::graph
