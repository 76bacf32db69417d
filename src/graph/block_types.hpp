// The block types of GGUF. Each packs a fixed number of elements as small codes, with scales.
#pragma once

#include <congru/graph/graph.hpp>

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
};

/// Null if there is none.
const BlockType* find_block_type(std::uint32_t id);
const BlockType* find_block_type(std::string_view name);

/// The size of such a tensor. A row that is no whole number of blocks is an error.
std::size_t byte_size(const BlockType& type, const Array<std::int64_t>& shape);

}  // namespace congru::graph
