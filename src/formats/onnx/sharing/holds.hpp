#pragma once

#include "formats/onnx/sharing/runtime_graph.hpp"

namespace congru::formats::onnx {

/// The definitions that are held apart from their twins for a runtime's sake. Each one has its reason in the Source,
/// where the next lift finds it.
class Holds {
 public:
  /// Both must outlive this.
  Holds(Source& source, const RuntimeGraph& graph) : source_(source), graph_(graph), is_held_(graph.size()) {}

  [[nodiscard]] bool has(Index index) const { return is_held_[index]; }
  void add(Index index, Reason reason);
  /// Also holds all that the constant is folded from, but for what the runtime ties anyway.
  void add_constant(Index constant, Reason reason);

  /// Whether a held definition has a twin. If none has, holding them changes nothing.
  [[nodiscard]] bool has_a_twin() const;

 private:
  Source& source_;
  const RuntimeGraph& graph_;
  std::vector<bool> is_held_;
};

/// Holds what one reader needs for itself, whatever else is merged: a node that may vanish and that a subgraph reads,
/// and a constant that a runtime or a quantiser changes for its reader.
void hold_private_operands(const RuntimeGraph& graph, Holds& holds);

}  // namespace congru::formats::onnx
