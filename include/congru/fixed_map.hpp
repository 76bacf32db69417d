// Stands alone: no other congru header, no heap, and usable in CUDA and HIP device code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <type_traits>

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define CONGRU_HOST_DEVICE __host__ __device__
#else
#define CONGRU_HOST_DEVICE
#endif

namespace congru {
namespace fixed_detail {

/// Not constexpr, so that reaching it in a constant expression is a compile error.
CONGRU_HOST_DEVICE inline void fail([[maybe_unused]] const char* message) {
#if defined(__CUDA_ARCH__)
  __trap();
#elif defined(__HIP_DEVICE_COMPILE__)
  __builtin_trap();
#elif defined(__cpp_exceptions)
  throw std::out_of_range(message);
#else
  std::fprintf(stderr, "%s\n", message);
  std::abort();
#endif
}

/// Floats compare by their bits, as everywhere in congru.
template <class T>
CONGRU_HOST_DEVICE constexpr bool same(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    return __builtin_bit_cast(Bits, a) == __builtin_bit_cast(Bits, b);
  } else {
    return a == b;
  }
}

template <class T>
CONGRU_HOST_DEVICE void print(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    print(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_same_v<T, bool>) {
    printf(value ? "true" : "false");
  } else if constexpr (std::is_floating_point_v<T>) {
    printf("%g", static_cast<double>(value));
  } else if constexpr (std::is_signed_v<T>) {
    printf("%lld", static_cast<long long>(value));
  } else if constexpr (std::is_unsigned_v<T>) {
    printf("%llu", static_cast<unsigned long long>(value));
  } else {
    value.print();
  }
}

}  // namespace fixed_detail

/// A map of at most `max_size` entries, in insertion order, that works in constant expressions and in
/// kernels. It is trivially copyable if `K` and `V` are, so it can be a kernel argument. Lookups are O(size).
///
/// Going past the capacity or reading an absent key fails in every build, before anything is written: with a
/// compile error in a constant expression, `std::out_of_range` on the host, and a trap on a device.
template <class K, class V, std::size_t max_size = 128>
class FixedMap {
 public:
  struct Entry {
    K first;
    V second;
  };
  using key_type = K;
  using mapped_type = V;
  using value_type = Entry;
  using size_type = std::size_t;
  using iterator = const Entry*;
  using const_iterator = const Entry*;

  constexpr FixedMap() = default;
  /// A repeated key keeps its first position and its last value.
  CONGRU_HOST_DEVICE constexpr FixedMap(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) set(entry.first, entry.second);
  }

  [[nodiscard]] CONGRU_HOST_DEVICE static constexpr std::size_t capacity() { return max_size; }
  [[nodiscard]] CONGRU_HOST_DEVICE constexpr std::size_t size() const { return size_; }
  [[nodiscard]] CONGRU_HOST_DEVICE constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] CONGRU_HOST_DEVICE constexpr iterator begin() const { return entries_; }
  [[nodiscard]] CONGRU_HOST_DEVICE constexpr iterator end() const { return entries_ + size_; }

  /// The key's place in the order of iteration, or `size()` if it is absent.
  [[nodiscard]] CONGRU_HOST_DEVICE constexpr std::size_t find_position(const K& key) const {
    std::size_t position = 0;
    while (position < size_ && !fixed_detail::same(entries_[position].first, key)) ++position;
    return position;
  }
  [[nodiscard]] CONGRU_HOST_DEVICE constexpr iterator find(const K& key) const { return begin() + find_position(key); }
  [[nodiscard]] CONGRU_HOST_DEVICE constexpr bool contains(const K& key) const { return find_position(key) != size_; }

  [[nodiscard]] CONGRU_HOST_DEVICE constexpr const V& at(const K& key) const {
    const std::size_t position = find_position(key);
    if (position == size_) fixed_detail::fail("FixedMap: the key is absent");
    return entries_[position].second;
  }

  /// The key's value, after adding it as `V()` if it is absent.
  CONGRU_HOST_DEVICE constexpr V& operator[](const K& key) {
    const std::size_t position = find_position(key);
    if (position == size_) append(key, V());
    return entries_[position].second;
  }

  CONGRU_HOST_DEVICE constexpr void set(const K& key, const V& value) {
    const std::size_t position = find_position(key);
    if (position == size_) return append(key, value);
    entries_[position].second = value;
  }

  /// Returns whether the key was there. The other entries keep their order.
  CONGRU_HOST_DEVICE constexpr bool erase(const K& key) {
    std::size_t position = find_position(key);
    if (position == size_) return false;
    for (; position + 1 < size_; ++position) entries_[position] = entries_[position + 1];
    entries_[--size_] = Entry();
    return true;
  }

  CONGRU_HOST_DEVICE constexpr void clear() {
    while (size_ != 0) entries_[--size_] = Entry();
  }

  /// The same keys and values, in any order.
  CONGRU_HOST_DEVICE constexpr bool operator==(const FixedMap& other) const {
    for (const Entry& entry : *this) {
      const Entry* twin = other.find(entry.first);
      if (twin == other.end() || !fixed_detail::same(entry.second, twin->second)) return false;
    }
    return size_ == other.size_;
  }

  /// Writes `{1: 10, 2: 20}` with `printf`. A key or value that is not a number needs a `print()` of its own.
  CONGRU_HOST_DEVICE void print() const {
    printf("{");
    for (const Entry& entry : *this) {
      if (&entry != entries_) printf(", ");
      fixed_detail::print(entry.first);
      printf(": ");
      fixed_detail::print(entry.second);
    }
    printf("}");
  }

 private:
  CONGRU_HOST_DEVICE constexpr void append(const K& key, const V& value) {
    if (size_ >= max_size) return fixed_detail::fail("FixedMap: the map is full");
    entries_[size_] = Entry{key, value};
    ++size_;
  }

  Entry entries_[max_size == 0 ? 1 : max_size] = {};
  std::size_t size_ = 0;
};

}  // namespace congru
