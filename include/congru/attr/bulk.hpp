// Many elements at once, with the same results as `write_element` and `read_element` give one by one.
//
// An array is the form that C++ and NumPy have. It differs from the packed form for the types of under a byte: each
// element has the low bits of a byte to itself, and any byte but zero is a true boolean.
#pragma once

#include <congru/attr/element.hpp>
#include <congru/containers/convert.hpp>
#include <cstring>

namespace congru::detail {

/// Writes an array of `array_type` as the elements from `first` on, which is a multiple of eight. Their place in
/// `packed` starts as zeros. A value that does not fit is an error that names its index.
void pack_array(DType array_type, const void* array, std::size_t count, DType type, std::byte* packed,
                std::size_t first = 0);

/// Fills an array of `array_type` with the elements from `first` on, converted as `to` does. Returns false if a value
/// may not fit, or if there is no loop for the two types. What it wrote is then of no use.
[[nodiscard]] bool unpack_array(DType type, const std::byte* packed, std::size_t first, DType array_type, void* array,
                                std::size_t count);

template <Number T>
constexpr DType dtype_of() noexcept {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (Float<T>) {
    return sizeof(T) == 4 ? DType::f32 : DType::f64;
  } else if constexpr (Complex<T>) {
    return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
  } else {
    const DTypeKind kind = std::is_signed_v<T> ? DTypeKind::signed_integer : DTypeKind::unsigned_integer;
    return static_cast<DType>(static_cast<std::uint32_t>(kind) << 16U | 8 * sizeof(T));
  }
}

/// `packed` starts as zeros.
template <class Values>
void pack(DType type, const Values& values, std::byte* packed) {
  using T = std::ranges::range_value_t<Values>;
  if constexpr (std::ranges::contiguous_range<const Values>) {
    pack_array(dtype_of<T>(), std::ranges::data(values), std::ranges::size(values), type, packed);
  } else {
    T block[512];
    std::size_t first = 0;
    std::size_t count = 0;
    for (const T value : values) {
      block[count++] = value;
      if (count < std::size(block)) continue;
      pack_array(dtype_of<T>(), block, count, type, packed, first);
      first += count;
      count = 0;
    }
    if (count != 0) pack_array(dtype_of<T>(), block, count, type, packed, first);
  }
}

}  // namespace congru::detail
