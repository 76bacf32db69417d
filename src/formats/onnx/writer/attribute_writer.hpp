#pragma once

#include "formats/onnx/writer/tensor_writer.hpp"

namespace congru::formats::onnx {

/// Writes an attribute as its file did, if its value still fits that, and otherwise from the value alone.
struct AttributeWriter {
  struct Given {
    std::string_view name;
    const Value& value;
    const graph::Spelling* spelling;  ///< May be null.
    AttributeType expected;           ///< Undefined if its operator is not known.
  };

  void write(Key key, const Given& attribute) const;
  /// For an attribute whose strings name values. It takes its own from the front of `names`.
  void write_names(const Given& attribute, std::span<const std::string_view>& names) const;

  Encoder& out;
  TensorWriter& tensors;
  FunctionRef<void(const graph::Graph&)> write_graph;

 private:
  void write_part(Key key, const Ref<>& part, std::string_view spelling) const;
  bool write_as_spelled(const Given& attribute) const;
  void write_value(const Value& value, AttributeType type) const;
};

}  // namespace congru::formats::onnx
