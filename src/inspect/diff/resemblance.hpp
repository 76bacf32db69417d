#pragma once

#include <congru/containers/set.hpp>

#include "inspect/diff/comparison.hpp"

namespace congru::graph {

/// A vertex of the first program, and one of the second.
using Pair = std::pair<Index, Index>;

/// How alike the values of two programs are, given the ones that have been made partners so far.
///
/// Two values *agree* if they compute the same or are partners. Others have an *affinity*, which rises with the depth
/// to which their operators upstream are the same. In `Relu(Conv(x, v))` and `Relu(Conv(x, w))` only a weight differs,
/// so the two have one *skeleton*. Each function takes its first argument from the first program.
class Resemblance {
 public:
  /// What two vertices read at one position.
  struct Place {
    std::size_t position;
    Edge first, second;
  };

  /// The comparison must outlive this.
  explicit Resemblance(const Comparison& both) : both(both), flow_(both.flow), partner_counts_(both.slots()) {}

  /// Makes the values of two vertices partners. Returns false if they agree already.
  bool make_partners(Index first, Index second);
  /// How many partners the value of a vertex has.
  [[nodiscard]] Index partner_count(Index vertex) const { return partner_counts_[both.slot(vertex)]; }

  [[nodiscard]] bool agree(Edge first, Edge second) const;
  /// Whether they have one skeleton, or agree once one vertex is passed over.
  [[nodiscard]] bool nearly_agree(Edge first, Edge second) const;
  /// Whether one of two operations only reads the other's counterpart, as the outer Neg of `Neg(Neg(x))` does against
  /// `Neg(x)`.
  [[nodiscard]] bool is_inserted(Index first, Index second) const;
  /// An estimate of the edits that lie upstream, if each of these pairs were partners. It looks at only a few vertices.
  [[nodiscard]] std::size_t differences_upstream(std::vector<std::pair<Edge, Edge>> queue) const;

  /// Whether the commuting operands of two operations look more alike crosswise.
  [[nodiscard]] bool looks_swapped(Index first, Index second) const { return gain_by_swap(first, second) > 0; }
  /// Whether they look as alike in either order.
  [[nodiscard]] bool is_order_open(Index first, Index second) const { return gain_by_swap(first, second) == 0; }
  /// The edges of two vertices, with commuting operands in the order that fits best. They last until the next call.
  std::span<const Place> places(Index first, Index second) const;

  const Comparison& both;

 private:
  [[nodiscard]] int affinity(Edge first, Edge second) const;
  [[nodiscard]] int affinity_with_detour(Edge first, Edge second) const;
  [[nodiscard]] std::optional<int> gain_by_swap(Index first, Index second) const;
  [[nodiscard]] bool fits_better_swapped(Index first, Index second) const;

  const Dataflow& flow_;
  Set<Pair> partners_;                 // As values, not vertices.
  std::vector<Index> partner_counts_;  // For each slot, how often it is in `partners_`.
  mutable std::vector<Place> places_;
};

/// Whether two constants are tensors of one shape.
bool have_one_shape(const Comparison& both, Index first, Index second);

}  // namespace congru::graph
