#pragma once

#include <congru/graph/graph.hpp>

namespace congru::graph {

/// The program in the form that stored digests have: in the operations that are `chosen`, an attribute that is a type
/// becomes the text `type f32[1]`.
Ref<Program> with_types_as_text(const Ref<Program>& program, FunctionRef<bool(const Op&)> chosen);

}  // namespace congru::graph
