// The sizes are those of ggml's `ggml-common.h`.
#include "graph/block_types.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace congru::graph {
namespace {

constexpr BlockType block_types[] = {
    {2, "q4_0", 32, 18, false, 0, 1},     {3, "q4_1", 32, 20, false, 0, 2},      {6, "q5_0", 32, 22, false, 0, 1},
    {7, "q5_1", 32, 24, false, 0, 2},     {8, "q8_0", 32, 34, false, 0, 1},      {9, "q8_1", 32, 36, true, 0, 1},
    {10, "q2_k", 256, 84, false, 80, 2},  {11, "q3_k", 256, 110, false, 108, 1}, {12, "q4_k", 256, 144, false, 0, 2},
    {13, "q5_k", 256, 176, false, 0, 2},  {14, "q6_k", 256, 210, false, 208, 1}, {15, "q8_k", 256, 292, false, 0, 0},
    {16, "iq2_xxs", 256, 66, true, 0, 1}, {17, "iq2_xs", 256, 74, true, 0, 1},   {18, "iq3_xxs", 256, 98, true, 0, 1},
    {19, "iq1_s", 256, 50, true, 0, 1},   {20, "iq4_nl", 32, 18, false, 0, 1},   {21, "iq3_s", 256, 110, true, 0, 1},
    {22, "iq2_s", 256, 82, true, 0, 1},   {23, "iq4_xs", 256, 136, false, 0, 1}, {29, "iq1_m", 256, 56, true, 0, 0},
    {34, "tq1_0", 256, 54, true, 52, 1},  {35, "tq2_0", 256, 66, true, 64, 1},   {39, "mxfp4", 32, 17, true, 0, 0},
    {40, "nvfp4", 64, 36, true, 0, 0},    {41, "q1_0", 128, 18, true, 0, 1},     {42, "q2_0", 64, 18, true, 0, 1},
};

const BlockType* find_block_type_by(const auto& key, auto member) {
  const auto* found = std::ranges::find(block_types, key, member);
  return found == std::end(block_types) ? nullptr : found;
}

}  // namespace

const BlockType* find_block_type(std::uint32_t id) { return find_block_type_by(id, &BlockType::id); }
const BlockType* find_block_type(std::string_view name) { return find_block_type_by(name, &BlockType::name); }

std::size_t byte_size(const BlockType& type, const Array<std::int64_t>& shape) {
  const std::size_t count = TensorType{DType::u16, shape}.element_count();
  if (shape.empty() || static_cast<std::size_t>(shape.back()) % type.elements != 0)
    throw Error(fmt::format("its rows are not whole blocks of {}, which have {} elements", type.name, type.elements));
  return count / type.elements * type.bytes;
}

void BlockAttr::check() const {
  const BlockType* type = find_block_type(format);
  if (!type) throw Error("there is no block type " + quote(format));
  if (const std::size_t size = byte_size(*type, shape); !data.empty() && data.size() != size)
    throw Error(fmt::format("its blocks take {} bytes, and it has {}", size, data.size()));
}

}  // namespace congru::graph
