// The block types of GGUF. Each packs a fixed number of elements as small codes, with scales.
#pragma once

#include <congru/attr/non_finite.hpp>
#include <congru/graph/graph.hpp>
#include <span>

namespace congru::graph {

struct BlockType {
  std::uint32_t id;  ///< ggml's.
  std::string_view name;
  std::size_t elements;
  std::size_t bytes;
  /// Some writers give its number to blocks of another size.
  bool is_rare;
  /// Where its scales of 16-bit floats lie, side by side, and how many there are.
  std::size_t first_half = 0, halves = 0;
  /// Writes the values of one block. Null if congru cannot.
  void (*decode)(const std::uint8_t* block, float* values) = nullptr;
};

/// Null if there is none.
const BlockType* find_block_type(std::uint32_t id);
const BlockType* find_block_type(std::string_view name);

/// The size of such a tensor. A row that is no whole number of blocks is an error.
std::size_t byte_size(const BlockType& type, const Array<std::int64_t>& shape);

/// The values from `first` on. Its type must have a `decode`.
void read_values(const BlockAttr& tensor, std::size_t first, std::span<float> out);

/// Those of 16 bits, which is where a block can go wrong.
StoredFloats scales_of(const BlockAttr& tensor);

}  // namespace congru::graph
