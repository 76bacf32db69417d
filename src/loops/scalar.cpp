#include "loops/scalar.hpp"

#include <congru/attr/element.hpp>

namespace congru::loops {
namespace {

using Integer = std::int64_t;
using Wide = __int128_t;  // No operation on two integers overflows it.

Wide widened(Scalar value, DType type) {
  return type == DType::u64 ? Wide{static_cast<std::uint64_t>(value.integer)} : value.integer;
}

Wide truncated(double value, DType type) {
  if (std::isnan(value)) return 0;
  if (type == DType::u64 && value >= 0) return value < 0x1p64 ? static_cast<std::uint64_t>(value) : ~std::uint64_t{0};
  if (std::abs(value) < 0x1p63) return static_cast<Integer>(value);
  return value < 0 ? std::numeric_limits<Integer>::min() : std::numeric_limits<Integer>::max();
}

Wide divide(BinaryOp op, Wide a, Wide b) {
  if (b == 0) throw Error("an integer is divided by zero");
  const bool is_inexact = a % b != 0;
  const Wide floor = a / b - (is_inexact && (a < 0) != (b < 0) ? 1 : 0);
  switch (op) {
    case BinaryOp::floor_div:
      return floor;
    case BinaryOp::ceil_div:
      return floor + (is_inexact ? 1 : 0);
    case BinaryOp::mod:
      return a - floor * b;
    default:
      return op == BinaryOp::remainder ? a % b : a / b;
  }
}

template <class T>
T arithmetic(BinaryOp op, T a, T b) {
  const bool wants_less = op == BinaryOp::min;
  if constexpr (std::is_floating_point_v<T>) {
    if (op == BinaryOp::real_div) return a / b;
    if (std::isnan(a) || std::isnan(b)) return a + b;
    if (a == b) return std::signbit(a) == wants_less ? a : b;
  } else if (!wants_less && op != BinaryOp::max) {
    return divide(op, a, b);
  }
  return (a < b) == wants_less ? a : b;
}

double function_of(UnaryOp op, double x) {
  switch (op) {
    case UnaryOp::sqrt:
      return std::sqrt(x);
    case UnaryOp::exp:
      return std::exp(x);
    case UnaryOp::ln:
      return std::log(x);
    case UnaryOp::sigmoid:
      return 1 / (1 + std::exp(-x));
    case UnaryOp::sin:
      return std::sin(x);
    case UnaryOp::cos:
      return std::cos(x);
    case UnaryOp::tan:
      return std::tan(x);
    case UnaryOp::tanh:
      return std::tanh(x);
    case UnaryOp::abs:
      return std::abs(x);
    default:
      return op == UnaryOp::floor ? std::floor(x) : std::ceil(x);
  }
}

template <class T>
std::optional<bool> compare(BinaryOp op, T a, T b) {
  switch (op) {
    case BinaryOp::eq:
      return a == b;
    case BinaryOp::ne:
      return a != b;
    case BinaryOp::lt:
      return a < b;
    case BinaryOp::le:
      return a <= b;
    case BinaryOp::gt:
      return a > b;
    case BinaryOp::ge:
      return a >= b;
    default:
      return std::nullopt;
  }
}

}  // namespace

double rounded_to_half(double value, DType type) {
  // Half a step past the largest finite value.
  const double overflow = type == DType::f16 ? 0x1.FFEp15 : 0x1.FFp127;
  if (std::abs(value) >= overflow) return std::copysign(std::numeric_limits<double>::infinity(), value);
  return decode_float(type, encode_float(type, value));
}

Scalar converted_to_other(Scalar value, DType from, DType to) {
  if (to == DType::boolean) return {is_float(from) ? value.real() != 0 : value.integer != 0};
  if (is_float(to) && from == DType::u64)
    return rounded(before_rounding(to, static_cast<std::uint64_t>(value.integer)), to);
  if (is_float(to)) return rounded(is_float(from) ? value.real() : before_rounding(to, value.integer), to);
  return wrapped(static_cast<std::uint64_t>(is_float(from) ? truncated(value.real(), to) : value.integer), to);
}

Scalar apply_rarer(BinaryOp op, DType type, Scalar a, Scalar b) {
  if (op == BinaryOp::logical_and) return {a.integer & b.integer};
  if (op == BinaryOp::logical_or) return {a.integer | b.integer};
  if (const auto holds =
          is_float(type) ? compare(op, a.real(), b.real()) : compare(op, widened(a, type), widened(b, type)))
    return {*holds};
  if (is_float(type)) return rounded(arithmetic(op, a.real(), b.real()), type);
  return wrapped(static_cast<std::uint64_t>(arithmetic(op, widened(a, type), widened(b, type))), type);
}

Scalar apply(UnaryOp op, DType type, Scalar operand) {
  if (op == UnaryOp::logical_not) return {operand.integer ^ 1};
  if (op == UnaryOp::square) return apply(BinaryOp::mul, type, operand, operand);
  if (is_float(type)) return rounded(function_of(op, operand.real()), type);
  return op == UnaryOp::abs && widened(operand, type) < 0 ? apply(BinaryOp::sub, type, {}, operand) : operand;
}

}  // namespace congru::loops
