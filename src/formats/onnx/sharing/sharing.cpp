// Sharing a name is not free. ONNX Runtime fuses `BatchNormalization(Conv(x, w))` only if nothing else reads the Conv,
// and a fused kernel rounds differently. Tying the weights of two such layers is enough to lose that fusion, because
// the runtime's own CSE then merges the two Convs.
//
// Only a merge that the runtime would not have made itself can change what is fused, and `TwinClasses` finds those as
// its new classes. A new class is harmful if its members lie in or feed a pattern of some fusion, and merging them
// would give one of them a reader or take a reader from their operand. New classes that touch form a cluster, since
// merging one makes the runtime merge the next. A cluster with a harmful class is held whole, with its weights.
#include "formats/onnx/sharing/sharing.hpp"

#include <congru/containers/groups.hpp>
#include <congru/containers/set.hpp>

#include "formats/onnx/sharing/fusions.hpp"
#include "formats/onnx/sharing/twin_classes.hpp"

namespace congru::formats::onnx {
namespace {

/// The new classes that touch, directly or through the large constants that they read.
class Clusters {
 public:
  Clusters(const RuntimeGraph& graph, const TwinClasses& classes) : classes_(classes), groups_(graph.size()) {
    graph.each_edge([&](Index producer, Index reader, Index /*position*/) {
      const bool is_weight = graph.is_constant(producer) && !graph.is_tied(producer);
      if (is_weight && graph.is_constant(reader)) groups_.join(producer, reader);
      if (!classes.is_new_operation(reader)) return;
      if (is_weight) groups_.join(producer, classes.leader(reader));
      if (classes.is_new_operation(producer)) groups_.join(classes.leader(producer), classes.leader(reader));
    });
  }

  /// The cluster of an operation.
  [[nodiscard]] Index of(Index index) { return groups_.of(classes_.leader(index)); }

 private:
  const TwinClasses& classes_;
  Groups groups_;
};

/// Finds the clusters that merging would harm. Each of the three searches is for one kind of harm.
class HarmFinder {
 public:
  HarmFinder(const RuntimeGraph& graph, const TwinClasses& classes, const std::vector<bool>& fuses_early,
             const std::vector<bool>& is_in_pattern)
      : graph_(graph), classes_(classes), fuses_early_(fuses_early), is_in_pattern_(is_in_pattern) {
    find_gained_readers();
    find_lost_readers();
    find_doubts();
  }

  [[nodiscard]] bool is_in_harmful_cluster(Index index) { return harmful_.contains(clusters_.of(index)); }

 private:
  /// For each definition, a sum over its readers. It is equal for twins whose readers would merge too.
  [[nodiscard]] std::vector<std::uint64_t> reader_sums() const {
    std::vector<std::uint64_t> sums(graph_.size());
    graph_.each_edge([&](Index producer, Index reader, Index position) {
      const bool may_merge = graph_.lifted_reason(reader) == Reason::none;
      const std::uint64_t merged = classes_.class_number(reader) + graph_.definition(reader).scope;
      sums[producer] += combined(may_merge ? merged : reader, position);
    });
    // What the lifter keeps apart, such as an output of the graph, counts as having a reader of its own.
    for (Index index = 0; index < graph_.size(); ++index) {
      if (graph_.lifted_reason(index) != Reason::none) sums[index] += combined(index, 2);
    }
    return sums;
  }

  /// A class feeds a pattern, and its members have different readers. Merged, it would have all of them.
  void find_gained_readers() {
    std::vector<bool> feeds_pattern(graph_.size());  // By leader.
    graph_.each_edge([&](Index producer, Index reader, Index /*position*/) {
      if (!graph_.is_constant(producer) && is_in_pattern_[reader]) feeds_pattern[classes_.leader(producer)] = true;
    });
    const std::vector<std::uint64_t> readers = reader_sums();
    for (Index index = 0; index < graph_.size(); ++index) {
      const Index leader = classes_.leader(index);
      if (classes_.is_new_operation(index) && feeds_pattern[leader] && readers[index] != readers[leader])
        harmful_.insert(clusters_.of(index));
    }
  }

  /// Inside a pattern, two members of a class read one value. Merged, they would be one reader, which may allow a
  /// fusion that the file did not get.
  void find_lost_readers() {
    // From a value's runtime number and a class that reads it, to the runtime number of the first such reader.
    Map<std::pair<std::uint64_t, Index>, std::uint64_t> first_readers;
    graph_.each_edge([&](Index producer, Index reader, Index /*position*/) {
      if (graph_.is_constant(producer) || !classes_.is_new_operation(reader)) return;
      if (!is_in_pattern_[producer] || !is_in_pattern_[reader]) return;
      const std::pair key(classes_.runtime_number(producer), classes_.leader(reader));
      const std::uint64_t first = first_readers.get_or_set(key, classes_.runtime_number(reader));
      if (first != classes_.runtime_number(reader)) harmful_.insert(clusters_.of(reader));
    });
  }

