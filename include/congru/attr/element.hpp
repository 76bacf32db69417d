// Reading and writing single elements of packed tensors.
#pragma once

#include <complex>
#include <congru/attr/types.hpp>

namespace congru {

/// The value of a float element, given its bits. Every float type fits a double exactly.
[[nodiscard]] double decode_float(DType type, std::uint64_t bits);

/// The nearest value of a float type, ties to even. A value that the type cannot come near, such as an
/// infinity or an overflow where there is no infinity, is an error.
[[nodiscard]] std::uint64_t encode_float(DType type, double value);

/// A double that rounds to a float type as the integer itself would. The nearest one may lie on a tie.
template <std::integral T>
[[nodiscard]] double before_rounding(DType type, T value) {
  const auto nearest = static_cast<double>(value);
  if constexpr (sizeof(T) == 8) {
    // The low bits give way to one that says whether any was set.
    if (type != DType::f64 && std::abs(nearest) >= 0x1p53)
      return static_cast<double>((value & ~T{0x7FF}) | ((value & 0x7FF) != 0 ? 0x800 : 0));
  }
  return nearest;
}

/// Up to 64 bits of packed data, low bits first.
[[nodiscard]] std::uint64_t read_bits(const std::byte* data, std::size_t first_bit, std::size_t count) noexcept;
/// The bits there must be zero. For both, a field of more than 56 bits must start on a byte.
void write_bits(std::byte* data, std::size_t first_bit, std::size_t count, std::uint64_t bits) noexcept;

/// An element, in the widest C++ type of its kind.
using Element = std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>>;

[[nodiscard]] Element read_element(DType type, const std::byte* data, std::size_t index);
/// A value that does not fit is an error.
void write_element(DType type, std::byte* data, std::size_t index, const Element& value);
/// Such as `-3`, `true`, `0.1` or `1.0+2.0i`.
[[nodiscard]] std::string element_text(DType type, const std::byte* data, std::size_t index);

namespace detail {

template <class T>
concept Complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <class T>
concept Number = std::is_integral_v<T> || Float<T> || Complex<T>;

/// Whether elements of `type` are laid out exactly as `T`s.
template <Number T>
constexpr bool is_layout_of(DType type) noexcept {
  if constexpr (Float<T>) return type == (sizeof(T) == 4 ? DType::f32 : DType::f64);
  if (std::is_same_v<T, bool> || bit_width(type) != 8 * sizeof(T)) return false;
  if (Complex<T>) return kind_of(type) == DTypeKind::complex;
  return std::is_signed_v<T> ? kind_of(type) == DTypeKind::signed_integer || type == DType::index
                             : kind_of(type) == DTypeKind::unsigned_integer;
}

template <Number T>
Element widen(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value;
  } else if constexpr (Complex<T>) {
    return std::complex<double>(value);
  } else {
    return std::conditional_t<Float<T>, double, std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>{
        value};
  }
}

}  // namespace detail
}  // namespace congru
