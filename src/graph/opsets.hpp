#pragma once

#include <congru/graph/graph.hpp>

namespace congru::graph {

/// The operation with the version that its operator has under those opsets, and that version's defaults. Null if it has
/// that already. It is an error if it does not fit there, or may mean something else.
Ref<Op> in_opsets(const Op& op, const Map<String, std::int64_t>& opsets);

}  // namespace congru::graph
