#pragma once

#include <congru/graph/type.hpp>

#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

/// The element type with that `TensorProto.DataType` number, if congru knows it.
std::optional<DType> element_type(std::int64_t code);
/// Its number. It is an error if ONNX has no such type.
std::int64_t element_code(DType type);

/// A `TypeProto`. Null if it is empty.
Ref<graph::Type> read_type(Parts message);
std::string type_message(const graph::Type& type);

inline std::string type_text(const Ref<graph::Type>& type) { return type ? type->congru_text() : ""; }
inline std::string type_text(Parts message) { return type_text(read_type(std::move(message))); }

}  // namespace congru::formats::onnx
