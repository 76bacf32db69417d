#pragma once

#include <congru/containers/set.hpp>

#include "graph/flat.hpp"

namespace congru::graph {

/// Finds which vertices of two programs play the same part, working back from their outputs until both
/// sides compute the same. One vertex may have several partners: a change can split what was merged.
class Alignment {
 public:
  /// A place where two partners read different things.
  struct Rewiring {
    Index first, second;  ///< The readers. None for an output of the program.
    std::size_t position;
    Edge before, after;
  };
  /// Vertices with one name may be partners, if nothing better is found.
  using NameOf = FunctionRef<std::string_view(Index)>;

  explicit Alignment(const Flat& flat)
      : flat_(flat), is_paired_(flat.vertices.size()), is_skipped_(flat.vertices.size()) {}

  /// Starts from two edges that must correspond, such as one output of each program.
  void follow(Edge first, Edge second, std::size_t position);
  /// Pairs the vertices that nothing reads. One may be listed several times, if the file repeats it.
  void pair_unread(const std::vector<Index>& unread);
  /// Pairs what lies behind a part that changed beyond recognition.
  void pair_leftovers(NameOf name_of);

  /// Whether the vertex was added or removed.
  [[nodiscard]] bool is_lone(Index vertex) const {
    return (is_skipped_[vertex] && !is_paired_[vertex]) || is_fresh(vertex);
  }

  Set<std::pair<Index, Index>> pairs;  ///< Partners that do not compute the same.
  std::vector<Rewiring> rewirings;

 private:
  /// What one side reaches by passing over a few vertices.
  struct Detour {
    Edge edge;
    std::size_t previous;  // The detour whose vertex this one passes over.
    int length;
  };

  [[nodiscard]] const Vertex& at(Index vertex) const { return flat_.vertices[vertex]; }
  [[nodiscard]] bool is_fresh(Index vertex) const { return !is_paired_[vertex] && !flat_.has_twin(vertex); }
  [[nodiscard]] int likeness(Edge first, Edge second) const;
  [[nodiscard]] std::vector<Detour> detours(Edge start) const;
  [[nodiscard]] bool same_operands(Index first, Index second) const;

  [[nodiscard]] bool reads_alike(Index first, Index second) const;
  [[nodiscard]] int reach(Edge x, Edge y) const;
  [[nodiscard]] int gain_by_swap(std::span<const Edge> a, std::span<const Edge> b) const;
  [[nodiscard]] std::size_t trial(std::vector<std::pair<Edge, Edge>> queue) const;
  [[nodiscard]] bool is_swapped(std::span<const Edge> a, std::span<const Edge> b) const;

  std::vector<Index> take_best_detour(Edge& first, Edge& second) const;
  void connect(const Rewiring& place);
  void pair(Index first, Index second);
  void drain();
  void pair_leftovers_by(FunctionRef<std::optional<std::uint64_t>(Index)> key_of);

  const Flat& flat_;
  std::vector<bool> is_paired_;
  std::vector<bool> is_skipped_;
  std::vector<std::pair<Index, Rewiring>> skips_;  // The first vertex that was passed over at each place.
  std::vector<std::pair<Index, Index>> pending_;   // A heap, with the pair nearest the outputs on top.
};

}  // namespace congru::graph
