// The arithmetic of the interpreter.
#pragma once

#include <congru/loops/expr.hpp>

namespace congru::loops {

/// A value of a type that is known apart from it. A float is held as a double, a bool as 0 or 1, and a `u64` by its
/// bits.
struct Scalar {
  static Scalar of(double real) { return {std::bit_cast<std::int64_t>(real)}; }
  [[nodiscard]] double real() const { return std::bit_cast<double>(integer); }

  std::int64_t integer = 0;
};

inline bool is_float(DType type) { return kind_of(type) == DTypeKind::floating; }

double rounded_to_half(double value, DType type);

/// To the nearest, and overflowing to infinity. Every NaN becomes the same one.
inline Scalar rounded(double value, DType type) {
  if (std::isnan(value)) [[unlikely]]
    return Scalar::of(std::numeric_limits<double>::quiet_NaN());
  return Scalar::of(type == DType::f32   ? static_cast<float>(value)
                    : type == DType::f64 ? value
                                         : rounded_to_half(value, type));
}

inline Scalar wrapped(std::uint64_t value, DType type) {
  const std::size_t unused = 64 - bit_width(type);
  if (kind_of(type) == DTypeKind::unsigned_integer) return {static_cast<std::int64_t>(value << unused >> unused)};
  return {static_cast<std::int64_t>(value << unused) >> unused};
}

Scalar converted_to_other(Scalar value, DType from, DType to);

/// Floats round, and integers wrap. A float becomes an integer by truncation, saturating at 64 bits, with NaN as zero.
inline Scalar converted(Scalar value, DType from, DType to) {
  return from == to ? value : converted_to_other(value, from, to);
}

Scalar apply_rarer(BinaryOp op, DType type, Scalar a, Scalar b);

/// The operands are of that type, and so is a result that is a number.
[[gnu::always_inline]] inline Scalar apply(BinaryOp op, DType type, Scalar a, Scalar b) {
  const auto ring = [op](auto x, auto y) { return op == BinaryOp::add ? x + y : op == BinaryOp::mul ? x * y : x - y; };
  if (op != BinaryOp::add && op != BinaryOp::mul && op != BinaryOp::sub) return apply_rarer(op, type, a, b);
  if (is_float(type)) return rounded(ring(a.real(), b.real()), type);
  return wrapped(ring(static_cast<std::uint64_t>(a.integer), static_cast<std::uint64_t>(b.integer)), type);
}
Scalar apply(UnaryOp op, DType type, Scalar operand);

}  // namespace congru::loops
