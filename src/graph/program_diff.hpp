#pragma once

#include <congru/graph/diff.hpp>

namespace congru::graph {

/// Lines two programs up, and words what differs between partners.
ModelDiff diff_programs(const Model& a, const Model& b, Tolerance tolerance);

}  // namespace congru::graph
