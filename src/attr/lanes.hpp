// Between packed elements and lanes. A lane is the unsigned integer of 1, 2, 4 or 8 bytes whose low bits are an
// element.
#pragma once

#include <algorithm>
#include <congru/attr/element.hpp>

#include "attr/vector_loop.hpp"

namespace congru::detail {

constexpr std::uint64_t ones(std::size_t count) {
  return count < 64 ? (std::uint64_t{1} << count) - 1 : ~std::uint64_t{0};
}

constexpr std::size_t lane_size(DType type) {
  const std::size_t width = storage_width(type);
  if (width <= 8) return 1;
  return width == 16 || width == 32 ? width / 8 : 8;
}

/// Whether its packed elements are lanes already.
constexpr bool fills_lane(DType type) { return storage_width(type) == 8 * lane_size(type); }

/// Moves eight elements of under a byte between the low bits of a word and its eight bytes. Each of three steps parts
/// the halves of each group, or joins them.
class Octet {
 public:
  explicit Octet(std::size_t width)
      : gap_(8 - width),
        quads_(ones(4 * width)),
        pairs_(ones(2 * width) * 0x0000'0001'0000'0001),
        singles_(ones(width) * 0x0001'0001'0001'0001) {}

  [[nodiscard, gnu::always_inline]] std::uint64_t spread(std::uint64_t word) const {
    word = (word & quads_) | (word << 4 * gap_ & quads_ << 32U);
    word = (word & pairs_) | (word << 2 * gap_ & pairs_ << 16U);
    return (word & singles_) | (word << gap_ & singles_ << 8U);
  }
  [[nodiscard, gnu::always_inline]] std::uint64_t gather(std::uint64_t word) const {
    word = (word & singles_) | (word & singles_ << 8U) >> gap_;
    word = (word & pairs_) | (word & pairs_ << 16U) >> 2 * gap_;
    return (word & quads_) | (word & quads_ << 32U) >> 4 * gap_;
  }

 private:
  std::uint64_t gap_;                      // The bits of a byte that an element leaves free.
  std::uint64_t quads_, pairs_, singles_;  // The low half of each group.
};

/// Stores a word, `change(item)`, for each item of `size` bytes. Above the item's bits, its argument has any.
template <class Change>
void items_to_words(const Run& run, std::size_t size, const Change change) {
  const auto convert = [change](std::uint64_t item, unsigned& /*misfit*/) { return change(item); };
  if (size == 1) {
    convert_each<std::uint8_t, std::uint64_t>(run, convert);
  } else if (size == 2) {
    convert_each<std::uint16_t, std::uint64_t>(run, convert);
  } else if (size == 4) {
    convert_each<std::uint32_t, std::uint64_t>(run, convert);
  } else {
    const auto [from, to, count] = run;
    for (std::size_t i = 0; i < count; ++i) {
      std::uint64_t word = 0;
      if ((count - i) * size >= 8) {  // One load of a whole word is far faster.
        std::memcpy(&word, from + i * size, 8);
      } else {
        word = read_bits(from, 8 * i * size, 8 * size);
      }
      word = change(word);
      std::memcpy(to + 8 * i, &word, 8);
    }
  }
}

/// Stores the low `size` bytes of `change(word)` for each word.
template <class Change>
void words_to_items(const Run& run, std::size_t size, const Change change) {
  const auto convert = [change](std::uint64_t word, unsigned& /*misfit*/) { return change(word); };
  if (size == 1) {
    convert_each<std::uint64_t, std::uint8_t>(run, convert);
  } else if (size == 2) {
    convert_each<std::uint64_t, std::uint16_t>(run, convert);
  } else if (size == 4) {
    convert_each<std::uint64_t, std::uint32_t>(run, convert);
  } else {
    const auto [from, to, count] = run;
    for (std::size_t i = 0; i < count; ++i) {
      std::uint64_t word = 0;
      std::memcpy(&word, from + 8 * i, 8);
      const std::uint64_t item = change(word);
      if ((count - i) * size >= 8) {  // The next item overwrites the excess.
        std::memcpy(to + i * size, &item, 8);
      } else {
        std::copy_n(reinterpret_cast<const std::byte*>(&item), size, to + i * size);
      }
    }
  }
}

/// From the packed elements that start at `first`, of a type that does not fill its lanes.
inline void spread_to_lanes(DType type, const Run& run, std::size_t first) {
  const std::size_t width = storage_width(type);
  if (width > 8) {
    const auto own_bits = [mask = ones(width)](std::uint64_t item) { return item & mask; };
    return items_to_words({run.from + first * (width / 8), run.to, run.count}, width / 8, own_bits);
  }
  const auto spread_singly = [&](std::size_t start, std::size_t end) {
    for (std::size_t i = start; i < end; ++i)
      run.to[i] = static_cast<std::byte>(read_bits(run.from, (first + i) * width, width));
  };
  const std::size_t head = std::min(run.count, -first % 8);
  const std::size_t octets = (run.count - head) / 8;
  spread_singly(0, head);
  items_to_words({run.from + (first + head) / 8 * width, run.to + head, octets}, width,
                 [octet = Octet(width)](std::uint64_t item) { return octet.spread(item); });
  spread_singly(head + 8 * octets, run.count);
}

/// To packed elements, of a type that does not fill its lanes. They start as zeros.
inline void gather_from_lanes(DType type, const Run& run) {
  const std::size_t width = storage_width(type);
  if (width > 8) return words_to_items(run, width / 8, [](std::uint64_t word) { return word; });
  words_to_items({run.from, run.to, run.count / 8}, width,
                 [octet = Octet(width)](std::uint64_t word) { return octet.gather(word); });
  for (std::size_t i = run.count / 8 * 8; i < run.count; ++i)
    write_bits(run.to, i * width, width, static_cast<std::uint64_t>(run.from[i]) & ones(width));
}

}  // namespace congru::detail
