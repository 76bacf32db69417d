// A value is `scale * code - offset`, in 32-bit floats. The layouts are those of ggml's `ggml-common.h`.
#include "inspect/dequantise/blocks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <congru/attr/element.hpp>

#include "graph/block_types.hpp"

namespace congru::graph {
namespace {

using Block = const std::uint8_t*;
constexpr std::size_t most_elements = 256;

unsigned word_at(Block at) { return at[0] | unsigned{at[1]} << 8U; }
unsigned long_word_at(Block at) { return word_at(at) | word_at(at + 2) << 16U; }
float half_at(Block at) { return static_cast<float>(decode_float(DType::f16, word_at(at))); }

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

void q1_0(Block b, float* values) {
  fill<128, 128>(
      values, [&](unsigned) { return times(half_at(b), 1); }, [&](unsigned i) { return 2 * code<1, 1>(b + 2, i) - 1; });
}
void q2_0(Block b, float* values) {
  fill<64, 64>(
      values, [&](unsigned) { return times(half_at(b), 1); }, [&](unsigned i) { return code<2, 1>(b + 2, i) - 1; });
}

/// A byte holds up to five digits of base three, as a fraction of 256. They run through its bytes as in `code`.
int ternary_digit(Block bytes, unsigned run, unsigned i) {
  static constexpr unsigned powers[] = {1, 3, 9, 27, 81};
  return static_cast<int>(bytes[i % run] * powers[i / run] % 256 * 3 / 256);
}

void tq1_0(Block b, float* values) {
  const auto digit = [&](unsigned i) {
    if (i < 160) return ternary_digit(b, 32, i);
    return i < 240 ? ternary_digit(b + 32, 16, i - 160) : ternary_digit(b + 48, 4, i - 240);
  };
  fill<256, 256>(values, [&](unsigned) { return times(half_at(b + 52), 1); }, [&](unsigned i) { return digit(i) - 1; });
}
void tq2_0(Block b, float* values) {
  fill<256, 256>(
      values, [&](unsigned) { return times(half_at(b + 64), 1); }, [&](unsigned i) { return code<2, 32>(b, i) - 1; });
}

/// Twice the value of a float with two bits of exponent and one of mantissa.
int doubled_fp4(int bits) {
  static constexpr int levels[] = {0, 1, 2, 3, 4, 6, 8, 12};
  return bits < 8 ? levels[bits] : -levels[bits - 8];
}

void mxfp4(Block b, float* values) {
  fill<32, 32>(
      values, [&](unsigned) { return times(std::ldexp(0.5F, b[0] - 127), 1); },
      [&](unsigned i) { return doubled_fp4(code<4, 16>(b + 1, i)); });
}

void nvfp4(Block b, float* values) {
  // ggml reads no sign from a scale. It takes 0x7F for zero, and 0xFF for the step after the largest finite value.
  const auto factors = [&](unsigned g) {
    const double scale = b[g] == 0x7F ? 0 : b[g] == 0xFF ? 480 : decode_float(DType::f8e4m3fn, b[g] % 128U);
    return times(static_cast<float>(scale / 2), 1);
  };
  fill<64, 16>(values, factors, [&](unsigned i) { return doubled_fp4(code<4, 8>(b + 4, i)); });
}

/// In the IQ1, IQ2 and IQ3 types, `size` codes in a row are one point of a grid.
template <std::size_t count, unsigned size>
struct Grid {
  /// The code that element `i` of a block takes from that point.
  [[nodiscard]] int at(int point, unsigned i) const {
    constexpr unsigned width = 16 / size;
    return levels[unsigned{points[point]} >> (i % size * width) & ((1U << width) - 1)];
  }

