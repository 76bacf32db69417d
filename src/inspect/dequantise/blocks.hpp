// The values that the blocks of GGUF stand for.
#pragma once

#include <congru/attr/non_finite.hpp>
#include <congru/graph/graph.hpp>
#include <span>

namespace congru::graph {

bool can_dequantise(const BlockAttr& tensor);

/// The values from `first` on, of a tensor that can be dequantised.
void read_values(const BlockAttr& tensor, std::size_t first, std::span<float> out);

/// Those of 16 bits, which is where a block can go wrong.
StoredFloats scales_of(const BlockAttr& tensor);

}  // namespace congru::graph
