#pragma once

#include <cassert>
#include <congru/graph/graph.hpp>
#include <span>

namespace congru::graph {

using Index = std::uint32_t;
inline constexpr Index none = ~Index{0};

/// One output of a vertex.
struct Edge {
  Index vertex = none;  ///< None for an omitted input.
  Index output = 0;

  friend bool operator==(const Edge&, const Edge&) = default;
  friend std::uint64_t congru_hash(const Edge& edge) {
    return hash_value(std::uint64_t{edge.vertex} << 32U | edge.output);
  }
};

enum class Is : std::uint8_t { op, constant, input, unbound, graph };

/// Graphs as an array of vertices, each after all that it reads. A vertex is one object: an operation, a constant, an
/// input, an unbound name or a graph. What only a graph's `effects` hold has lost its readers, and is left out.
class Dataflow {
 public:
  struct Vertex {
    const Node* node;
    Index first_edge;
    Index operands;  ///< How many of its edges are an operation's inputs, or a graph's inputs, defaults and outputs.
    Index edges;     ///< The others are its subgraphs, or what nothing in it reads.
    Is is;

    [[nodiscard]] const Op& op() const { return assert(is == Is::op), static_cast<const Op&>(*node); }
    [[nodiscard]] const Constant& constant() const {
      return assert(is == Is::constant), static_cast<const Constant&>(*node);
    }
    [[nodiscard]] const Graph& graph() const { return assert(is == Is::graph), static_cast<const Graph&>(*node); }
  };

  Dataflow() = default;
  /// Here a node may have several vertices, so `find` knows none of them.
  Dataflow(std::vector<Vertex> vertices, std::vector<Edge> edges)
      : vertices_(std::move(vertices)), edges_(std::move(edges)) {}

  /// Adds a graph, which must outlive this, and all that it holds. Returns its vertex.
  Index add(const Graph& graph);
  /// What is added next shares no vertex with what is there.
  void forget() { vertex_of_ = {}; }

  [[nodiscard]] Index size() const { return static_cast<Index>(vertices_.size()); }
  [[nodiscard]] const Vertex& operator[](Index vertex) const { return vertices_[vertex]; }
  /// The vertex of a node, or of a Result's operation. None if it has none.
  [[nodiscard]] Index find(const Node& node) const;

  [[nodiscard]] std::span<const Edge> edges(Index vertex) const {
    return {edges_.data() + vertices_[vertex].first_edge, vertices_[vertex].edges};
  }
  [[nodiscard]] std::span<const Edge> operands(Index vertex) const {
    return edges(vertex).first(vertices_[vertex].operands);
  }
  [[nodiscard]] std::span<const Edge> others(Index vertex) const {
    return edges(vertex).subspan(vertices_[vertex].operands);
  }

  // These are for a graph.
  [[nodiscard]] std::span<const Edge> inputs(Index graph) const {
    return edges(graph).first(vertices_[graph].graph().inputs.size());
  }
  [[nodiscard]] std::span<const Edge> defaults(Index graph) const {
    return edges(graph).subspan(inputs(graph).size(), inputs(graph).size());
  }
  [[nodiscard]] std::span<const Edge> outputs(Index graph) const {
    return operands(graph).subspan(2 * inputs(graph).size());
  }

  /// The term of a value that is not omitted.
  [[nodiscard]] Ref<Term> term(Edge value) const;
  /// The name that its file gave a value. Empty if it has none.
  [[nodiscard]] std::string_view name_of(Edge value) const;
  /// Null if it has none.
  [[nodiscard]] const Label* label_of(Edge value) const;

 private:
  /// An earlier vertex that is the same random draw or unknown operation, or none.
  Index same_effect(const Op& op);

  std::vector<Vertex> vertices_;
  std::vector<Edge> edges_;
  Map<const Node*, Index> vertex_of_;  // An operation with an identity is also there under that.
};

}  // namespace congru::graph
