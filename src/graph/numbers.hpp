// Numbers as operands. Their element type follows from the operator and the other operands, so a `Numbers` holds the
// place until those are known. A pattern sees a constant as a `Numbers`, through a view.
#pragma once

#include <congru/graph/graph.hpp>
#include <congru/structure/pattern.hpp>

namespace congru::graph {

struct Numbers : Term {
  Value value;  ///< A bool, an integer, a double, or an `Array` of integers or of doubles.
  CONGRU_NODE("congru::Numbers", value);
};

/// What a literal holds. Nothing for any other pattern.
std::optional<Value> value_in(const Pattern& pattern);

/// The term, or the `Numbers`, that a literal stands for.
Ref<Term> term_in(const Pattern& literal);

/// The pattern, with each number, list of numbers or hole for those made to match a constant.
Pattern as_operand(const Pattern& given);

/// It is an error if an integer type cannot hold the numbers.
Ref<Constant> constant_for(const Value& numbers, DType type);
/// Where nothing decides: bool, i64 or f32.
DType usual_type_for(const Value& numbers);
/// The same, but f64 for what f32 would round.
DType exact_type_for(const Value& numbers);

}  // namespace congru::graph
