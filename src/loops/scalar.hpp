// The arithmetic of the interpreter.
#pragma once

#include <congru/loops/expr.hpp>

namespace congru::loops {

using Scalar = std::variant<bool, std::int64_t, double>;

/// Floats round to the nearest, and overflow to infinity. Integers wrap. A float becomes an integer by
/// truncation, saturating at 64 bits, with NaN as zero.
Scalar converted(const Scalar& value, DType type);

/// Both operands are converted to `type` first, and so is a result that is a number.
Scalar apply(BinaryOp op, DType type, const Scalar& lhs, const Scalar& rhs);
Scalar apply(UnaryOp op, DType type, const Scalar& operand);

}  // namespace congru::loops
