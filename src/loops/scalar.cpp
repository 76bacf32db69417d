#include "loops/scalar.hpp"

#include <congru/attr/element.hpp>

namespace congru::loops {
namespace {

using Integer = std::int64_t;
using Wide = __int128_t;  // No operation on two integers overflows it.

double rounded(double value, DType type) {
  if (std::isnan(value)) return std::numeric_limits<double>::quiet_NaN();
  if (type == DType::f64) return value;
  if (type == DType::f32) return static_cast<float>(value);
  // Half a step past the largest finite value.
  const double overflow = type == DType::f16 ? 0x1.FFEp15 : 0x1.FFp127;
  if (std::abs(value) >= overflow) return std::copysign(std::numeric_limits<double>::infinity(), value);
  return decode_float(type, encode_float(type, value));
}

Integer truncated(double value) {
  if (std::isnan(value)) return 0;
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
  if (op == BinaryOp::add) return a + b;
  if (op == BinaryOp::sub) return a - b;
  if (op == BinaryOp::mul) return a * b;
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

}  // namespace

Scalar converted(const Scalar& value, DType type) {
  const auto convert = [&]<class T>(T number) -> Scalar {
    if (type == DType::boolean) return number != T{0};
    if (kind_of(type) == DTypeKind::floating) return rounded(static_cast<double>(number), type);
    const Integer integer =
        std::is_same_v<T, double> ? truncated(static_cast<double>(number)) : static_cast<Integer>(number);
    const std::size_t unused = 64 - bit_width(type);
    return static_cast<Integer>(static_cast<std::uint64_t>(integer) << unused) >> unused;
  };
  return std::visit(convert, value);
}

Scalar apply(BinaryOp op, DType type, const Scalar& lhs, const Scalar& rhs) {
  const Scalar a = converted(lhs, type);
  const Scalar b = converted(rhs, type);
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
    case BinaryOp::logical_and:
      return std::get<bool>(a) && std::get<bool>(b);
    case BinaryOp::logical_or:
      return std::get<bool>(a) || std::get<bool>(b);
    default:
      if (kind_of(type) == DTypeKind::floating)
        return rounded(arithmetic(op, std::get<double>(a), std::get<double>(b)), type);
      return converted(static_cast<Integer>(arithmetic<Wide>(op, std::get<Integer>(a), std::get<Integer>(b))), type);
  }
}

Scalar apply(UnaryOp op, DType type, const Scalar& operand) {
  if (op == UnaryOp::logical_not) return !std::get<bool>(operand);
  if (op == UnaryOp::square) return apply(BinaryOp::mul, type, operand, operand);
  if (kind_of(type) == DTypeKind::floating) return rounded(function_of(op, std::get<double>(operand)), type);
  const bool negates = op == UnaryOp::abs && std::get<Integer>(operand) < 0;
  return negates ? apply(BinaryOp::sub, type, Integer{0}, operand) : operand;
}

}  // namespace congru::loops
