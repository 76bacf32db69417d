#pragma once

#include <congru/containers/set.hpp>
#include <deque>

#include "formats/onnx/writer/placement.hpp"

namespace congru::formats::onnx {

/// Names the values and the nodes of a main graph or a function.
///
/// The interface comes first. Then each value keeps its own name, unless its graph or one around it has that already. A
/// name that hid another in the file still does, if no reader would then find the wrong value: ONNX Runtime's
/// BeamSearch knows its subgraphs' inputs by name. The rest get names that nothing has anywhere.
class Naming {
 public:
  struct Output {
    std::string_view name;
    bool needs_identity = false;  ///< The value has another name, or is not the graph's own.
  };

  /// `program` is null for a function. Both must outlive this.
  Naming(const Placement& placement, const graph::Program* program);

  /// Empty for an omitted input or output.
  [[nodiscard]] std::string_view of(Edge value) const {
    return value.vertex == none ? std::string_view() : names_[first_name_[value.vertex] + value.output];
  }
  [[nodiscard]] std::string_view of_node(Index vertex) const { return node_names_[vertex]; }
  [[nodiscard]] std::span<const Output> outputs(Index graph) const { return outputs_.at(graph); }

  /// Whether a value of that graph, or of one around it, has the name of an earlier or an outer value.
  [[nodiscard]] bool hides_a_name(Index graph) const;

  /// Whether an operator that is not standard holds that graph. It may know its inputs and outputs by their names and
  /// types.
  [[nodiscard]] bool is_foreign(Index graph) const { return foreign_graphs_.contains(graph); }

 private:
  struct Claim {
    Index graph;
    Edge value;
  };
  /// What one graph and those inside it read, and the names that it has taken from others.
  struct Hiding {
    Index graph = none;
    Set<std::string_view> outer_names = {};
    Set<std::string_view> names_read_beside = {};  // The outer names that the other subgraphs of its node read.
    Map<Index, Index> places = {};                 // Of its own members.
    Map<Index, Index> last_reads = {};             // Of its own values, as such a place. None is the end.
    Set<std::string_view> hidden = {};
  };

  std::string_view& slot(Edge value) { return names_[first_name_[value.vertex] + value.output]; }
  template <class F>
  void each_value(Index graph, const F& f) const;
  [[nodiscard]] bool hid_in_its_file(std::string_view name, Edge value, Edge other) const;
  [[nodiscard]] bool is_own_node(Edge value, Index graph) const {
    return value.vertex != none && flow_[value.vertex].is == Is::op && placement_.graph_of(value.vertex) == graph;
  }
  [[nodiscard]] bool is_port(std::string_view name, Index graph) const;
  void find_reads(Index graph);
  void find_reads_beside(Index sibling);
  [[nodiscard]] bool would_be_overwritten(Edge value, std::string_view name) const;
  bool may_hide(std::string_view name, Index graph, Edge value, const Claim& other);
  bool claim(std::string_view name, Index graph, Edge value = {});
  std::string_view fresh(std::string_view stem, Index graph);
  void name_public_outputs(Index graph, const std::vector<std::string_view>& names);
  void name_foreign_outputs(Index graph);
  void name_other_outputs(Index graph);
  void name_values(Index graph);
  void name_nodes(Index graph);

  const Placement& placement_;
  const Dataflow& flow_;
  const graph::Program* program_;
  std::vector<Index> first_name_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> node_names_;
  Map<Index, std::vector<Output>> outputs_;
  Map<std::string_view, Claim> claims_;  // The latest graph that has each name, short of hiding it.
  Hiding hiding_;
  Map<Index, Index> owners_;  // From a subgraph to its operation.
  Set<Index> hiding_graphs_;
  Set<Index> foreign_graphs_;
  Set<Index> training_graphs_;    // Bindings know their values by name, so those never change.
  Set<std::string_view> wanted_;  // Every name in an origin. It is filled for the first new one.
  Map<std::string_view, std::size_t> last_suffixes_;
  std::deque<std::string> new_names_;
};

}  // namespace congru::formats::onnx
