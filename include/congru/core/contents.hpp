// How a container or a choice shows itself to the generic algorithms.
#pragma once

#include <cstddef>
#include <cstdint>

namespace congru::detail {

/// All that most algorithms need of a map that holds plain data, such as an operation's attributes.
struct PlainData {
  static constexpr std::uint64_t most_boxes = 0xFF;

  explicit operator bool() const noexcept { return word != 0; }
  [[nodiscard]] std::uint64_t hash() const noexcept { return word & ~most_boxes; }
  /// How many children it gives its node.
  [[nodiscard]] std::size_t boxes() const noexcept { return word & most_boxes; }

  std::uint64_t word;
};

struct Contents {
  /// A choice's held value. A container's first element, or null if the elements do not lie one after another.
  const void* data = nullptr;
  /// Which part a choice holds. How many elements a container has.
  std::size_t count = 0;
  /// Whether another container may hold the very same elements.
  bool is_shared = false;
  /// Where a map or a set keeps its `PlainData`, once `make` has found that it holds no node but boxes of such data.
  /// Until then, and after a change, that word is zero. It is atomic. Null if the container has no room for it.
  std::uint64_t* plain_word = nullptr;

  [[nodiscard]] PlainData plain_data() const noexcept {
    return {plain_word ? __atomic_load_n(plain_word, __ATOMIC_RELAXED) : 0};
  }
};

}  // namespace congru::detail
