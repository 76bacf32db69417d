#pragma once

#include <cstdint>

namespace congru::detail {

/// An atomic reference count that starts at one.
/// It uses the compiler's built-ins because <atomic> would slow every file that includes a container.
class Count {
 public:
  void retain() const noexcept { __atomic_fetch_add(&value_, 1, __ATOMIC_RELAXED); }

  /// True for the last holder, who must free the object. A sole holder pays for no atomic write.
  [[nodiscard]] bool release() const noexcept {
    return unique() || __atomic_sub_fetch(&value_, 1, __ATOMIC_ACQ_REL) == 0;
  }

  [[nodiscard]] bool unique() const noexcept { return holders() == 1; }
  [[nodiscard]] std::uint32_t holders() const noexcept { return __atomic_load_n(&value_, __ATOMIC_ACQUIRE); }

 private:
  mutable std::uint32_t value_ = 1;
};

}  // namespace congru::detail