  /// Whether the numbers may miss what the runtime does with an operation.
  [[nodiscard]] bool is_in_doubt(Index index) const {
    bool has_changing_operand = false;
    graph_.each_operand(index, [&](Index operand, Index /*position*/) {
      const bool is_folded = graph_.is_constant(operand) && graph_.definition(operand).inputs.size() != 0;
      has_changing_operand |= is_folded || graph_.facts(operand).may_vanish;
    });
    const bool is_inlined = graph_.is_call(index) || graph_.is_in_function(index);
    // Many patterns match only one order of operands that commute.
    return has_changing_operand || is_inlined || fuses_early_[index] || classes_.is_swapped(index);
  }

  /// A cluster has a member in doubt, and a member in a pattern.
  void find_doubts() {
    const bool doubts_all = has_halves(graph_);
    Set<Index> in_doubt;
    for (Index index = 0; index < graph_.size(); ++index) {
      if (classes_.is_new_operation(index) && (doubts_all || is_in_doubt(index))) in_doubt.insert(clusters_.of(index));
    }
    for (Index index = 0; index < graph_.size(); ++index) {
      if (classes_.is_new_operation(index) && is_in_pattern_[index] && in_doubt.contains(clusters_.of(index)))
        harmful_.insert(clusters_.of(index));
    }
  }

  const RuntimeGraph& graph_;
  const TwinClasses& classes_;
  const std::vector<bool>& fuses_early_;
  const std::vector<bool>& is_in_pattern_;
  Clusters clusters_{graph_, classes_};
  Set<Index> harmful_;
};

/// The terms of the operations that the lifter has merged, and that the runtime would not.
Set<const Node*> newly_merged_terms(const RuntimeGraph& graph, const TwinClasses& classes) {
  Map<const Node*, std::uint64_t> first_numbers;
  Set<const Node*> terms;
  for (Index index = 0; index < graph.size(); ++index) {
    if (!classes.is_new_operation(index)) continue;
    const Node* term = graph.lifted.definitions[index].term.get();
    const std::uint64_t first = first_numbers.get_or_set(term, classes.runtime_number(index));
    if (first != classes.runtime_number(index)) terms.insert(term);
  }
  return terms;
}

void hold_harmful_clusters(const RuntimeGraph& graph, const TwinClasses& classes, HarmFinder harm, Holds& holds) {
  const Set<const Node*> newly_merged = newly_merged_terms(graph, classes);
  for (Index index = 0; index < graph.size(); ++index) {
    if (graph.is_constant(index) || !harm.is_in_harmful_cluster(index)) continue;
    if (newly_merged.contains(graph.lifted.definitions[index].term.get())) holds.add(index, Reason::fusion);
    graph.each_operand(index, [&](Index operand, Index /*position*/) {
      if (graph.is_constant(operand) && !graph.is_tied(operand)) holds.add_constant(operand, Reason::fusion);
    });
  }
}

/// If a subgraph came to read a twin in an outer graph, the runtime would no longer remove that node, or tie that
/// constant to the twins that a dedup leaves.
void keep_removable_in_scope(Source& source, const RuntimeGraph& graph, const Holds& holds) {
  Set<const Node*> with_twins_that_stay;
  for (Index index = 0; index < graph.size(); ++index) {
    if (graph.is_tied(index) && (holds.has(index) || graph.is_in_function(index)))
      with_twins_that_stay.insert(graph.likeness(index).get());
  }
  for (Index index = 0; index < graph.size(); ++index) {
    if (graph.facts(index).may_vanish || with_twins_that_stay.contains(graph.likeness(index).get()))
      source.definitions[index].stays_in_scope = true;
  }
}

/// Most fusions look for a layer's weights in its own graph alone.
void keep_fused_weights_in_scope(Source& source, const RuntimeGraph& graph, const std::vector<bool>& is_in_pattern) {
  std::vector<bool> is_seen(graph.size());
  const auto keep = [&](Index constant) {
    if (is_seen[constant]) return false;
    is_seen[constant] = true;
    source.definitions[constant].stays_in_scope = true;
    return true;
  };
  graph.each_edge([&](Index producer, Index reader, Index /*position*/) {
    if (graph.is_constant(producer) && !graph.is_constant(reader) && is_in_pattern[reader])
      graph.walk_upstream(producer, keep);
  });
}

}  // namespace

bool hold_what_runtimes_need(Source& source, const Lifted& lifted) {
  const RuntimeGraph graph(source, lifted);
  Holds holds(source, graph);
  hold_private_operands(graph, holds);
  const std::vector<bool> fuses_early = find_early_fusions(graph);
  const TwinClasses classes(graph, holds, fuses_early);
  if (source.scopes.size() > 1 || classes.has_new_operations()) {
    const std::vector<bool> is_in_pattern = find_patterns(graph, fuses_early);
    keep_removable_in_scope(source, graph, holds);
    keep_fused_weights_in_scope(source, graph, is_in_pattern);
    hold_harmful_clusters(graph, classes, HarmFinder(graph, classes, fuses_early, is_in_pattern), holds);
  }
  return holds.has_a_twin();
}

}  // namespace congru::formats::onnx
