#pragma once

#include <congru/graph/graph.hpp>

namespace congru::graph {

/// The body of a Loop, a Scan or a SequenceMap declares the types that its operands give it, and a runtime trusts them.
/// Where an edit brings in an operand whose known type contradicts that, the body's input takes the new element type
/// and rank, and keeps only the sizes that still hold.
void fit_body_inputs(Op& op, const Op& old);

}  // namespace congru::graph
