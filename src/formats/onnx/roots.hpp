#pragma once

#include <congru/containers/set.hpp>

#include "formats/onnx/lift.hpp"

namespace congru::formats::onnx {

/// Finds the terms that a scope defines and does not read itself. A graph must list them, or it would not show that
/// they run there. It takes equal terms for one, so that merging never changes the answer.
class RootFinder {
 public:
  struct Roots {
    Array<Ref<graph::Term>> unused;
    /// Those that a subgraph reads, unless every way through an If does: then they might as well stand there.
    Array<Ref<graph::Term>> for_subgraphs;
    /// The others that nothing reads: each repeats another term, or only an annotation names it.
    Array<Ref<graph::Term>> spare;
  };

  RootFinder(const Source& source, Lifted& lifted);

  /// For a scope whose definitions are lifted, after its subgraphs. It marks their entries.
  Roots find(Index scope);

 private:
  using Terms = Set<const graph::Term*>;

  template <class F>
  void each_read(const Scope& scope, const F& f) const;
  void add_subgraphs(const Scope& scope, std::vector<Index>& list) const;
  Terms read_by_both_branches(const Scope& scope);

  const Source& source_;
  Lifted& lifted_;
  std::vector<Terms> always_read_;  // For a subgraph, what each run of it reads.
  std::vector<bool> is_operand_;    // For each definition. An output and a default are operands too.
};

}  // namespace congru::formats::onnx