  int levels[8];
  std::uint16_t points[count];  // Each has the numbers of its levels, with the first in the lowest bits.
};

#include "inspect/dequantise/grid_table.inc"

/// Seven bits give the signs of eight elements, of which an even number are negative.
int even_sign(unsigned bits, unsigned i) {
  bits %= 128;
  const unsigned is_negative = i % 8 == 7 ? static_cast<unsigned>(std::popcount(bits)) : bits >> i % 8;
  return 1 - 2 * static_cast<int>(is_negative % 2);
}

/// The same, where a word of 32 bits has the signs of 32 elements, below the four bits of their scale.
int packed_sign(Block word, unsigned i) { return even_sign(long_word_at(word) >> (i / 8 % 4 * 7), i); }

int plain_sign(Block bytes, unsigned i) { return 1 - 2 * code<1, 1>(bytes, i); }

std::pair<float, float> times_odd(float scale, int small_scale) { return times(scale, 2 * small_scale + 1); }

void iq2_xxs(Block b, float* values) {
  const auto factors = [b, scale = half_at(b) / 8](unsigned g) { return times_odd(scale, b[9 + 8 * g] / 16); };
  fill<256, 32>(values, factors, [&](unsigned i) {
    const Block group = b + 2 + std::size_t{8} * (i / 32);
    return iq2_xxs_grid.at(group[i / 8 % 4], i) * packed_sign(group + 4, i);
  });
}

void iq2_xs(Block b, float* values) {
  const auto factors = [b, scale = half_at(b) / 8](unsigned g) { return times_odd(scale, code<4, 1>(b + 66, g)); };
  fill<256, 16>(values, factors, [&](unsigned i) {
    const unsigned word = word_at(b + 2 + std::size_t{2} * (i / 8));
    return iq2_xs_grid.at(static_cast<int>(word % 512), i) * even_sign(word / 512, i);
  });
}

void iq2_s(Block b, float* values) {
  const auto factors = [b, scale = half_at(b) / 8](unsigned g) { return times_odd(scale, code<4, 1>(b + 74, g)); };
  fill<256, 16>(values, factors, [&](unsigned i) {
    return iq2_s_grid.at(b[2 + i / 8] + 256 * code<2, 1>(b + 66, i / 8), i) * plain_sign(b + 34, i);
  });
}

void iq3_xxs(Block b, float* values) {
  const auto factors = [b, scale = half_at(b) / 4](unsigned g) { return times_odd(scale, b[69 + 4 * g] / 16); };
  fill<256, 32>(values, factors, [&](unsigned i) {
    return iq3_xxs_grid.at(b[2 + i / 4], i) * packed_sign(b + 66 + std::size_t{4} * (i / 32), i);
  });
}

void iq3_s(Block b, float* values) {
  const auto factors = [b, scale = half_at(b)](unsigned g) { return times_odd(scale, code<4, 1>(b + 106, g)); };
  fill<256, 32>(values, factors, [&](unsigned i) {
    return iq3_s_grid.at(b[2 + i / 4] + 256 * code<1, 1>(b + 66, i / 4), i) * plain_sign(b + 74, i);
  });
}

/// In eighths: an IQ1 code is -1, 0 or 1, moved up or down by one eighth.
int moved_level(int point, bool is_moved_down, unsigned i) {
  return 8 * iq1_s_grid.at(point, i) + (is_moved_down ? -1 : 1);
}

/// Field `i` of three bits, where each word of 16 has four.
int three_bits(Block words, unsigned i) {
  return static_cast<int>(word_at(words + std::size_t{2} * (i / 4)) >> (i % 4 * 3) & 7U);
}

void iq1_s(Block b, float* values) {
  const auto factors = [b, scale = half_at(b) / 8](unsigned g) { return times_odd(scale, b[35 + 2 * g] / 16 % 8); };
  fill<256, 32>(values, factors, [&](unsigned i) {
    return moved_level(b[2 + i / 8] + 256 * three_bits(b + 34, i / 8), b[35 + i / 32 * 2] >= 128, i);
  });
}

void iq1_m(Block b, float* values) {
  // The block's scale is spread over the top four bits of four words.
  const std::uint8_t half[] = {static_cast<std::uint8_t>(b[49] / 16 + b[51] / 16 * 16),
                               static_cast<std::uint8_t>(b[53] / 16 + b[55] / 16 * 16)};
  const auto factors = [b, scale = half_at(half) / 8](unsigned g) { return times_odd(scale, three_bits(b + 48, g)); };
  fill<256, 16>(values, factors, [&](unsigned i) {
    const int high = code<4, 1>(b + 32, i / 8);
    return moved_level(b[i / 8] + 256 * (high % 8), high >= 8, i);
  });
}

/// Writes the values of one block.
using Decoder = void (*)(Block block, float* values);

constexpr std::pair<std::string_view, Decoder> decoders[] = {
    {"q4_0", q4_0},     {"q4_1", q4_1},       {"q5_0", q5_0},     {"q5_1", q5_1},       {"q8_0", q8_0},
    {"q2_k", q2_k},     {"q3_k", q3_k},       {"q4_k", q4_k},     {"q5_k", q5_k},       {"q6_k", q6_k},
    {"q8_k", q8_k},     {"iq2_xxs", iq2_xxs}, {"iq2_xs", iq2_xs}, {"iq3_xxs", iq3_xxs}, {"iq1_s", iq1_s},
    {"iq4_nl", iq4_nl}, {"iq3_s", iq3_s},     {"iq2_s", iq2_s},   {"iq4_xs", iq4_xs},   {"iq1_m", iq1_m},
    {"tq1_0", tq1_0},   {"tq2_0", tq2_0},     {"mxfp4", mxfp4},   {"nvfp4", nvfp4},     {"q1_0", q1_0},
    {"q2_0", q2_0},
};

Decoder decoder_of(const BlockAttr& tensor) {
  const auto* found = std::ranges::find(decoders, tensor.format.view(), &std::pair<std::string_view, Decoder>::first);
  return found == std::end(decoders) ? nullptr : found->second;
}

Block blocks_of(const BlockAttr& tensor) { return reinterpret_cast<Block>(tensor.data.data()); }

}  // namespace

bool can_dequantise(const BlockAttr& tensor) { return decoder_of(tensor) != nullptr; }

void read_values(const BlockAttr& tensor, std::size_t first, std::span<float> out) {
  const BlockType& type = *find_block_type(tensor.format);
  const Decoder decode = decoder_of(tensor);
  std::array<float, most_elements> values{};
  while (!out.empty()) {
    const std::size_t skipped = first % type.elements;
    const std::size_t taken = std::min(out.size(), type.elements - skipped);
    decode(blocks_of(tensor) + first / type.elements * type.bytes, values.data());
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
