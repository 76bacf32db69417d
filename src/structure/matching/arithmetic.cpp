// Integers are exact, in 128 bits. Floats are doubles. An operation has no result if it overflows or divides by zero,
// if it gives an infinity or a NaN, or if a hole of its took nothing.
#include "structure/matching/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <variant>

namespace congru::detail {
namespace {

using Operation = Pattern::Operation;
using Wide = __int128_t;
/// A condition is 0 or 1.
using Exact = std::variant<Wide, double>;
using Worked = std::optional<Exact>;

Exact number_in(const FieldType& type, const void* value) {
  if (type.kind == Kind::floating) return type.size == sizeof(float) ? view_as<float>(value) : view_as<double>(value);
  return type.kind == Kind::signed_integer ? Wide{signed_value(type, value)} : Wide{scalar_bits(type, value)};
}

template <class Float>
Float as_float(const Exact& number) {
  return std::visit([](auto held) { return static_cast<Float>(held); }, number);
}

Worked divided(Operation operation, Wide a, Wide b) {
  if (b == 0 || (b == -1 && a == std::numeric_limits<Wide>::min())) return std::nullopt;
  const bool rounds_down = operation != Operation::divide && operation != Operation::remainder;
  const Wide quotient = a / b - (rounds_down && a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  if (operation == Operation::divide || operation == Operation::floor_divide) return quotient;
  return quotient == a / b ? a % b : a % b + b;
}

Worked on_integers(Operation operation, Wide a, Wide b) {
  constexpr int widest_shift = 126;
  Wide result = 0;
  const auto unless = [&](bool overflows) { return overflows ? Worked() : result; };
  switch (operation) {
    case Operation::add:
      return unless(__builtin_add_overflow(a, b, &result));
    case Operation::subtract:
      return unless(__builtin_sub_overflow(a, b, &result));
    case Operation::negate:
      return unless(__builtin_sub_overflow(0, a, &result));
    case Operation::multiply:
      return unless(__builtin_mul_overflow(a, b, &result));
    case Operation::shift_left:
      return unless(b < 0 || (a != 0 && (b > widest_shift || __builtin_mul_overflow(a, Wide{1} << b, &result))));
    case Operation::shift_right:
      return b < 0 ? Worked() : a >> std::min<Wide>(b, widest_shift + 1);
    case Operation::least:
      return std::min(a, b);
    case Operation::greatest:
      return std::max(a, b);
    default:
      return divided(operation, a, b);
  }
}

double on_floats(Operation operation, double a, double b) {
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::negate:
      return -a;
    case Operation::multiply:
      return a * b;
    case Operation::least:
      return std::isnan(b) ? b : std::min(a, b);
    case Operation::greatest:
      return std::isnan(b) ? b : std::max(a, b);
    default:
      return a / b;
  }
}

template <class T>
bool compared(Operation operation, T a, T b) {
  return operation == Operation::equal ? a == b : operation == Operation::less ? a < b : a <= b;
}

Worked evaluate(const Captured& match, const Pattern& part) {
  if (part->is == Pattern::Is::literal) return number_in(*part->type, part->literal.get());
  if (part->is == Pattern::Is::hole) {
    const Capture& capture = match.of(part);
    return capture.data ? Worked(number_in(*capture.type, capture.data)) : std::nullopt;
  }
  const Operation operation = part->operation;
  const Worked a = evaluate(match, part->parts[0]);
  if (!a) return a;
  if (operation >= Operation::logical_and) {
    const bool is_true = std::get<Wide>(*a) != 0;
    if (operation == Operation::logical_not) return Wide{!is_true};
    return is_true == (operation == Operation::logical_or) ? a : evaluate(match, part->parts[1]);
  }
  const Worked b = operation == Operation::negate ? a : evaluate(match, part->parts[1]);
  if (!b) return b;
  const bool are_integers = std::holds_alternative<Wide>(*a) && std::holds_alternative<Wide>(*b);
  if (operation >= Operation::equal) {
    return Wide{are_integers ? compared(operation, std::get<Wide>(*a), std::get<Wide>(*b))
                             : compared(operation, as_float<long double>(*a), as_float<long double>(*b))};
  }
  if (part->type->kind != Kind::floating) return on_integers(operation, std::get<Wide>(*a), std::get<Wide>(*b));
  const double result = on_floats(operation, as_float<double>(*a), as_float<double>(*b));
  return std::isfinite(result) ? Worked(result) : std::nullopt;
}

}  // namespace

Pattern compute(Operation operation, std::vector<Pattern> operands) {
  const bool needs_integers =
      operation >= Operation::remainder && operation <= Operation::shift_right && operation != Operation::true_divide;
  bool is_float = operation == Operation::true_divide;
  for (const Pattern& operand : operands) {
    const auto refuse = [&](std::string_view wanted) {
      throw Error(fmt::format("{} is not {}, so it cannot be an operand there", to_string(operand), wanted));
    };
    if (!operand->type || !is_scalar(operand->type->kind) || operand->type->is_enum) refuse("a number");
    const Kind kind = operand->type->kind;
    if (operation >= Operation::logical_and && kind != Kind::boolean) refuse("a condition");
    if (operation < Operation::equal && kind == Kind::boolean) refuse("a number");
    if (needs_integers && kind == Kind::floating) refuse("an integer");
    is_float |= kind == Kind::floating;
  }
  const FieldType& type = operation >= Operation::equal ? field_type<bool>()
                          : is_float                    ? field_type<double>()
                                                        : field_type<std::int64_t>();
  return Pattern(
      Pattern::Data{.is = Pattern::Is::computed, .type = &type, .parts = std::move(operands), .operation = operation});
}

bool store_result(const Captured& match, const Pattern& computed, const FieldType& type, void* value) {
  const Worked result = evaluate(match, computed);
  if (!result) return false;
  if (type.kind == Kind::floating) {
    type.size == sizeof(float) ? void(*static_cast<float*>(value) = as_float<float>(*result))
                               : void(*static_cast<double*>(value) = as_float<double>(*result));
    const double stored = std::get<double>(number_in(type, value));
    // A float is rounded, but an integer must be kept.
    return result->index() == 1 ? std::isfinite(stored)
                                : std::abs(stored) < 0x1p127 && static_cast<Wide>(stored) == std::get<Wide>(*result);
  }
  const auto bits = static_cast<std::uint64_t>(std::get<Wide>(*result));
  std::memcpy(value, &bits, type.size);
  return number_in(type, value) == *result;
}

}  // namespace congru::detail

bool congru::Match::holds(const Pattern& condition) const {
  if (!condition->type || condition->type->kind != Kind::boolean)
    throw Error(fmt::format("a guard is a condition, and {} is not one", to_string(condition)));
  return detail::evaluate(captured_, condition) == detail::Worked(detail::Wide{1});
}
