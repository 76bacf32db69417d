#pragma once

#include <congru/graph/diff.hpp>

namespace congru::graph {

/// The positions of corresponding inputs or outputs in two programs.
using PortPairs = std::vector<std::pair<std::size_t, std::size_t>>;

struct InterfaceDiff {
  struct Bodies {
    String name;
    Ref<Graph> first, second;
  };

  std::vector<Change> changes;
  std::vector<Bodies> bodies;  ///< Of the functions that both have.
  PortPairs inputs;
  PortPairs outputs;
};

/// Compares inputs, outputs, opsets and the list of functions.
InterfaceDiff diff_interfaces(const Program& a, const Program& b);

}  // namespace congru::graph
