#pragma once

#include "inspect/diff/leniency.hpp"
#include "inspect/diff/sameness.hpp"

namespace congru::graph {

/// Lines two graphs up, and lists the causes of their differences.
ModelDiff diff_programs(const Ref<Program>& a, const Ref<Program>& b, SharedTensors& shared, const Leniency& leniency);

}  // namespace congru::graph
