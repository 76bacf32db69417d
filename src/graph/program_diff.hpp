#pragma once

#include "graph/leniency.hpp"

namespace congru::graph {

struct ProgramDiff {
  ModelDiff report;
  /// The tensors and attributes whose difference was overlooked. One that only one model has is paired with nothing.
  std::vector<std::pair<Value, Value>> overlooked;
};

/// Lines two graphs up, and lists the causes of their differences.
ProgramDiff diff_programs(const Model& a, const Model& b, const Leniency& leniency);

}  // namespace congru::graph
