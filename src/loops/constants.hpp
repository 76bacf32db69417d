// A constant of a type other than `i64`, `f64` or `bool` is a Cast of one of those.
#pragma once

#include "loops/scalar.hpp"

namespace congru::loops {

/// Its value as that type, if it is a constant.
std::optional<Scalar> constant_as(const Expr& expr, DType type);

Ref<Expr> make_constant(Scalar value, DType type);

/// For a loop whose bounds are constants, and whose step is not zero.
struct Trips {
  std::int64_t first;
  std::int64_t step;
  std::uint64_t count;
};
std::optional<Trips> trips_of(const Expr& begin, const Expr& end, const Expr& step);

}  // namespace congru::loops
