#pragma once

#include "graph/diff/elements.hpp"

namespace congru::graph {

/// A converter to GGUF may interleave the two halves of each head of a query or key weight, as rotary embeddings are
/// laid out there for Llama. This is such a weight with that undone. Null for any other.
std::optional<Reals> with_heads_in_halves(const Model& model, const Weight& weight);

}  // namespace congru::graph
