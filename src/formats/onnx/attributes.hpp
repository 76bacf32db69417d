#pragma once

#include "formats/onnx/tensors.hpp"

namespace congru::formats::onnx {

struct AttributeValue {
  Value value;
  bool understood = true;
};

/// Turns `AttributeProto`s into values.
struct AttributeReader {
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
