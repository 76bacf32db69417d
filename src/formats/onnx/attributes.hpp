#pragma once

#include "formats/onnx/tensors.hpp"

namespace congru::formats::onnx {

struct AttributeValue {
  Value value;
  bool understood = true;
  bool is_plain = false;  ///< Its value says all that the file does, and holds no tensor or graph.
};

/// The field that holds that type of attribute.
Key key_of(AttributeType type);
/// Whether that field of an attribute holds a tensor or a graph.
bool is_part_field(Key key);
/// The float that an attribute's value stands for, to the bit.
float narrow(double value);

/// The key of an attribute that repeats an earlier one's name.
String repeated_key(std::string_view name, std::size_t position);

/// Turns `AttributeProto`s into values.
struct AttributeReader {
  using Visit = FunctionRef<void(const String& key, const Attribute&, const AttributeValue&)>;

  /// An attribute that repeats a name is not understood.
  Map<String, Value> read_all(const Definition& node, Visit visit) const;
  [[nodiscard]] AttributeValue read(const Attribute& attribute) const;
  [[nodiscard]] Ref<Attr> sparse(Index index) const;
  /// The tensor that a Constant node's attribute stands for, or null.
  [[nodiscard]] Ref<Attr> as_tensor(const Value& value, Index definition) const;

  Context& context;
  const Source& source;
  const Tensors& tensors;
  const std::vector<Ref<graph::Graph>>& graphs;  ///< For each scope that is finished.
  bool structure_only;
};

}  // namespace congru::formats::onnx
