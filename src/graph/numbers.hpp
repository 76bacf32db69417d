// Numbers as operands. Their element type follows from the operator and the other operands, so a `Numbers` holds the
// place until those are known. A pattern sees a constant as a `Numbers`, through a view.
#pragma once

#include <congru/graph/graph.hpp>
#include <congru/structure/pattern.hpp>

namespace congru::graph {

struct Numbers : Term {
  Value value;                ///< A bool, an integer, a double, or an `Array` of integers or of doubles.
  std::optional<DType> type;  ///< Of the constant that it matched, or was worked out from.
  bool is_literal = false;    ///< A pattern wrote it out, and no hole took it.
  CONGRU_NODE("congru::Numbers", value, type, is_literal);
};

/// A number is beyond the element type that it must have.
struct Unfit : Error {
  using Error::Error;
};

/// What a literal holds. Nothing for any other pattern.
std::optional<Value> value_in(const Pattern& pattern);

/// The term, or the `Numbers`, that a literal stands for.
Ref<Term> term_in(const Pattern& literal);

/// The pattern, with each number, list of numbers or hole for those made to match a constant.
Pattern as_operand(const Pattern& given);

/// It throws `Unfit` if the type cannot hold the numbers.
Ref<Constant> constant_for(const Value& numbers, DType type);
/// For operands that must be alike, where no other decides: the type that one came with, or else bool, i64 or f32.
/// Beside an operand of f64, a float is not rounded.
DType usual_type_for(std::span<const Numbers* const> alike, const Array<Ref<Term>>& operands);
/// Bool, i64, f32, or f64 for what f32 would round.
DType exact_type_for(const Value& numbers);

}  // namespace congru::graph
