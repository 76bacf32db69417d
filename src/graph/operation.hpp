// The canonical form of an operation, which readers and the Builder share.
#pragma once

#include <congru/graph/graph.hpp>

#include "graph/schema.hpp"

namespace congru::graph {

/// An operation as a file or a user gives it.
struct Operation {
  /// Fills in defaults, and drops the omitted inputs at the end that `keeps_omitted` does not ask for.
  void complete(bool keeps_omitted = false);
  /// Throws unless its schema, which it must have, allows these inputs and outputs.
  void require_ports() const;
  /// Whether two runs may differ. Call it after `complete`.
  [[nodiscard]] bool may_be_random() const;
  [[nodiscard]] Ref<Op> make(Ref<DistinctAttr> identity = {}, Ref<Origin> origin = {}) &&;

  const Schema* schema;  ///< Null unless it is a standard operator, and fits its schema.
  Ref<Operator> op;
  Map<String, Value> attributes;
  Array<Ref<Term>> inputs;
  Array<bool> outputs;
};

/// An attribute's value as the reader would give it, and its type. `wanted`, unless it is undefined, settles what an
/// integer or an empty list is. The type is undefined if no attribute can hold the value.
std::pair<Value, AttributeType> canonical_attribute(const Value& value, AttributeType wanted);

/// As the reader would give them. Throws unless the schema, which may be null, allows them.
Map<String, Value> checked_attributes(const Schema* schema, const Map<String, Value>& given);

/// The tensors and graphs in an attribute, in the order in which it was read.
Array<Ref<>> parts_of_attribute(const Value& value);

/// Calls `f(name, graph)` with an operation's subgraphs, in the order of their attributes' names.
void each_subgraph(const Op& op, FunctionRef<void(const String&, const Graph&)> f);

}  // namespace congru::graph
