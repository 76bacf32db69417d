#include <fmt/format.h>
#include <fmt/ranges.h>

#include <congru/attr/types.hpp>
#include <congru/containers/map.hpp>
#include <congru/core/text.hpp>

#include "attr/float_formats.hpp"

namespace congru {
namespace {

DType integer_type(DTypeKind kind, int bits) {
  if (bits < 1 || bits > 64) throw Error(fmt::format("an integer type has 1 to 64 bits, not {}", bits));
  return static_cast<DType>(static_cast<std::uint32_t>(kind) << 16U | static_cast<std::uint32_t>(bits));
}

bool is_valid(DType type) {
  const auto code = static_cast<std::uint32_t>(type);
  if (code >> 16U == 1 || code >> 16U == 2) return (code & 0xFFFFU) - 1 < 64;
  return detail::find_format(type) || type == DType::boolean || type == DType::index || type == DType::complex64 ||
         type == DType::complex128 || type == DType::string;
}

}  // namespace

DType signed_int(int bits) { return integer_type(DTypeKind::signed_integer, bits); }

DType unsigned_int(int bits) { return integer_type(DTypeKind::unsigned_integer, bits); }

void check(DType type) {
  if (!is_valid(type)) throw Error(fmt::format("{:#x} is not an element type", static_cast<std::uint32_t>(type)));
}

std::string to_string(DType type) {
  if (!is_valid(type)) return fmt::format("{:#x}", static_cast<std::uint32_t>(type));
  switch (kind_of(type)) {
    case DTypeKind::boolean:
      return "bool";
    case DTypeKind::signed_integer:
      return fmt::format("i{}", bit_width(type));
    case DTypeKind::unsigned_integer:
      return fmt::format("u{}", bit_width(type));
    case DTypeKind::index:
      return "index";
    case DTypeKind::floating:
      return std::string(detail::find_format(type)->name);
    case DTypeKind::complex:
      return fmt::format("complex{}", bit_width(type));
    case DTypeKind::string:
      break;
  }
  return "string";
}

DType parse_dtype(std::string_view text) {
  static const Map<String, DType> by_name = [] {
    Map<String, DType> all;
    for (std::uint32_t kind = 0; kind <= static_cast<std::uint32_t>(DTypeKind::string); ++kind) {
      for (std::uint32_t rest = 0; rest < 0x800; ++rest) {
        if (const auto type = static_cast<DType>(kind << 16U | rest); is_valid(type)) all.set(to_string(type), type);
      }
    }
    return all;
  }();
  if (const DType* found = by_name.lookup(text)) return *found;
  throw Error(quote(text) + " is not an element type, such as f32, i8 or bool");
}

std::size_t TensorType::element_count() const {
  check(dtype);
  std::int64_t count = 1;
  bool overflowed = false;
  bool has_zero = false;
  for (const std::int64_t dimension : shape) {
    if (dimension < 0) throw Error(fmt::format("{} has a negative dimension", to_string(*this)));
    overflowed |= __builtin_mul_overflow(count, dimension, &count);
    has_zero |= dimension == 0;
  }
  if (overflowed && !has_zero) throw Error(fmt::format("{} has too many elements", to_string(*this)));
  return static_cast<std::size_t>(count);
}

std::size_t TensorType::byte_size() const {
  const __uint128_t bytes = (__uint128_t{element_count()} * storage_width(dtype) + 7) / 8;
  if (bytes >> 63U != 0) throw Error(fmt::format("{} has too many bytes", to_string(*this)));
  return static_cast<std::size_t>(bytes);
}

std::string to_string(const TensorType& type) {
  return fmt::format("{}[{}]", to_string(type.dtype), fmt::join(type.shape, ","));
}

}  // namespace congru
