#pragma once

#include <congru/attr/types.hpp>
#include <optional>

#include "formats/edition.hpp"
#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

/// The element type with that `TensorProto.DataType` number, if congru knows it.
std::optional<DType> element_type(std::int64_t code);

/// A `TypeProto` as text, such as `sequence<f32[batch,3]>`. Types differ exactly when their texts do.
std::string type_text(Parts message, Edition edition);

}  // namespace congru::formats::onnx
