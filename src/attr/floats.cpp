#include <fmt/format.h>

#include <cmath>
#include <congru/attr/element.hpp>
#include <optional>

#include "attr/float_formats.hpp"

namespace congru {
namespace {

using detail::FloatFormat;
using detail::Specials;

const FloatFormat& format_of(DType type) {
  const FloatFormat* format = detail::find_format(type);
  if (!format) throw Error(fmt::format("{} is not a float type", to_string(type)));
  return *format;
}

std::uint64_t sign_bit(const FloatFormat& format) { return std::uint64_t{1} << (bit_width(format.type) - 1); }

/// The code of the largest finite value.
std::uint64_t largest_code(const FloatFormat& format) {
  const std::uint64_t all_set = sign_bit(format) - 1;
  if (format.specials == Specials::ieee) return all_set - (std::uint64_t{1} << format.mantissa_bits);
  return format.specials == Specials::one_nan ? all_set - 1 : all_set;
}

std::optional<std::uint64_t> encode_power(const FloatFormat& format, double value) {
  if (std::isnan(value)) return 0xFF;
  if (value <= 0 || std::isinf(value)) return std::nullopt;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  const int code = exponent - (fraction < 0.75 ? 1 : 0) + format.bias;
  return code < 0xFF ? std::optional<std::uint64_t>(std::max(code, 0)) : std::nullopt;
}

std::optional<std::uint64_t> encode_signed(const FloatFormat& format, double value) {
  const std::uint64_t sign = std::signbit(value) ? sign_bit(format) : 0;
  if (std::isnan(value)) {
    if (format.specials == Specials::none) return std::nullopt;
    if (format.specials == Specials::nan_for_minus_zero) return sign_bit(format);
    const std::uint64_t quiet = format.specials == Specials::ieee ? std::uint64_t{1} << (format.mantissa_bits - 1) : 0;
    return sign | (largest_code(format) + 1) | quiet;
  }
  std::uint64_t code = largest_code(format) + 1;
  if (std::isfinite(value)) {
    // Counted in units of the last place, a carry out of the mantissa lands in the exponent by itself.
    const int exponent = std::max(value == 0 ? -format.bias : std::ilogb(value), 1 - format.bias);
    const double units = std::nearbyint(std::ldexp(std::abs(value), format.mantissa_bits - exponent));
    code = std::min(code, (static_cast<std::uint64_t>(exponent + format.bias - 1) << format.mantissa_bits) +
                              static_cast<std::uint64_t>(units));
  }
  if (code > largest_code(format) && !(std::isinf(value) && format.specials == Specials::ieee)) return std::nullopt;
  return code == 0 && format.specials == Specials::nan_for_minus_zero ? 0 : sign | code;
}

}  // namespace

double decode_float(DType type, std::uint64_t bits) {
  if (type == DType::f64) return std::bit_cast<double>(bits);
  if (type == DType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const FloatFormat& format = format_of(type);
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  if (format.specials == Specials::powers_only) {
    return bits == 0xFF ? nan : std::ldexp(1.0, static_cast<int>(bits) - format.bias);
  }
  if (format.specials == Specials::nan_for_minus_zero && bits == sign_bit(format)) return nan;

  const double sign = (bits & sign_bit(format)) != 0 ? -1 : 1;
  const std::uint64_t code = bits & (sign_bit(format) - 1);
  if (code > largest_code(format)) {
    const bool infinite = format.specials == Specials::ieee && code == largest_code(format) + 1;
    return std::copysign(infinite ? std::numeric_limits<double>::infinity() : nan, sign);
  }
  const int exponent = std::max(static_cast<int>(code >> format.mantissa_bits), 1);
  const std::uint64_t units = code - (static_cast<std::uint64_t>(exponent - 1) << format.mantissa_bits);
  return sign * std::ldexp(static_cast<double>(units), exponent - format.bias - format.mantissa_bits);
}

std::uint64_t encode_float(DType type, double value) {
  if (type == DType::f64) return std::bit_cast<std::uint64_t>(value);
  const FloatFormat& format = format_of(type);
  const auto code =
      format.specials == Specials::powers_only ? encode_power(format, value) : encode_signed(format, value);
  if (!code) throw Error(fmt::format("{} does not fit {}", value, format.name));
  return *code;
}

}  // namespace congru
