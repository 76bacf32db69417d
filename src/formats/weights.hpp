// What the readers of both formats do alike with a tensor's bytes.
#pragma once

#include <congru/graph/model.hpp>

#include "formats/input_file.hpp"

namespace congru::formats {

/// The bytes that a file spends on a tensor, where a boolean takes a whole one.
inline std::size_t raw_size(const TensorType& type) {
  return type.dtype == DType::boolean ? type.element_count() : type.byte_size();
}

/// The tensor in `raw`, where a boolean takes a byte. Null if a boolean is neither 0 nor 1.
Ref<Attr> dense_from_raw(Context& context, const TensorType& type, const Bytes& raw);

/// Whether a tensor's contents belong to a model's structure, as a shape's or an axis's do.
bool is_structural(const TensorType& type);

/// Tells a finished model which files it was read from, and checks that they have not changed.
void record_files(graph::Model& model, std::vector<InputFile> files);

}  // namespace congru::formats
