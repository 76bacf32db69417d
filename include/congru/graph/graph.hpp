// A dataflow graph. An operation holds the terms that it reads, so neither names nor node order count,
// and two computations are the same exactly when their terms are structurally equal.
#pragma once

#include <congru/attr/attr.hpp>
#include <congru/graph/origin.hpp>

namespace congru::graph {

struct Term : Node {};

struct Input : Term {
  String type;  ///< The text of a `Type`, such as `f32[batch,3]`. Empty if it is not declared.
  Ref<Origin> origin;
  CONGRU_VARIABLE("graph.Input", type, ignored(origin));
};

/// A name that nothing defines.
struct Unbound : Term {
  String name;
  CONGRU_NODE("graph.Unbound", name);

  void check() const;
};

struct Constant : Term {
  Ref<Attr> value;
  Ref<DistinctAttr> identity;  ///< Set if it must not merge.
  Ref<Origin> origin;
  CONGRU_NODE("graph.Constant", value, identity, ignored(origin));

  void check() const;
  void rebuilt_from(const Constant& old);
};

struct Operator : Node {
  Ref<Dialect> dialect;
  String name;
  String overload;
  /// For a standard operator, the first opset that defines it as it is meant here. Any later one that does is taken for
  /// that. With zero, it gets the version of the program that it joins, if it is known there.
  std::int64_t version = 0;
  std::uint32_t schema = 0;  ///< Its place in the library's table.
  CONGRU_NODE("graph.Operator", dialect, name, overload, implied(version), derived(schema));

  void canonicalize();
  void check() const;
  /// An operator that is renamed forgets its version.
  void rebuilt_from(const Operator& old);
};

/// An operation. With one output, it is that value too. With several, each is a `Result`.
///
/// However it is made, it follows its operator's version: it gets the default attributes, its operands commute exactly
/// if they may, and it has an identity if it is random. Attributes, inputs or outputs that the operator cannot have are
/// an error.
struct Op : Term {
  Ref<Operator> op;
  Map<String, Value> attributes;
  Array<Ref<Term>> inputs;     ///< Null where one is omitted. Empty if the operands commute.
  Ref<Term> left, right;       ///< The operands, if they commute.
  Array<bool> outputs;         ///< Which are present.
  Ref<DistinctAttr> identity;  ///< Set if it must not merge.
  Ref<Origin> origin;
  /// A bit for each version of `ai.onnx` under which it and all that it reads are known to stand as they are.
  std::uint64_t fitting_opsets = 0;
  /// They fit its operator, and hold no subgraph. A copy that keeps both need not look at them again.
  bool has_plain_attributes = false;
  CONGRU_NODE("graph.Op", op, attributes, inputs, commutative(left, right), outputs, identity, ignored(origin),
              derived(fitting_opsets, has_plain_attributes));

  /// `inputs`, or the commuting pair.
  [[nodiscard]] Array<Ref<Term>> operands() const { return left ? Array<Ref<Term>>{left, right} : inputs; }
  /// Whether its operator is that one, such as `Relu` or `com.microsoft.Gelu`.
  [[nodiscard]] bool is(std::string_view name) const;

  void canonicalize();
  void rebuilt_from(const Op& old);
};

/// One output of an operation that has several.
struct Result : Term {
  Ref<Op> op;
  std::uint32_t index = 1;
  CONGRU_NODE("graph.Result", op, index);

  void check() const;
  /// Stored digests take the operation itself for its first output.
  [[nodiscard]] bool congru_is_implicit() const { return index == 0; }
};

/// A model's graph, a subgraph or a function's body. A subgraph may use the terms around it.
struct Graph : Node {
  Array<Ref<Input>> inputs;
  Array<Ref<Term>> defaults;  ///< For each input, a constant or null.
  Array<Ref<Term>> outputs;
  Array<Ref<Term>> unused;  ///< What nothing reads.
  /// What runs here, where the rest does not show that: operations that only its subgraphs read, and in a subgraph its
  /// own terms that must not merge. A random number drawn here is new in each run of it.
  Array<Ref<Term>> effects;
  /// What else nothing reads, and does not count: it repeats another term, or only an annotation names it.
  Array<Ref<Term>> spare;
  Ref<Origin> origin;
  CONGRU_NODE("graph.Graph",
              binds(inputs, defaults, outputs, commutative(unused), commutative(effects), ignored(spare)),
              ignored(origin));

