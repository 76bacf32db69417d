#pragma once

#include <congru/structure/pattern.hpp>

namespace congru::graph {

/// Whether a rule would make a subgraph that runs many times, such as a Loop's body, do the work of an operation that
/// now runs once, outside it. `matched` has the operations that the rule's pattern took apart.
bool repeats_work(const Match& match, Pattern::Matched matched, const Node& replacement);

}  // namespace congru::graph
