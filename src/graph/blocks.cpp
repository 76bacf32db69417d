// A value is `scale * code - offset`, in 32-bit floats. The layouts are those of ggml's `ggml-common.h`.
#include "graph/blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <congru/attr/element.hpp>

namespace congru::graph {
namespace {

using Block = const std::uint8_t*;
constexpr std::size_t most_elements = 256;

float half_at(Block at) { return static_cast<float>(decode_float(DType::f16, at[0] | unsigned{at[1]} << 8U)); }

/// Code `i`, of `width` bits. A run of `run` bytes holds that many codes in its lowest bits, the next so many in the
/// bits above, and so on.
template <unsigned width, unsigned run>
int code(Block bytes, unsigned i) {
  constexpr unsigned in_run = 8 / width * run;
  return static_cast<int>(unsigned{bytes[i / in_run * run + i % run]} >> (i % in_run / run * width) &
                          ((1U << width) - 1));
}

/// Fills groups of values. `factors(group)` gives a scale and an offset.
template <unsigned count, unsigned group, class Factors, class Code>
void fill(float* values, const Factors& factors, const Code& code_of) {
  for (unsigned first = 0; first < count; first += group) {
    const auto [scale, offset] = factors(first / group);
    for (unsigned i = first; i < first + group; ++i) values[i] = scale * static_cast<float>(code_of(i)) - offset;
  }
}

/// 32 values with one scale, and perhaps their least.
template <class Code>
void fill_plain(Block block, bool has_least, float* values, const Code& code_of) {
  fill<32, 32>(
      values, [&](unsigned) { return std::pair(half_at(block), has_least ? -half_at(block + 2) : 0.0F); }, code_of);
}

std::pair<float, float> times(float scale, int small_scale, float offset = 0, int small_offset = 0) {
  return {scale * static_cast<float>(small_scale), offset * static_cast<float>(small_offset)};
}

void q4_0(Block b, float* values) {
  fill_plain(b, false, values, [&](unsigned i) { return code<4, 16>(b + 2, i) - 8; });
}
void q4_1(Block b, float* values) {
  fill_plain(b, true, values, [&](unsigned i) { return code<4, 16>(b + 4, i); });
}
void q5_0(Block b, float* values) {
  fill_plain(b, false, values, [&](unsigned i) { return code<4, 16>(b + 6, i) + 16 * code<1, 1>(b + 2, i) - 16; });
}
void q5_1(Block b, float* values) {
  fill_plain(b, true, values, [&](unsigned i) { return code<4, 16>(b + 8, i) + 16 * code<1, 1>(b + 4, i); });
}
void q8_0(Block b, float* values) {
  fill_plain(b, false, values, [&](unsigned i) { return static_cast<std::int8_t>(b[2 + i]); });
}

void q2_k(Block b, float* values) {
  const auto factors = [b, scale = half_at(b + 80), offset = half_at(b + 82)](unsigned g) {
    return times(scale, b[g] % 16, offset, b[g] / 16);
  };
  fill<256, 16>(values, factors, [&](unsigned i) { return code<2, 32>(b + 16, i); });
}

void q3_k(Block b, float* values) {
  const auto factors = [b, scale = half_at(b + 108)](unsigned g) {
    return times(scale, code<4, 8>(b + 96, g) + 16 * code<2, 4>(b + 104, g) - 32);
  };
  fill<256, 16>(values, factors, [&](unsigned i) { return code<2, 32>(b + 32, i) + 4 * code<1, 32>(b, i) - 4; });
}

/// Eight scales and eight offsets of six bits, in twelve bytes. The last four of each borrow the first four's top bits.
auto six_bit_factors(Block b) {
  return [bytes = b + 4, scale = half_at(b), offset = half_at(b + 2)](unsigned g) {
    if (g < 4) return times(scale, bytes[g] % 64, offset, bytes[g + 4] % 64);
    return times(scale, bytes[g + 4] % 16 + bytes[g - 4] / 64 * 16, offset, bytes[g + 4] / 16 + bytes[g] / 64 * 16);
  };
}

void q4_k(Block b, float* values) {
  fill<256, 32>(values, six_bit_factors(b), [&](unsigned i) { return code<4, 32>(b + 16, i); });
}
void q5_k(Block b, float* values) {
  fill<256, 32>(values, six_bit_factors(b),
                [&](unsigned i) { return code<4, 32>(b + 48, i) + 16 * code<1, 32>(b + 16, i); });
}

void q6_k(Block b, float* values) {
  const auto factors = [b, scale = half_at(b + 208)](unsigned g) {
    return times(scale, static_cast<std::int8_t>(b[192 + g]));
  };
  fill<256, 16>(values, factors, [&](unsigned i) { return code<4, 64>(b, i) + 16 * code<2, 32>(b + 128, i) - 32; });
}

void q8_k(Block b, float* values) {
  float scale = 0;
  std::memcpy(&scale, b, sizeof scale);
  fill<256, 256>(
      values, [&](unsigned) { return times(scale, 1); },
      [&](unsigned i) { return static_cast<std::int8_t>(b[4 + i]); });
}

int uneven_level(Block bytes, unsigned i) {
  static constexpr int levels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  return levels[code<4, 16>(bytes, i)];
}

void iq4_nl(Block b, float* values) {
  fill_plain(b, false, values, [&](unsigned i) { return uneven_level(b + 2, i); });
}

void iq4_xs(Block b, float* values) {
  const auto factors = [b, scale = half_at(b)](unsigned g) {
    return times(scale, code<4, 1>(b + 4, g) + 16 * code<2, 1>(b + 2, g) - 32);
  };
  fill<256, 32>(values, factors, [&](unsigned i) { return uneven_level(b + 8, i); });
}

constexpr BlockType block_types[] = {
    {2, "q4_0", 32, 18, false, 0, 1, q4_0},
    {3, "q4_1", 32, 20, false, 0, 2, q4_1},
    {6, "q5_0", 32, 22, false, 0, 1, q5_0},
    {7, "q5_1", 32, 24, false, 0, 2, q5_1},
    {8, "q8_0", 32, 34, false, 0, 1, q8_0},
    {9, "q8_1", 32, 36, true, 0, 1},
    {10, "q2_k", 256, 84, false, 80, 2, q2_k},
    {11, "q3_k", 256, 110, false, 108, 1, q3_k},
    {12, "q4_k", 256, 144, false, 0, 2, q4_k},
    {13, "q5_k", 256, 176, false, 0, 2, q5_k},
    {14, "q6_k", 256, 210, false, 208, 1, q6_k},
    {15, "q8_k", 256, 292, false, 0, 0, q8_k},
    {16, "iq2_xxs", 256, 66, true, 0, 1},
    {17, "iq2_xs", 256, 74, true, 0, 1},
    {18, "iq3_xxs", 256, 98, true, 0, 1},
    {19, "iq1_s", 256, 50, true, 0, 1},
    {20, "iq4_nl", 32, 18, false, 0, 1, iq4_nl},
    {21, "iq3_s", 256, 110, true, 0, 1},
    {22, "iq2_s", 256, 82, true, 0, 1},
    {23, "iq4_xs", 256, 136, false, 0, 1, iq4_xs},
    {29, "iq1_m", 256, 56, true},
    {34, "tq1_0", 256, 54, true, 52, 1},
    {35, "tq2_0", 256, 66, true, 64, 1},
    {39, "mxfp4", 32, 17, true},
    {40, "nvfp4", 64, 36, true},
    {41, "q1_0", 128, 18, true, 0, 1},
    {42, "q2_0", 64, 18, true, 0, 1},
};

const BlockType* find_block_type_by(const auto& key, auto member) {
  const auto* found = std::ranges::find(block_types, key, member);
  return found == std::end(block_types) ? nullptr : found;
}

Block blocks_of(const BlockAttr& tensor) { return reinterpret_cast<Block>(tensor.data.data()); }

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

void read_values(const BlockAttr& tensor, std::size_t first, std::span<float> out) {
  const BlockType& type = *find_block_type(tensor.format);
  std::array<float, most_elements> values{};
  while (!out.empty()) {
    const std::size_t skipped = first % type.elements;
    const std::size_t taken = std::min(out.size(), type.elements - skipped);
    type.decode(blocks_of(tensor) + first / type.elements * type.bytes, values.data());
    std::copy_n(values.data() + skipped, taken, out.data());
    first += taken;
    out = out.subspan(taken);
  }
}

StoredFloats scales_of(const BlockAttr& tensor) {
  const BlockType& type = *find_block_type(tensor.format);
  return {DType::f16, tensor.data, type.bytes, type.first_half, type.halves};
}

}  // namespace congru::graph
