// Finds which vertices of two programs play the same part, although they do not compute the same.
//
// It is a greedy matching. Candidates wait in queues by the strength of their evidence, and the strongest is paired
// first. A pair then offers its operands, which stand in one place, and its readers. So a match spreads from the
// outputs, from values that both programs have, and from names and close weights, until it meets a part that was
// replaced.
#pragma once

#include <congru/containers/set.hpp>
#include <deque>
#include <map>

#include "inspect/diff/comparison.hpp"

namespace congru::graph {

using Pair = std::pair<Index, Index>;

class Alignment {
 public:
  /// What two partners read at one position.
  struct Place {
    std::size_t position;
    Edge first, second;
  };
  /// Given the constants that have no partner, it returns the pairs that are close in value.
  using CloseWeights = FunctionRef<std::vector<Pair>(const std::vector<Index>&)>;

  /// `ports` are the outputs and defaults of the main graphs that correspond.
  Alignment(const Comparison& both, std::span<const Place> ports, CloseWeights close_weights);

  /// Whether two edges give the same value, or that of partners.
  [[nodiscard]] bool agree(Edge first, Edge second) const;
  /// Whether the other program has nothing that computes the same or plays its part.
  [[nodiscard]] bool is_lone(Index vertex) const {
    return partners_[both_.slot(vertex)] == 0 && !both_.has_twin(vertex);
  }
  /// The edges of two partners, with commuting operands in the order that fits best. They last until the next call.
  std::span<const Place> places(Index first, Index second) const;

  std::vector<Pair> pairs;
  /// Exporters that number their values give one name to different ones.
  bool trusts_names = true;

 private:
  /// How a candidate was found.
  enum class Lead : std::uint8_t { operand, detour, unread, place, name };
  /// Strongest first. From `shared_input` on, the candidate with the fewest differences upstream goes first.
  enum class Evidence : std::uint8_t {
    same_inputs,
    same_skeleton,
    name,
    place,
    undecided,  // Partners already, whose commuting operands look alike. Other evidence may settle their order first.
    shared_input,
    weak_place,
    detour,
    guess,
    no,
  };
  struct Queue {
    [[nodiscard]] bool empty() const { return waiting.empty() && ranked.empty(); }

    std::deque<Pair> waiting;
    std::multimap<std::size_t, Pair> ranked;
  };
  struct Inputs {
    bool all_agree = true;
    Index shared = 0;           // They agree, perhaps but for conversions.
    bool share_one = false;     // One that is not a small constant.
    bool share_nearly = false;  // The same, but for one vertex between.
    bool fit = true;            // Their other constants could be versions of one weight.
    bool conflict = false;      // They read two weights that both programs have.
  };

  [[nodiscard]] int affinity(Edge first, Edge second) const;
  [[nodiscard]] int reach(Edge first, Edge second) const;
  [[nodiscard]] std::size_t differences_upstream(std::vector<std::pair<Edge, Edge>> queue) const;
  [[nodiscard]] std::optional<int> gain_by_swap(Index first, Index second) const;
  [[nodiscard]] bool is_swapped(Index first, Index second, bool looks_upstream) const;
  [[nodiscard]] bool is_inserted(Index first, Index second) const;
  [[nodiscard]] Inputs inputs_of(Index first, Index second) const;
  [[nodiscard]] Evidence weigh_operations(Index first, Index second, Lead lead) const;
  [[nodiscard]] Evidence weigh_constants(Index first, Index second, Lead lead) const;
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
  void index_constants();
  void judge_names();
  void drop_repeated_pairs();

  const Comparison& both_;
  const Dataflow& flow_;
  std::array<Queue, static_cast<std::size_t>(Evidence::no)> queues_;
  Set<Pair> values_;             // Of the pairs.
  std::vector<Index> partners_;  // For each slot, how many other values it is paired with.
  std::vector<bool> is_paired_;
  std::vector<bool> is_untouched_;  // A constant that the other program has, under the same name.
  std::array<Map<std::string_view, Index>, 2> constants_;
  std::vector<Place> open_places_;
  std::array<std::vector<Index>, 2> open_readers_;
  mutable std::vector<Place> places_;
};

}  // namespace congru::graph
