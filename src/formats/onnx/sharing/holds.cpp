#include "formats/onnx/sharing/holds.hpp"

#include <congru/containers/set.hpp>

namespace congru::formats::onnx {
namespace {

/// A runtime folds such an Add into the layer before it, and a quantiser then sees a bias.
bool adds_a_bias(const RuntimeGraph& graph, Index node) {
  if (!graph.source.is(graph.definition(node), "Add")) return false;
  bool follows_a_layer = false;
  graph.each_operand(node, [&](Index producer, Index /*position*/) {
    const Definition& layer = graph.definition(producer);
    follows_a_layer |= graph.source.is(layer, "MatMul") || graph.source.is(layer, "Conv");
  });
  return follows_a_layer;
}

/// On a CPU, most f16 operands are widened to f32. A constant is widened once if only one node needs that, and
/// otherwise in each run. So of the twins that need widening, only the first may take in the others.
class Widening {
 public:
  explicit Widening(const RuntimeGraph& graph) : graph_(graph) {}

  /// Notes that the reader has the constant, and returns whether sharing the constant would then cost time.
  bool add_reader(Index constant, Index reader) {
    if (!graph_.is_half(constant) || graph_.is_constant(reader) || looks_up_an_input(reader)) return false;
    const Ref<graph::Term>& value = graph_.likeness(graph_.survivor(constant));
    if (is_small_enough_to_tie(value)) return true;
    const Index first = first_widened_.get_or_set(value.get(), constant);
    return first != constant;
  }

 private:
  /// The table of an embedding is not widened.
  [[nodiscard]] bool looks_up_an_input(Index reader) const {
    const Source& source = graph_.source;
    const Definition& node = graph_.definition(reader);
    return source.is(node, "Gather") && node.inputs.size() == 2 &&
           source.producer(source.uses[node.inputs.first + 1]) == none;
  }

  const RuntimeGraph& graph_;
  Map<const Node*, Index> first_widened_;  // By likeness.
};

}  // namespace

void Holds::add(Index index, Reason reason) {
  hold(source_.definitions[index].reason, reason);
  is_held_[index] = true;
}

void Holds::add_constant(Index constant, Reason reason) {
  graph_.walk_upstream(constant, [&](Index index) {
    if (has(index) || (index != constant && graph_.is_tied(index))) return false;
    add(index, reason);
    return true;
  });
}

bool Holds::has_a_twin() const {
  Set<const Node*> held;
  for (Index index = 0; index < graph_.size(); ++index) {
    if (has(index)) held.insert(graph_.likeness(index).get());
  }
  if (held.empty()) return false;
  Set<const Node*> met;
  for (Index index = 0; index < graph_.size(); ++index) {
    const Node* likeness = graph_.likeness(index).get();
    if (!held.contains(likeness)) continue;
    if (met.contains(likeness)) return true;
    met.insert(likeness);
  }
  return false;
}

void hold_private_operands(const RuntimeGraph& graph, Holds& holds) {
  // A runtime does not remove a node that a subgraph reads, so its twins must not come to be read there.
  graph.each_edge([&](Index producer, Index reader, Index /*position*/) {
    if (graph.crosses_graphs(producer, reader) && graph.facts(producer).may_vanish) holds.add(producer, Reason::fusion);
  });
  Widening widening(graph);
  const auto is_private = [&](Index constant, Index reader, Index position) {
    if (graph.facts(reader).own_name.has(position)) return true;
    if (graph.is_tied(constant)) return false;
    if (graph.facts(reader).is_opaque || adds_a_bias(graph, reader)) return true;
    return widening.add_reader(constant, reader);
  };
  graph.each_edge([&](Index producer, Index reader, Index position) {
    if (graph.is_constant(producer) && is_private(producer, reader, position))
      holds.add_constant(producer, Reason::operand);
  });
}

}  // namespace congru::formats::onnx
