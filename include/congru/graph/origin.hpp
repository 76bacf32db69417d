#pragma once

#include <congru/containers/map.hpp>
#include <congru/core/value.hpp>
#include <congru/graph/type.hpp>

namespace congru::graph {

/// What a file says of one value.
struct Label {
  String name;
  Ref<Type> type = {};  ///< Null if the file gave none. An operation drops it if a rewrite may have changed it.
  String fields = {};   ///< The rest, such as a doc string, in the file's encoding.
  /// The name was also that of an earlier or an outer value, which it hid or, as a subgraph's output, meant.
  bool is_repeated = false;
  CONGRU_FIELDS(name, type, fields, is_repeated);
};

/// How a file wrote an attribute, where its value does not say: with a doc string, for one, or as external data.
struct Spelling {
  Value value;     ///< As it was read. Nothing, if it holds tensors or graphs.
  String message;  ///< In the file's encoding, with those left empty.
  CONGRU_FIELDS(value, message);
};

/// What a file says of an operation, a constant, an input, a graph or a program, and that cannot change a result. Each
/// holds its own in an ignored field, so it survives a rewrite. A writer follows it as far as it still fits.
struct Origin : Node {
  static constexpr std::uint32_t main_graph = 1;

  String name;           ///< Of the node or the graph itself.
  Array<Label> outputs;  ///< An input or a constant has one.
  String doc_string;
  Map<String, String> metadata;
  std::uint32_t graph = 0;           ///< The number of the graph that held it, or that it is. Zero for none.
  std::uint32_t position = 0;        ///< Rises through each graph of the file. Zero for none.
  std::uint32_t given_defaults = 0;  ///< A bit for each of its operator's defaults that the file spelled out.
  bool is_constant_node = false;     ///< And not an initializer.
  bool vouches_for_types = false;    ///< No rewrite has changed its outputs' types, be they known or not.
  Map<String, Spelling> spellings;   ///< By attribute. A constant's is called `value`.
  String fields;                     ///< The rest, in the file's encoding.
  std::uint32_t outer_shapes = 0;    ///< A bit for each operand that decides a shape, and came from an outer graph.
  /// A constant that shared its name with another of its graph. IR that congru 0.2 saved does not say so, and there
  /// each of them still has the readers that followed it.
  bool had_namesake = false;
  CONGRU_NODE("graph.Origin", name, outputs, doc_string, metadata, graph, position, given_defaults, is_constant_node,
              vouches_for_types, spellings, fields, added(outer_shapes), added(had_namesake));

  [[nodiscard]] std::string congru_text() const;
};

}  // namespace congru::graph

CONGRU_EXTERN_NODE(congru::graph::Origin)
