#pragma once

#include <congru/containers/groups.hpp>

#include "inspect/diff/alignment.hpp"

namespace congru::graph {

/// The operations that only one program has, in regions: each is a value, and all that exists only to compute that. A
/// region of each program make one replacement if they give their value to the same reader, or the same name.
class Regions {
 public:
  struct Region {
    std::vector<Index> removed, added;  ///< Operations, with the last result at the end.
    bool has_constant = false;          ///< A constant gives its value in the other program.
  };

  Regions(const Comparison& both, const Alignment& alignment);

  /// Whether a region explains why partners read different things there. If not, the edge has moved.
  bool explains(const Alignment::Place& place);

  /// Call it after `explains` has seen every place.
  [[nodiscard]] std::vector<Region> list();
  /// What one side of a replacement reads and the other does not, although both programs have it.
  [[nodiscard]] std::vector<Edge> inputs_left_out(const std::vector<Index>& side,
                                                  const std::vector<Index>& other) const;
  /// Whether all that reads a vertex is in a region.
  [[nodiscard]] bool has_only_new_readers(Index vertex) const { return readers_[vertex] == Readers::lone; }

 private:
  enum class Readers : std::uint8_t { none, lone, other };

  [[nodiscard]] bool is_member(Index vertex) const;
  [[nodiscard]] bool leads_to(std::vector<Index> found, Edge other) const;
  [[nodiscard]] std::vector<Pair> namesakes() const;

  const Comparison& both_;
  const Alignment& alignment_;
  const Dataflow& flow_;
  std::vector<Readers> readers_;
  Groups groups_;
  std::vector<Index> folded_;
};

}  // namespace congru::graph
