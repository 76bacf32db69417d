#include "formats/onnx/sharing/fusions.hpp"

#include <algorithm>
#include <congru/containers/groups.hpp>

namespace congru::formats::onnx {
namespace {

/// A runtime inlines functions first, and the neighbours that a body's nodes then get are not modelled. So this calls
/// `f(index, neighbours)` with each such node, and the facts of all the model's operators together.
template <class F>
void each_inlined_node(const RuntimeGraph& graph, const F& f) {
  if (graph.source.functions.empty()) return;
  RuntimeFacts neighbours;
  for (const RuntimeFacts& facts : graph.source.runtime_facts) neighbours.absorb(facts);
  for (Index index = 0; index < graph.size(); ++index) {
    if (graph.is_in_function(index) && !graph.is_constant(index) && !graph.is_call(index)) f(index, neighbours);
  }
}

bool fuse_early(const RuntimeFacts& producer, const RuntimeFacts& reader) {
  return (producer.early_first & reader.early_second) != 0;
}

/// Whether the runtime rewrites this edge early, once the nodes that may vanish between its ends are gone.
bool is_rewritten_early(const RuntimeGraph& graph, Index survivor, Index reader) {
  const bool only_names_an_output =
      graph.facts(reader).holds_vanishing && graph.lifted_reason(reader) == Reason::output;
  // Each reader of a DequantizeLinear is given a copy of its own.
  const bool is_copied = graph.lifted_reason(survivor) == Reason::quantization;
  return only_names_an_output || is_copied || fuse_early(graph.facts(survivor), graph.facts(reader));
}

/// `family` has one bit set.
void mark_patterns_of_family(const RuntimeGraph& graph, Fusions family, std::vector<bool>& is_in_pattern) {
  const auto is_member = [&](Index index) {
    return (graph.facts(index).members & family) != 0 && !graph.is_constant(index);
  };
  Groups connected(graph.size());
  graph.each_edge([&](Index producer, Index reader, Index /*position*/) {
    if (is_member(producer) && is_member(reader)) connected.join(producer, reader);
  });
  std::vector<bool> has_anchor(graph.size());
  for (Index index = 0; index < graph.size(); ++index) {
    if ((graph.facts(index).anchors & family) != 0 && is_member(index)) has_anchor[connected.of(index)] = true;
  }
  for (Index index = 0; index < graph.size(); ++index) {
    if (has_anchor[connected.of(index)]) is_in_pattern[index] = true;
  }
}

}  // namespace

std::vector<bool> find_early_fusions(const RuntimeGraph& graph) {
  std::vector<bool> fuses_early(graph.size());
  each_inlined_node(graph, [&](Index index, const RuntimeFacts& neighbours) {
    fuses_early[index] = fuse_early(graph.facts(index), neighbours) || fuse_early(neighbours, graph.facts(index));
  });
  graph.each_edge([&](Index producer, Index reader, Index /*position*/) {
    const Index survivor = graph.survivor(producer);
    // A node that a subgraph reads does not vanish after all, so it stays between the survivor and its other readers.
    if (graph.crosses_graphs(producer, reader) && graph.facts(producer).may_vanish) fuses_early[survivor] = true;
    if (graph.is_constant(producer) || !is_rewritten_early(graph, survivor, reader)) return;
    fuses_early[survivor] = true;
    fuses_early[reader] = true;
  });
  return fuses_early;
}

bool has_halves(const RuntimeGraph& graph) {
  for (Index index = 0; index < graph.size(); ++index) {
    if (graph.is_half(index)) return true;
  }
  return std::ranges::any_of(graph.lifted.values, [](const Ref<graph::Term>& value) {
    return value.as<graph::Input>() && value.as<graph::Input>()->type.view().starts_with("f16");
  });
}

std::vector<bool> find_patterns(const RuntimeGraph& graph, const std::vector<bool>& fuses_early) {
  std::vector<bool> is_in_pattern = fuses_early;
  each_inlined_node(graph, [&](Index index, const RuntimeFacts& neighbours) {
    if ((graph.facts(index).members & neighbours.anchors) != 0 || neighbours.is_opaque) is_in_pattern[index] = true;
  });
  const bool rounds_by_readers = has_halves(graph);
  Fusions families = 0;
  for (Index index = 0; index < graph.size(); ++index) {
    families |= graph.facts(index).anchors;
    if (graph.facts(index).is_opaque || (rounds_by_readers && !graph.is_constant(index))) is_in_pattern[index] = true;
  }
  for (Fusions family = 1; family != 0; family <<= 1U) {
    if ((families & family) != 0) mark_patterns_of_family(graph, family, is_in_pattern);
  }
  // An operator that the table does not describe may fuse with any neighbour.
  graph.each_edge([&](Index producer, Index reader, Index /*position*/) {
    if (!graph.facts(producer).is_opaque && !graph.facts(reader).is_opaque) return;
    is_in_pattern[producer] = true;
    is_in_pattern[reader] = true;
  });
  return is_in_pattern;
}

}  // namespace congru::formats::onnx
