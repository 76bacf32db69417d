// What the readers of both formats do alike with a tensor's bytes.
#pragma once

#include <congru/graph/graph.hpp>

namespace congru::formats {

/// The tensor in `raw`, where a boolean takes a byte. Null if a boolean is neither 0 nor 1.
Ref<Attr> dense_from_raw(Context& context, const TensorType& type, const Bytes& raw);

/// Whether a tensor's contents belong to a model's structure, as a shape's or an axis's do.
bool is_structural(const TensorType& type);

}  // namespace congru::formats
