#pragma once

#include <congru/containers/set.hpp>
#include <unordered_map>

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {

using graph::Dataflow;
using graph::Edge;
using graph::Is;
using graph::origin_of;

/// Says in which graph each operation and constant of a main graph or a function is written, and in what order.
///
/// A term must stand in a graph around all its readers, and inside those whose inputs it depends on. Of these it takes
/// the one that lists it among its `effects`, or else the one that it came from, or else the innermost. The order is
/// the file's, and what is new comes just before its first reader.
class Placement {
 public:
  /// It is an error if an input is read outside its graph, or if graphs nest too deep.
  explicit Placement(Ref<graph::Graph> root);

  /// The graph that a vertex stands in. None for the root, and for a constant that is only an input's default.
  [[nodiscard]] Index graph_of(Index vertex) const { return graph_of_[vertex]; }
  [[nodiscard]] bool encloses(Index outer, Index inner) const;
  /// A graph's operations and constants, in order.
  [[nodiscard]] std::span<const Index> members(Index graph) const { return graphs_.at(graph).members; }
  /// A graph, and those inside it.
  [[nodiscard]] std::span<const Index> within(Index graph) const;
  /// Whether several attributes hold that graph, or one around it.
  [[nodiscard]] bool is_repeated(Index graph) const { return graphs_.at(graph).is_repeated; }

  Dataflow flow;
  Index root;
  std::vector<Index> graphs;  ///< Each before those inside it, and those before the next.

 private:
  struct Site {
    Index depth = 0;
    std::size_t place = 0;  // In `graphs`.
    bool is_repeated = false;
    std::vector<Index> members;
    std::vector<Index> inner;
  };

  bool bind_inputs();
  [[nodiscard]] std::vector<Set<Index>> graphs_needed() const;
  [[nodiscard]] Index around(Index a, Index b) const;
  [[nodiscard]] Index home(Index vertex, Index listed_by, const Set<Index>& needed) const;
  void place();
  void sort();

  Ref<graph::Graph> held_;
  std::vector<Index> graph_of_;
  std::unordered_map<Index, Site> graphs_;
};

}  // namespace congru::formats::onnx
