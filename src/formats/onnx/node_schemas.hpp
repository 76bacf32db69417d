#pragma once

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {

/// Finds what the table of operators says of a file's nodes.
class NodeSchemas {
 public:
  explicit NodeSchemas(const Source& source) : source_(source) {}

  /// Those of the function that holds the node, or else the model's.
  [[nodiscard]] const Opsets& opsets_of(const Definition& node) const;
  /// That of the standard operator with the node's name, or null.
  const graph::Schema* named(const Definition& node);
  /// The same, but null unless the node fits it, and no function takes the operator's place.
  const graph::Schema* standard(const Definition& node);

 private:
  [[nodiscard]] bool fits(const Definition& node, const graph::Schema& schema) const;

  const Source& source_;
  Map<std::pair<Index, Index>, const graph::Schema*> known_;  // By function and operator.
};

}  // namespace congru::formats::onnx
