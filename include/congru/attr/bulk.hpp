// Many elements at once, with the same results as `write_element` and `read_element` give one by one.
#pragma once

#include <congru/attr/element.hpp>
#include <congru/containers/convert.hpp>
#include <cstring>

namespace congru::detail {

// Each returns false if it has no loop for the type, or if a value does not fit. What it wrote is then of no use.
bool pack_all(DType type, std::span<const float> values, std::byte* packed);
bool pack_all(DType type, std::span<const double> values, std::byte* packed);
bool pack_all(DType type, std::span<const std::int64_t> values, std::byte* packed);
bool unpack_all(DType type, const std::byte* packed, std::span<float> values);
bool unpack_all(DType type, const std::byte* packed, std::span<double> values);
bool unpack_all(DType type, const std::byte* packed, std::span<std::int64_t> values);

/// The type that carries a `T` to those, or from them. Void if there is none.
template <class T>
using Carrier = std::conditional_t<
    Float<T>, T,
    std::conditional_t<std::is_integral_v<T> && (std::is_signed_v<T> || sizeof(T) < 8), std::int64_t, void>>;

/// How many values are carried at a time. Their packed form is whole bytes.
inline constexpr std::size_t carried_at_once = 512;

/// `packed` starts as zeros.
template <class Values>
void pack(DType type, const Values& values, std::span<std::byte> packed) {
  using T = std::ranges::range_value_t<Values>;
  if constexpr (std::ranges::contiguous_range<const Values> && std::is_same_v<T, Carrier<T>>) {
    if (pack_all(type, std::span<const T>(values), packed.data())) return;
  }
  std::conditional_t<std::is_void_v<Carrier<T>>, T, Carrier<T>> carried[carried_at_once];
  std::size_t first = 0;
  std::size_t count = 0;
  const auto flush = [&] {
    std::byte* start = packed.data() + first * storage_width(type) / 8;
    if constexpr (!std::is_void_v<Carrier<T>> && !std::is_same_v<T, bool>) {
      if (pack_all(type, {carried, count}, start)) return;
    }
    if (!packed.empty()) std::memset(start, 0, (count * storage_width(type) + 7) / 8);
    for (std::size_t i = 0; i < count; ++i) {
      try {
        write_element(type, start, i, widen(static_cast<T>(carried[i])));
      } catch (const Error& cause) {
        fail_element(first + i, cause);
      }
    }
  };
  for (const T value : values) {
    carried[count] = value;  // NOLINT(bugprone-signed-char-misuse): it is a number.
    if (++count == carried_at_once) flush(), first += std::exchange(count, 0);
  }
  if (count != 0) flush();
}

/// As `unpack_all`, for any `T`.
template <class T>
bool unpack(DType type, const std::byte* packed, std::span<T> values) {
  if constexpr (std::is_same_v<T, Carrier<T>>) {
    return unpack_all(type, packed, values);
  } else if constexpr (std::is_void_v<Carrier<T>>) {
    return false;
  } else {
    std::int64_t carried[carried_at_once];
    bool all_fit = true;
    for (std::size_t first = 0; all_fit && first < values.size(); first += carried_at_once) {
      const std::size_t count = std::min(carried_at_once, values.size() - first);
      if (!unpack_all(type, packed + first * storage_width(type) / 8, {carried, count})) return false;
      for (std::size_t i = 0; i < count; ++i) all_fit &= (values[first + i] = static_cast<T>(carried[i])) == carried[i];
    }
    return all_fit;
  }
}

}  // namespace congru::detail
