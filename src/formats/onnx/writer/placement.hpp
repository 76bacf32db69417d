#pragma once

#include <unordered_map>

#include "formats/onnx/writer/homes.hpp"

namespace congru::formats::onnx {

/// A main graph or a function as a file has it: each vertex stands in one graph, and the members of a graph have an
/// order. That order is the file's, and what is new comes just before its first reader.
class Placement : public Homes {
 public:
  /// The graph must outlive this.
  explicit Placement(const graph::Graph& root);

  [[nodiscard]] bool encloses(Index outer, Index inner) const;
  /// A graph's operations and constants, in order.
  [[nodiscard]] std::span<const Index> members(Index graph) const { return graphs_.at(graph).members; }
  /// A graph, and those inside it.
  [[nodiscard]] std::span<const Index> within(Index graph) const;

  std::vector<Index> graphs;  ///< Each before those inside it, and those before the next.

 private:
  struct Site {
    Index depth = 0;
    std::size_t place = 0;  // In `graphs`.
    std::vector<Index> members;
    std::vector<Index> inner;
  };

  void list_graphs();
  void sort();

  std::unordered_map<Index, Site> graphs_;
};

}  // namespace congru::formats::onnx
