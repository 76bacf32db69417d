#pragma once

#include <congru/graph/graph.hpp>

#include "formats/onnx/writer/encoder.hpp"

namespace congru::formats::onnx {

/// Writes `ValueInfoProto`s. A type is encoded once, however many values have it.
class ValueInfoWriter {
 public:
  /// `type` may be null, and so may `label`, which has the value's other fields.
  void write(Encoder& out, Key key, std::string_view name, const Ref<graph::Type>& type, const graph::Label* label);

 private:
  Map<Ref<graph::Type>, std::string> messages_;
};

/// What still holds of the annotations and `value_info` among a graph's other fields. `find` gives the value that has a
/// name there, or null.
std::string surviving_mentions(std::string_view fields, FunctionRef<Ref<graph::Term>(std::string_view)> find);

/// Those of a node's device configurations that name only its `ports`.
std::string surviving_configurations(std::string_view fields, std::span<const std::string_view> ports);

}  // namespace congru::formats::onnx
