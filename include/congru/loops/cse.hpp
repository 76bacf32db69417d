#pragma once

#include <congru/loops/stmt.hpp>

namespace congru::loops {

struct CseResult {
  Ref<Kernel> kernel;
  std::size_t temporaries = 0;  ///< Scalar buffers that it added.
  std::size_t reuses = 0;       ///< Places that now read one, and no longer compute its value.
};

/// Common-subexpression elimination. A repeated value is stored in a scalar buffer just before the statement
/// that first computes it, so nothing moves out of its branch, loop or guard. A load is stale after a write
/// to its buffer or a view of it, and a statement with side effects is left alone.
/// The result is the same on every run. O(n log n).
[[nodiscard]] CseResult eliminate_common_subexpressions(const Ref<Kernel>& kernel);

}  // namespace congru::loops
