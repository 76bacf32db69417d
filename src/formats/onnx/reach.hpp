// Which definitions something depends on, through subgraphs and calls.
#pragma once

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {

/// For each definition, whether its value can decide a shape. What is computed from a weight does not count: a
/// detector's number of boxes depends on all of its training.
std::vector<bool> find_shape_values(const Source& source);

/// For each definition, whether an output of the model depends on its value, and not only on its shape.
std::vector<bool> find_read_values(const Source& source);

}  // namespace congru::formats::onnx
