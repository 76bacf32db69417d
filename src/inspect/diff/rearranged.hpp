// What a converter to GGUF does to a tensor, as views of its values. Each is null if the tensor is, or cannot have that
// done.
#pragma once

#include "inspect/diff/elements.hpp"

namespace congru::graph {

/// Rotary embeddings turn pairs of a head's rows. A checkpoint has the pairs in the head's two halves, and for some
/// architectures GGUF has them side by side. This undoes that interleaving.
std::optional<Reals> with_heads_in_halves(std::optional<Reals> values, std::size_t heads);

/// Of a matrix.
std::optional<Reals> transposed(std::optional<Reals> values);

std::optional<Reals> plus_one(std::optional<Reals> values);

/// Its elements from `first` on, in that shape.
std::optional<Reals> part_of(std::optional<Reals> values, std::size_t first, const Array<std::int64_t>& shape);

}  // namespace congru::graph
