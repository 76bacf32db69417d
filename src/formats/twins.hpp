#pragma once

#include <congru/attr/dense.hpp>

namespace congru::graph {

/// A shape without its dimensions of one.
Array<std::int64_t> squeezed(const Array<std::int64_t>& shape);

/// Bit for bit, and with little of them resident. Once squeezed, their shapes must be a matrix and its transpose. Null
/// for two types, a splat, or elements of under a byte.
std::optional<bool> is_transpose(const DenseAttr& a, const DenseAttr& b);

/// The places of the matrices of 1 KiB or more of which one is the other transposed, bit for bit, with the earlier
/// first. No place is in two pairs. The tensors must differ from one another, and may be null.
std::vector<std::pair<std::size_t, std::size_t>> transposed_twins(std::span<const DenseAttr* const> tensors);

}  // namespace congru::graph
