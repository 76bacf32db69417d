// Two programs as one array of vertices, with what is needed to line them up.
#pragma once

#include <array>
#include <congru/graph/model.hpp>
#include <congru/structure/equal.hpp>

namespace congru::graph {

using Index = std::uint32_t;
inline constexpr Index none = ~Index{0};

/// One output of a vertex.
struct Edge {
  Index vertex = none;  ///< None for an omitted input.
  Index output = 0;
};

/// An operation, a constant, an input or a graph. An operation's subgraphs follow its inputs, as operands.
struct Vertex {
  static constexpr std::size_t horizons = 3;

  const Node* node;
  bool is_second;  ///< Which program it is in.
  bool commutes = false;
  std::vector<Edge> operands;
  Index unordered = 0;  ///< How many of the last operands are in no order.

  Index kind = 0;                              ///< The same for one operator, and for all constants.
  Index label = 0;                             ///< The same if all but the operands is.
  Index value = 0;                             ///< The same for vertices that compute the same, in either program.
  std::uint64_t skeleton = 0;                  ///< A hash of all that is upstream, but for weights and attributes.
  std::array<std::uint64_t, horizons> near{};  ///< The same, to a depth of one, two and three.
};

class Flat {
 public:
  /// Adds a graph and all that it reads, operands first. `input_keys` say which of its inputs are the same
  /// in both programs. Without them, inputs are known by position.
  Index add(const Graph& graph, bool is_second, const Array<String>& input_keys = {});

  /// The vertex of a term that was added, or none.
  [[nodiscard]] Index find(const Node& term) const { return edges_.get(&term).value_or(Edge()).vertex; }

  /// Whether the other program computes the same somewhere.
  [[nodiscard]] bool has_twin(Index vertex) const { return sides_[vertices[vertex].value] == both_sides; }

  std::vector<Vertex> vertices;

 private:
  static constexpr std::uint8_t both_sides = 3;
  /// What a vertex is, apart from its operands.
  using Label = std::tuple<Ref<>, Map<String, Value>, Array<bool>, String>;

  Edge finish(const Node& node, bool is_second, std::span<const Edge> operands);
  void number(Vertex& vertex, Label label);

  Map<const Node*, Edge> edges_;
  Map<const Node*, String> input_keys_;
  StructuralMap<Label, Index> labels_;
  Map<std::pair<const void*, const void*>, Index> kinds_;
  Map<std::vector<std::uint64_t>, Index> values_;
  std::vector<std::uint8_t> sides_;  // For each value, a bit for each program that has it.
};

/// Such as `(i64[], bool[])`.
std::string input_types(const Graph& graph);

/// The attributes of an operation that are not subgraphs.
Map<String, Value> plain_attributes(const Op& op);

}  // namespace congru::graph
