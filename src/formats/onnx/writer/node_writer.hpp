#pragma once

#include "formats/onnx/writer/attribute_writer.hpp"
#include "formats/onnx/writer/graph_writer.hpp"

namespace congru::formats::onnx {

/// The keys under which a message has what an `Origin` holds by name.
struct CommonKeys {
  Key doc_string, metadata;
};
void write_description(Encoder& out, const graph::Origin* origin, CommonKeys keys);

/// Writes the operations and constants of one body.
class NodeWriter {
 public:
  NodeWriter(const Body& body, TensorWriter& tensors) : body_(body), flow_(body.placement.flow), tensors_(tensors) {}

  /// With `copy_name`, it writes a second node for an operation with one output, which gets that name.
  void write_operation(Encoder& out, Key key, Index vertex, std::string_view copy_name = {});
  void write_identity(Encoder& out, Key key, std::string_view input, std::string_view output) const;
  void write_constant_node(Encoder& out, Key key, Index vertex);
  void write_initializer(Encoder& out, Index vertex, std::string_view name);
  /// An operation's attributes alone.
  void write_attributes(Encoder& out, Key key, Index vertex, std::span<const std::string_view> names = {});
  void write_subgraph(Encoder& out, Index owner, const graph::Graph& subgraph) const;

  Map<Index, std::shared_ptr<const Contents>> subgraphs;  ///< Each must be here before a node that holds it is written.
  Set<String> references;                                 ///< The function's attributes that have been referred to.

 private:
  const graph::Schema* schema_of(const graph::Operator& op);
  void write_constant(Encoder& out, Key key, Index vertex, std::optional<std::string_view> name);
  /// Puts the node's name in front of an error.
  template <class Work>
  void naming_errors(std::string_view kind, std::string_view name, const Work& work) const;

  const Body& body_;
  const Dataflow& flow_;
  TensorWriter& tensors_;
  Map<const graph::Operator*, const graph::Schema*> schemas_;
  std::vector<std::string_view> ports_;
};

}  // namespace congru::formats::onnx
