#pragma once

#include <congru/graph/graph.hpp>

namespace congru::graph {

/// Whether all its calls with equal operands and attributes give equal results.
bool is_pure(const Function& function);

/// A call does not hold its function, so an edit of one does not reach the other. This gives an identity to the calls
/// of a function that has become random, and takes the types from the calls of one whose types may have changed. It is
/// an error if a function is gone and a call of it is left.
void follow_changed_functions(Program& program, const Program& old);

}  // namespace congru::graph
