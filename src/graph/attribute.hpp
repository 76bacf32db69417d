// The values that an operation's attributes may have.
#pragma once

#include <congru/graph/graph.hpp>

#include "graph/schema.hpp"

namespace congru::graph {

/// The node that a value holds, if that is a `T`.
template <class T>
const T* node_in(const Value& value) {
  return value.kind() == Value::Kind::object ? value.as<Ref<>>().as<T>() : nullptr;
}

/// An attribute's value as the reader would give it, and its type. `wanted`, unless it is undefined, settles what an
/// integer, a text or an empty list is. The type is undefined if no attribute can hold the value.
std::pair<Value, AttributeType> canonical_attribute(const Value& value, AttributeType wanted);

/// The tensors and graphs in an attribute, in the order in which it was read.
Array<Ref<>> parts_of_attribute(const Value& value);

/// Calls `f(name, graph)` with an operation's subgraphs, in the order of their attributes' names.
void each_subgraph(const Op& op, FunctionRef<void(const String&, const Graph&)> f);

}  // namespace congru::graph
