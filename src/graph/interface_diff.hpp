#pragma once

#include <congru/graph/diff.hpp>

namespace congru::graph {

/// The positions of corresponding inputs or outputs in two programs.
using PortPairs = std::vector<std::pair<std::size_t, std::size_t>>;

struct InterfaceDiff {
  std::vector<Change> changes;
  PortPairs inputs;
  PortPairs outputs;
};

/// Compares inputs, outputs, opsets and the list of functions.
InterfaceDiff diff_interfaces(const Program& a, const Program& b);

/// Such as `Relu` or `com.microsoft.Gelu`.
std::string operator_text(const Operator& op);

}  // namespace congru::graph
