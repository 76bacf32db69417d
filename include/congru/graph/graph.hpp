// A dataflow graph. An operation holds the terms that it reads, so there are no names and no node order,
// and two computations are the same exactly when their terms are structurally equal.
#pragma once

#include <congru/attr/attr.hpp>
#include <congru/containers/map.hpp>
#include <congru/core/value.hpp>

namespace congru::graph {

struct Term : Node {};

struct Input : Term {
  String type;  ///< Such as `f32[batch,3]`. Empty if it is not declared.
  CONGRU_VARIABLE("graph.Input", type);
};

/// A name that nothing defines.
struct Unbound : Term {
  String name;
  CONGRU_NODE("graph.Unbound", name);
};

struct Constant : Term {
  Ref<Attr> value;
  Ref<DistinctAttr> identity;  ///< Set if it must not merge.
  CONGRU_NODE("graph.Constant", value, identity);
};

struct Operator : Node {
  Ref<Dialect> dialect;
  String name;
  String overload;
  CONGRU_NODE("graph.Operator", dialect, name, overload);
};

/// An operation. As a term, it stands for its first output.
struct Op : Term {
  Ref<Operator> op;
  Map<String, Value> attributes;
  Array<Ref<Term>> inputs;     ///< Null where one is omitted. Empty if the operands commute.
  Ref<Term> left, right;       ///< The operands, if they commute.
  Array<bool> outputs;         ///< Which are present.
  Ref<DistinctAttr> identity;  ///< Set if it must not merge.
  CONGRU_NODE("graph.Op", op, attributes, inputs, commutative(left, right), outputs, identity);

  /// `inputs`, or the commuting pair.
  [[nodiscard]] Array<Ref<Term>> operands() const { return left ? Array<Ref<Term>>{left, right} : inputs; }
};

/// A later output of an operation.
struct Result : Term {
  Ref<Op> op;
  std::uint32_t index = 1;
  CONGRU_NODE("graph.Result", op, index);
};

/// A model's graph, a subgraph or a function's body. A subgraph may use the terms around it.
struct Graph : Node {
  Array<Ref<Input>> inputs;
  Array<Ref<Term>> defaults;  ///< For each input, its default value or null.
  Array<Ref<Term>> outputs;
  Array<Ref<Term>> unused;  ///< What nothing reads.
  /// What runs here, where the rest does not show that: operations that only its subgraphs read, and in a subgraph its
  /// own terms that must not merge. A random number drawn here is new in each run of it.
  Array<Ref<Term>> effects;
  CONGRU_NODE("graph.Graph", binds(inputs, defaults, outputs, commutative(unused), commutative(effects)));
};

/// In a function, an attribute that takes its value from the call.
struct AttributeRef : Attr {
  String name;
  std::int64_t type = 0;
  CONGRU_NODE("graph.AttributeRef", name, type);
};

struct SparseAttr : Attr {
  Array<std::int64_t> shape;
  Ref<Attr> values, indices;
  CONGRU_NODE("graph.SparseAttr", shape, values, indices);
};

/// Something that a file format holds and congru does not understand.
struct OpaqueAttr : Attr {
  String description;
  Bytes data;
  CONGRU_NODE("graph.OpaqueAttr", description, data);
};

/// A tensor of which only the type is known.
struct ElidedAttr : Attr {
  TensorType type;
  CONGRU_NODE("graph.ElidedAttr", type);
};

struct Function : Node {
  Map<String, std::int64_t> opsets;
  Ref<Graph> body;
  CONGRU_NODE("graph.Function", opsets, body);
};

/// All of a model that can change a result.
struct Program : Node {
  Array<String> input_names;
  Array<std::pair<String, String>> outputs;  ///< Names and types.
  Map<String, std::int64_t> opsets;
  Ref<Graph> graph;
  Map<Ref<Operator>, Ref<Function>> functions;
  CONGRU_NODE("graph.Program", input_names, outputs, opsets, graph, functions);
};

}  // namespace congru::graph

// clang-format off
#define CONGRU_GRAPH_NODES(EACH) \
  EACH(graph::Input) EACH(graph::Unbound) EACH(graph::Constant) EACH(graph::Operator) EACH(graph::Op) \
  EACH(graph::Result) EACH(graph::Graph) EACH(graph::AttributeRef) EACH(graph::SparseAttr) EACH(graph::OpaqueAttr) \
  EACH(graph::ElidedAttr) EACH(graph::Function) EACH(graph::Program)
// clang-format on
CONGRU_GRAPH_NODES(CONGRU_EXTERN_NODE)
