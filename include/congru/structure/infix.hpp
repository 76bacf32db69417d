// Patterns that read like the algebra: arithmetic and conditions on numeric holes, and the operators of an IR.
#pragma once

#include <congru/structure/pattern.hpp>

namespace congru {
namespace detail {

/// It is an error if an operand is no number, or is of a kind that the operation does not take.
Pattern compute(Pattern::Operation operation, std::vector<Pattern> operands);

/// A pattern that works out a `bool`, a `std::int64_t` or a `double` from holes.
template <class T>
struct Computed : Pattern {
  Computed(Operation operation, std::vector<Pattern> operands) : Pattern(compute(operation, std::move(operands))) {}
};

template <class T>
struct Arithmetic {};
template <class T>
  requires std::is_arithmetic_v<T>
struct Arithmetic<T> {
  using type = std::conditional_t<std::is_same_v<T, bool>, bool,
                                  std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>;
};
template <class T>
struct Arithmetic<Hole<T>> : Arithmetic<T> {};
template <class T>
struct Arithmetic<Computed<T>> : Arithmetic<T> {};

/// A number, a hole for one, or arithmetic on those.
template <class T>
concept Numeric = requires { typename Arithmetic<T>::type; };
template <class... T>
concept NumericOperands = (Numeric<T> && ...) && (std::derived_from<T, Pattern> || ...);
template <class T, class Kind>
concept NumberOfKind = std::is_same_v<typename Arithmetic<T>::type, Kind>;

template <Pattern::Operation operation, class... T>
auto arithmetic(const T&... operands) {
  using enum Pattern::Operation;
  constexpr bool is_logic = operation >= logical_and;
  constexpr bool needs_integers = operation == remainder || operation == shift_left || operation == shift_right;
  static_assert(!is_logic || (NumberOfKind<T, bool> && ...), "congru: &&, || and ! take conditions, such as c != 0");
  static_assert(operation >= equal || !(NumberOfKind<T, bool> || ...), "congru: arithmetic takes no condition");
  static_assert((NumberOfKind<T, bool> && ...) || !(NumberOfKind<T, bool> || ...) || is_logic || operation < equal,
                "congru: a condition is not compared with a number; write 0 < c && c < 4");
  static_assert(!needs_integers || !(NumberOfKind<T, double> || ...), "congru: %, << and >> take integers");
  using Result = std::conditional_t<operation >= equal, bool, std::common_type_t<typename Arithmetic<T>::type...>>;
  return Computed<Result>(operation, {Pattern(operands)...});
}

}  // namespace detail

#define CONGRU_DETAIL_ON_NUMBERS(name, operation, ...)                     \
  template <class A, class B>                                              \
    requires detail::NumericOperands<A, B>                                 \
  [[nodiscard]] auto name(const A& a, const B& b) {                        \
    return detail::arithmetic<Pattern::Operation::operation>(__VA_ARGS__); \
  }
CONGRU_DETAIL_ON_NUMBERS(operator+, add, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator-, subtract, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator*, multiply, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator/, divide, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator%, remainder, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator<<, shift_left, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator>>, shift_right, a, b)
CONGRU_DETAIL_ON_NUMBERS(floor_quotient, floor_divide, a, b)
CONGRU_DETAIL_ON_NUMBERS(floor_remainder, modulo, a, b)
CONGRU_DETAIL_ON_NUMBERS(least, least, a, b)
CONGRU_DETAIL_ON_NUMBERS(greatest, greatest, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator==, equal, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator!=, logical_not, detail::arithmetic<Pattern::Operation::equal>(a, b))
CONGRU_DETAIL_ON_NUMBERS(operator<, less, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator<=, less_equal, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator>, less, b, a)
CONGRU_DETAIL_ON_NUMBERS(operator>=, less_equal, b, a)
CONGRU_DETAIL_ON_NUMBERS(operator&&, logical_and, a, b)
CONGRU_DETAIL_ON_NUMBERS(operator||, logical_or, a, b)
#undef CONGRU_DETAIL_ON_NUMBERS

template <detail::NumericOperands A>
[[nodiscard]] auto operator-(const A& a) {
  return detail::arithmetic<Pattern::Operation::negate>(a);
}
template <detail::NumericOperands A>
[[nodiscard]] auto operator!(const A& a) {
  return detail::arithmetic<Pattern::Operation::logical_not>(a);
}

/// The operand and the result of an IR's operators on patterns, each of which is then one line:
///
///     using P = Infix<Expr, Num>;
///     P operator+(P a, P b) { return pattern<Add>(a, b); }
///
/// It is made from a pattern, a hole or a term of that IR. A number, or arithmetic on holes, stands for a `Literal`.
template <class Base, class Literal = void>
struct Infix : Pattern {
  Infix(const std::same_as<Pattern> auto& node) : Pattern(node) {}
  template <class T>
    requires std::derived_from<T, Base> || std::derived_from<Base, T>
  Infix(const Hole<T>& hole) : Pattern(hole) {}
  template <std::derived_from<Base> T>
  Infix(const Ref<T>& term) : Pattern(term) {}
  template <detail::Numeric T>
  Infix(const T& number) : Pattern(literal_for(number)) {}

 private:
  template <class T>
  static Pattern literal_for(const T& number) {
    if constexpr (std::is_void_v<Literal>) {
      static_assert(detail::never<T>, "congru: for a number as an operand, name its node, as in Infix<Expr, Num>");
      return {};
    } else {
      return pattern<Literal>(number);
    }
  }
};

}  // namespace congru
