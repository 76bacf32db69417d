#pragma once

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {

using graph::Dataflow;
using graph::Edge;
using graph::Is;
using graph::origin_of;

/// The terms of a main graph or a function, with a vertex for each place where one is written.
struct Homes {
  /// The graph that a vertex stands in. None for the root, and for an input's default.
  [[nodiscard]] Index graph_of(Index vertex) const { return graphs_around[vertex]; }

  Dataflow flow;
  Index root = none;
  std::vector<Index> graphs_around;
};

/// It is an error if an input is read outside its graph, if graphs nest too deep, or if it takes too many copies. The
/// graph must outlive the result.
Homes find_homes(const graph::Graph& root);

/// What the reader made a constant of, since it counts: a graph's unknown fields, or its public names. Null for any
/// other constant.
const graph::OpaqueAttr* stand_in(const graph::Constant& constant);

/// Calls `f` with each vertex that must be in scope where this one stands, or inside it if it is a graph.
template <class F>
void each_needed(const Dataflow& flow, Index vertex, const F& f) {
  const std::size_t ports = flow[vertex].is == Is::graph ? 2 * flow.inputs(vertex).size() : 0;
  for (const Edge edge : flow.edges(vertex).subspan(ports)) {
    if (edge.vertex != none) f(edge.vertex);
  }
}

}  // namespace congru::formats::onnx
