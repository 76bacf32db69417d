// How a container or a choice shows itself to the generic algorithms.
#pragma once

#include <cstddef>
#include <cstdint>

namespace congru::detail {

struct Contents {
  /// A choice's held value. A container's first element, or null if the elements do not lie one after another.
  const void* data = nullptr;
  /// Which part a choice holds. How many elements a container has.
  std::size_t count = 0;
  /// Whether another container may hold the very same elements.
  bool is_shared = false;
  /// Where a map or a set keeps its hash, once `make` has found that it holds plain data and no node. Until then, and
  /// after a change, that word is zero. It is atomic. Null if the container has no room for it.
  std::uint64_t* data_hash = nullptr;

  /// Zero unless the container is known to hold plain data.
  [[nodiscard]] std::uint64_t known_data_hash() const noexcept {
    return data_hash ? __atomic_load_n(data_hash, __ATOMIC_RELAXED) : 0;
  }
};

}  // namespace congru::detail
