// Element types and tensor types.
#pragma once

#include <congru/containers/array.hpp>
#include <congru/core/node.hpp>

namespace congru {

enum class DTypeKind : std::uint8_t { boolean, signed_integer, unsigned_integer, index, floating, complex, string };

/// An element type. `signed_int` and `unsigned_int` give integers of the widths that have no name here.
/// The numbers are stored in saved IR and fingerprints: the kind, a variant, and the bits, a byte each.
enum class DType : std::uint32_t {
  boolean = 0x00'00'01,
  i2 = 0x01'00'02,
  i4 = 0x01'00'04,
  i8 = 0x01'00'08,
  i16 = 0x01'00'10,
  i32 = 0x01'00'20,
  i64 = 0x01'00'40,
  u2 = 0x02'00'02,
  u4 = 0x02'00'04,
  u8 = 0x02'00'08,
  u16 = 0x02'00'10,
  u32 = 0x02'00'20,
  u64 = 0x02'00'40,
  index = 0x03'00'40,
  f16 = 0x04'00'10,
  bf16 = 0x04'01'10,
  f32 = 0x04'00'20,
  f64 = 0x04'00'40,
  f8e4m3fn = 0x04'00'08,
  f8e4m3fnuz = 0x04'01'08,
  f8e5m2 = 0x04'02'08,
  f8e5m2fnuz = 0x04'03'08,
  f8e8m0 = 0x04'04'08,
  f6e2m3 = 0x04'00'06,
  f6e3m2 = 0x04'01'06,
  f4e2m1 = 0x04'00'04,
  complex64 = 0x05'00'40,
  complex128 = 0x05'00'80,
  string = 0x06'00'00,
};

/// Integers of 1 to 64 bits. Any other width is an error.
[[nodiscard]] DType signed_int(int bits);
[[nodiscard]] DType unsigned_int(int bits);

[[nodiscard]] constexpr DTypeKind kind_of(DType type) noexcept {
  return static_cast<DTypeKind>(static_cast<std::uint32_t>(type) >> 16U);
}

/// The bits of a value. Zero for strings.
[[nodiscard]] constexpr std::size_t bit_width(DType type) noexcept { return static_cast<std::uint32_t>(type) & 0xFFU; }

/// The bits that an element takes in a tensor. Types below a byte are packed, and the rest fill whole bytes.
[[nodiscard]] constexpr std::size_t storage_width(DType type) noexcept {
  return bit_width(type) < 8 ? bit_width(type) : (bit_width(type) + 7) / 8 * 8;
}

/// Such as `f32`, `i7` or `bool`.
[[nodiscard]] std::string to_string(DType type);

/// The type that prints as `text`. Any other text is an error.
[[nodiscard]] DType parse_dtype(std::string_view text);

/// Throws if the number names no element type.
void check(DType type);

struct TensorType {
  DType dtype = DType::f32;
  Array<std::int64_t> shape;
  CONGRU_FIELDS(dtype, shape);

  /// The number of elements. A negative dimension, or a product of 2^63 or more, is an error.
  [[nodiscard]] std::size_t element_count() const;
  /// The bytes that all elements take when packed. Overflow is an error.
  [[nodiscard]] std::size_t byte_size() const;

  friend bool operator==(const TensorType&, const TensorType&) = default;
  friend std::uint64_t congru_hash(const TensorType& type) {
    return hash_combine(hash_value(type.shape), hash_value(type.dtype));
  }
};

/// Such as `f32[2,3]`.
[[nodiscard]] std::string to_string(const TensorType& type);

}  // namespace congru
