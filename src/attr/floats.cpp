#include <fmt/format.h>

#include <cmath>
#include <congru/attr/element.hpp>
#include <optional>

#include "attr/float_codes.hpp"

namespace congru {
namespace {

using detail::FloatFormat;
using detail::Specials;

const FloatFormat& format_of(DType type) {
  const FloatFormat* format = detail::find_format(type);
  if (!format) throw Error(fmt::format("{} is not a float type", to_string(type)));
  return *format;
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
  std::uint64_t misfit = 0;
  const std::uint64_t code = detail::FloatCodes<double>(format).encode(value, misfit);
  return misfit == 0 ? std::optional(code) : std::nullopt;
}

}  // namespace

double decode_float(DType type, std::uint64_t bits) {
  if (type == DType::f64) return std::bit_cast<double>(bits);
  if (type == DType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const FloatFormat& format = format_of(type);
  if (format.specials != Specials::powers_only) return detail::FloatCodes<double>(format).decode(bits);
  return bits == 0xFF ? std::numeric_limits<double>::quiet_NaN()
                      : std::ldexp(1.0, static_cast<int>(bits) - format.bias);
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
