// The index of a hash table: groups of one-byte tags, compared all at once.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#if defined(CONGRU_PORTABLE_PROBE)
#elif defined(__SSE2__)
#include <emmintrin.h>
#define CONGRU_SSE2_PROBE
#elif defined(__aarch64__)
#include <arm_neon.h>
#define CONGRU_NEON_PROBE
#endif

namespace congru::detail {

/// Bit `i` of the result says whether byte `i` of the 16 at `tags` equals the tag, which is in each byte of `tag`.
inline std::uint32_t match_tags(const void* tags, std::uint32_t tag) noexcept {
#if defined(CONGRU_SSE2_PROBE)
  const __m128i wanted = _mm_set1_epi32(static_cast<int>(tag));
  const __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128(static_cast<const __m128i*>(tags)), wanted);
  return static_cast<std::uint32_t>(_mm_movemask_epi8(equal));
#elif defined(CONGRU_NEON_PROBE)
  const uint8x16_t wanted = vdupq_n_u8(static_cast<std::uint8_t>(tag));
  const uint8x16_t equal = vceqq_u8(vld1q_u8(static_cast<const std::uint8_t*>(tags)), wanted);
  const uint8x16_t bits = vandq_u8(equal, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U)));
  return std::uint32_t{vaddv_u8(vget_low_u8(bits))} | (std::uint32_t{vaddv_u8(vget_high_u8(bits))} << 8U);
#else
  const auto match_word = [tag](std::uint64_t word) {
    constexpr std::uint64_t low_bits = 0x7F7F7F7F7F7F7F7FU;
    const std::uint64_t difference = word ^ (tag * std::uint64_t{0x1'0000'0001U});
    const std::uint64_t zero_bytes = ~(((difference & low_bits) + low_bits) | difference | low_bits);
    return static_cast<std::uint32_t>((zero_bytes * 0x0002040810204081U) >> 56U);  // Gathers the top bits.
  };
  std::uint64_t words[2];
  std::memcpy(words, tags, sizeof words);
  return match_word(words[0]) | (match_word(words[1]) << 8U);
#endif
}

struct TagTable {
  constexpr TagTable() {
    for (std::uint32_t i = 0; i < 256; ++i) tags[i] = (i == 0 ? 1 : i) * 0x01010101U;
  }
  std::uint32_t tags[256] = {};
};
inline constexpr TagTable tag_table;

/// Four copies of one byte. Never zero, which marks a free slot.
inline std::uint32_t tag_of(std::uint64_t hash) noexcept { return tag_table.tags[hash & 0xFFU]; }

inline std::uint32_t lowest_bit(std::uint64_t bits) noexcept {
  return static_cast<std::uint32_t>(__builtin_ctzll(bits));
}
inline std::uint32_t lowest_bit(std::uint32_t bits) noexcept { return static_cast<std::uint32_t>(__builtin_ctz(bits)); }

/// One cache line of the index.
struct alignas(64) Group {
  static constexpr std::uint32_t slots = 12;
  static constexpr std::uint32_t load = 10;  ///< Entries for each group when the table is full.

  static std::uint32_t overflow_bit(std::uint64_t hash) noexcept { return 1U << ((hash >> 8U) & 31U); }
  [[nodiscard]] std::uint32_t match(std::uint32_t tag) const noexcept {
    return match_tags(this, tag) & ((1U << slots) - 1);
  }

  std::uint8_t tags[slots];
  /// Which hashes found this group full and went on. Erasing leaves these set, until the next rebuild.
  std::uint32_t overflow;
  std::uint32_t positions[slots];
};

}  // namespace congru::detail