  void canonicalize();
  void check() const;
  void rebuilt_from(const Graph& old);
};

/// In a function, an attribute that takes its value from the call.
struct AttributeRef : Attr {
  String name;
  std::int64_t type = 0;
  CONGRU_NODE("graph.AttributeRef", name, type);

  void check() const;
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

/// A tensor in one of GGUF's quantised block types, such as `q4_k`.
struct BlockAttr : Attr {
  String format;
  Array<std::int64_t> shape;
  Bytes data;  ///< Empty if only the structure was read.
  CONGRU_NODE("graph.BlockAttr", format, shape, data);

  void check() const;
};

/// A tensor of which only the type is known.
struct ElidedAttr : Attr {
  TensorType type;
  CONGRU_NODE("graph.ElidedAttr", type);

  void check() const { (void)type.element_count(); }
};

struct Function : Node {
  Map<String, std::int64_t> opsets;
  Ref<Graph> body;
  CONGRU_NODE("graph.Function", opsets, body);

  void check() const;
};

/// All of a model that can change a result.
struct Program : Node {
  Array<String> input_names;
  Array<std::pair<String, String>> outputs;  ///< Names and types.
  Map<String, std::int64_t> opsets;
  Ref<Graph> graph;
  Map<Ref<Operator>, Ref<Function>> functions;
  Ref<Origin> origin;
  CONGRU_NODE("graph.Program", input_names, outputs, opsets, graph, functions, ignored(origin));

  /// Operations of another opset move into the program's, and get its defaults. It is an error if one does not fit
  /// there, or may mean something else.
  void canonicalize();
  void check() const;
  /// Its functions follow a change of opset.
  void rebuilt_from(const Program& old);
};

/// Such as `Relu` or `com.microsoft.Gelu`.
[[nodiscard]] std::string to_string(const Operator& op);

/// That output of an operation: itself if it has no other, and else a `Result`.
[[nodiscard]] Ref<Term> output(const Ref<Op>& op, std::size_t index);

/// The type of a dense, string or elided tensor.
[[nodiscard]] std::optional<TensorType> tensor_type(const Ref<Attr>& value);

/// Null if it has none. A `Result` has its operation's.
[[nodiscard]] const Origin* origin_of(const Node& node);

/// The name that its file gave a value, or an operation's first output. Empty if it has none.
[[nodiscard]] String name_of(const Term& value);

/// That of an input or a constant, or what the file says of an operation's output. Null if it is not known.
[[nodiscard]] Ref<Type> value_type(const Term& value);

/// A copy of a new operation or constant that has the names, the type and the place of the value that it replaces. An
/// input, and an output of an operation with several, are returned as they are.
[[nodiscard]] Ref<Term> in_place_of(const Term& old, const Ref<Term>& replacement);

}  // namespace congru::graph

// clang-format off
#define CONGRU_DETAIL_GRAPH_NODES(EACH) \
  EACH(graph::Input) EACH(graph::Unbound) EACH(graph::Constant) EACH(graph::Operator) EACH(graph::Op) \
  EACH(graph::Result) EACH(graph::Graph) EACH(graph::AttributeRef) EACH(graph::SparseAttr) EACH(graph::OpaqueAttr) \
  EACH(graph::BlockAttr) EACH(graph::ElidedAttr) EACH(graph::Function) EACH(graph::Program)
// clang-format on
CONGRU_DETAIL_GRAPH_NODES(CONGRU_EXTERN_NODE)
