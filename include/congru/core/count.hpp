#pragma once

#include <cstdint>

// Only glibc, from 2.32 on, says whether there are threads.
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define CONGRU_DETAIL_HAS_ONE_THREAD (__libc_single_threaded != 0)
#else
#define CONGRU_DETAIL_HAS_ONE_THREAD false
#endif

namespace congru::detail {

/// An atomic reference count that starts at one. As in `std::shared_ptr`, it uses plain arithmetic until the
/// process starts its second thread. The built-ins are used because <atomic> is slow to compile.
class Count {
 public:
  void retain() const noexcept {
    CONGRU_DETAIL_HAS_ONE_THREAD ? void(++value_) : void(__atomic_fetch_add(&value_, 1, __ATOMIC_RELAXED));
  }
  /// For an object that no other thread can have seen yet.
  void retain_unshared() const noexcept { ++value_; }

  /// True for the last holder, who must free the object. A sole holder pays for no atomic write.
  [[nodiscard]] bool release() const noexcept {
    if (CONGRU_DETAIL_HAS_ONE_THREAD) return --value_ == 0;
    return unique() || __atomic_sub_fetch(&value_, 1, __ATOMIC_ACQ_REL) == 0;
  }

  [[nodiscard]] bool unique() const noexcept { return holders() == 1; }
  /// The opposite, for a caller that will only read the object, and so needs no ordering.
  [[nodiscard]] bool is_shared() const noexcept { return __atomic_load_n(&value_, __ATOMIC_RELAXED) != 1; }
  [[nodiscard]] std::uint32_t holders() const noexcept { return __atomic_load_n(&value_, __ATOMIC_ACQUIRE); }

 private:
  mutable std::uint32_t value_ = 1;
};

}  // namespace congru::detail
