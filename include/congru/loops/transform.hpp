// Passes that keep every bit of what `interpret` gives, and every side effect. An error that a run would have had, such
// as a load out of range, may go with the code that had it.
#pragma once

#include <congru/loops/stmt.hpp>

namespace congru::loops {

/// Folds constants, gathers the terms of integer sums, applies exact identities, and removes and merges branches.
[[nodiscard]] Ref<Kernel> simplify(const Ref<Kernel>& kernel);
[[nodiscard]] Ref<Stmt> simplify(const Ref<Stmt>& stmt);
[[nodiscard]] Ref<Expr> simplify(const Ref<Expr>& expr);

/// A kernel without those scalar parameters, and with their values in their place. A name that it lacks, or a value
/// that does not fit, is an error. A value may be an `IntegerAttr`, which holds any `u64`.
[[nodiscard]] Ref<Kernel> specialize(const Ref<Kernel>& kernel, const Map<String, Value>& values);

/// Writes out each loop with constant bounds that is marked `unroll`, or runs at most `most_trips` times. Each copy has
/// variables of its own, and keeps its tags. To add over 2^22 nodes is an error.
[[nodiscard]] Ref<Kernel> unroll(const Ref<Kernel>& kernel, std::size_t most_trips = 0);

}  // namespace congru::loops
