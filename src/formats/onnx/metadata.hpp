// The fields of a `ModelProto` that describe it, as a Model's `metadata`.
#pragma once

#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

/// A property that has the name of a field gets `metadata_props.` in front.
Map<String, String> read_metadata(std::string_view model);

/// The fields for that. A version that is no integer is an error.
std::string metadata_fields(const Map<String, String>& metadata);

}  // namespace congru::formats::onnx
