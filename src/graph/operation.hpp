// The rules that an operation holds. `Op::canonicalize` applies them; these are the parts that others need too.
#pragma once

#include "graph/attribute.hpp"

namespace congru::graph {

/// Null unless it is a standard operator with a version that the table has.
inline const Schema* schema_of(const Operator& op) { return schema_by_number(op.schema); }

/// Which output of its operation a value is.
inline std::size_t output_index(const Term& value) { return as<Result>(value) ? as<Result>(value)->index : 0; }

/// The operation that gives a value, or null.
inline const Op* operation_of(const Ref<Term>& value) {
  return value.as<Result>() ? value.as<Result>()->op.get() : value.as<Op>();
}

/// Whether they have one name, whatever their versions.
bool is_same_operator(const Operator& a, const Operator& b);

/// The version that an operator has in a program with those opsets. Zero for one that is not standard.
std::int64_t version_in(const Map<String, std::int64_t>& opsets, const Operator& op);

/// Where an operation with several outputs stands for a value, puts its first `Result` there.
void take_first_outputs(Array<Ref<Term>>& terms);

/// Fills in the default attributes, and moves operands that commute into `left` and `right`.
void complete(Op& op, const Schema& schema);

/// Drops the omitted inputs at the end, but keeps that many.
void drop_omitted_inputs(Op& op, std::size_t least);

/// Whether two runs of the operation may differ.
bool may_be_random(const Op& op, const Schema& schema);

/// Whether the operation is random, or writes into its operands.
bool needs_identity(const Op& op, const Schema& schema);

/// Gives an attribute the value that the reader would. It is an error if the attribute cannot have that type, which
/// may be undefined.
Value checked_attribute(std::string_view name, const Value& value, AttributeType wanted);

/// What `Op::fitting_opsets` says, of all that a graph holds.
std::uint64_t fitting_opsets(const Graph& graph);

}  // namespace congru::graph
