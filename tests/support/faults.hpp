// Counts allocations, and makes allocations, copies and hashes fail on demand.
#pragma once

#include <congru/core/hash.hpp>
#include <new>

namespace test {

/// While it is positive, it counts down at each operation that can fail, and the one that reaches zero throws.
inline thread_local int fuse = 0;
inline thread_local std::size_t allocations = 0;
inline thread_local std::size_t calls_of_new = 0;  ///< An allocation from the slabs is none.
inline thread_local std::size_t allocated_bytes = 0;

inline void burn_fuse() {
  if (fuse > 0 && --fuse == 0) throw std::bad_alloc();
}

/// Returns whether `work` finished although its `nth` fallible operation was set to throw.
template <class F>
bool survives_fault(int nth, const F& work) {
  fuse = nth;
  try {
    work();
  } catch (const std::bad_alloc&) {
    return false;
  }
  fuse = 0;
  return true;
}

template <class F>
std::size_t allocations_in(const F& work) {
  const std::size_t before = allocations;
  work();
  return allocations - before;
}

/// A number whose copies and hashes can fail. With `moves` false, a move is a copy too.
template <bool moves>
struct Fragile {
  static inline thread_local int alive = 0;

  Fragile(int value) : value(value) { ++alive; }
  Fragile(const Fragile& other) : value(other.value) {
    burn_fuse();
    ++alive;
  }
  Fragile(Fragile&& other) noexcept
    requires moves
      : value(std::exchange(other.value, -1)) {
    ++alive;
  }
  Fragile& operator=(const Fragile& other) {
    burn_fuse();
    if (this != &other) value = other.value;
    return *this;
  }
  Fragile& operator=(Fragile&& other) noexcept
    requires moves
  {
    value = std::exchange(other.value, -1);
    return *this;
  }
  ~Fragile() { --alive; }

  bool operator==(const Fragile&) const = default;
  friend std::uint64_t congru_hash(const Fragile& number) {
    burn_fuse();
    return congru::hash_value(number.value);
  }

  int value;
};

}  // namespace test
