#include <fmt/format.h>

#include <congru/attr/element.hpp>
#include <congru/containers/convert.hpp>
#include <cstring>

namespace congru {
namespace {

std::uint64_t low_bits(std::size_t count) { return count < 64 ? (std::uint64_t{1} << count) - 1 : ~std::uint64_t{0}; }

std::int64_t sign_extend(std::uint64_t bits, std::size_t width) {
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

DType part_type(DType complex) { return complex == DType::complex64 ? DType::f32 : DType::f64; }

template <class T>
std::uint64_t encode(DType type, T value) {
  const std::size_t width = bit_width(type);
  if (kind_of(type) == DTypeKind::floating) {
    if constexpr (std::is_integral_v<T>) return encode_float(type, before_rounding(type, value));
    return encode_float(type, static_cast<double>(value));
  }
  if (kind_of(type) == DTypeKind::signed_integer || type == DType::index) {
    const auto number = to<std::int64_t>(value);
    const std::uint64_t bits = static_cast<std::uint64_t>(number) & low_bits(width);
    if (sign_extend(bits, width) == number) return bits;
  } else if (const auto bits = to<std::uint64_t>(value); bits <= low_bits(width) && type != DType::string) {
    return bits;
  }
  throw Error(fmt::format("{} does not fit {}", value, to_string(type)));
}

}  // namespace

// Elements of a byte or more start on a byte, so no element spans more than eight.
std::uint64_t read_bits(const std::byte* data, std::size_t first_bit, std::size_t count) noexcept {
  std::uint64_t word = 0;
  std::memcpy(&word, data + first_bit / 8, (first_bit % 8 + count + 7) / 8);
  return word >> (first_bit % 8) & low_bits(count);
}

void write_bits(std::byte* data, std::size_t first_bit, std::size_t count, std::uint64_t bits) noexcept {
  bits <<= first_bit % 8;
  for (std::size_t i = 0; 8 * i < first_bit % 8 + count; ++i) {
    data[first_bit / 8 + i] |= static_cast<std::byte>(bits >> (8 * i));
  }
}

Element read_element(DType type, const std::byte* data, std::size_t index) {
  if (kind_of(type) == DTypeKind::complex) {
    const auto part = [&](std::size_t i) { return std::get<double>(read_element(part_type(type), data, i)); };
    return std::complex(part(2 * index), part(2 * index + 1));
  }
  const std::uint64_t bits = read_bits(data, index * storage_width(type), bit_width(type));
  switch (kind_of(type)) {
    case DTypeKind::boolean:
      return bits != 0;
    case DTypeKind::unsigned_integer:
      return bits;
    case DTypeKind::floating:
      return decode_float(type, bits);
    default:
      return sign_extend(bits, bit_width(type));
  }
}

std::string element_text(DType type, const std::byte* data, std::size_t index) {
  const auto text = [&]<class T>(T value) -> std::string {
    if constexpr (detail::Complex<T>) {
      const std::string imaginary = element_text(part_type(type), data, 2 * index + 1);
      return fmt::format("{}{}{}i", element_text(part_type(type), data, 2 * index), imaginary[0] == '-' ? "" : "+",
                         imaginary);
    } else if constexpr (std::is_same_v<T, double>) {
      return type == DType::f64 ? float_text(value) : float_text(static_cast<float>(value));
    } else {
      return fmt::to_string(value);
    }
  };
  return std::visit(text, read_element(type, data, index));
}

void write_element(DType type, std::byte* data, std::size_t index, const Element& value) {
  const auto write_as = [&]<class T>(T number) {
    if (kind_of(type) == DTypeKind::complex) {
      if constexpr (detail::Complex<T>) {
        write_element(part_type(type), data, 2 * index, number.real());
        write_element(part_type(type), data, 2 * index + 1, number.imag());
      } else {
        write_element(part_type(type), data, 2 * index, number);
      }
    } else if constexpr (detail::Complex<T>) {
      throw Error(fmt::format("a complex number does not fit {}", to_string(type)));
    } else {
      write_bits(data, index * storage_width(type), bit_width(type), encode(type, number));
    }
  };
  std::visit(write_as, value);
}

}  // namespace congru
