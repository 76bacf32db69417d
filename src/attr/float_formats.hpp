#pragma once

#include <congru/attr/types.hpp>

namespace congru::detail {

/// How a float type spends its highest codes.
enum class Specials : std::uint8_t {
  ieee,                ///< The highest exponent holds infinities and NaNs.
  one_nan,             ///< No infinity. All bits set, with either sign, is NaN.
  nan_for_minus_zero,  ///< No infinity. The code of -0 is NaN.
  none,
  powers_only,  ///< No sign, mantissa, zero or infinity. All bits set is NaN.
};

struct FloatFormat {
  DType type;
  std::string_view name;
  int mantissa_bits;
  int bias;
  Specials specials;
};

inline constexpr FloatFormat float_formats[] = {
    {DType::f32, "f32", 23, 127, Specials::ieee},
    {DType::f16, "f16", 10, 15, Specials::ieee},
    {DType::bf16, "bf16", 7, 127, Specials::ieee},
    {DType::f64, "f64", 52, 1023, Specials::ieee},
    {DType::f8e4m3fn, "f8e4m3fn", 3, 7, Specials::one_nan},
    {DType::f8e4m3fnuz, "f8e4m3fnuz", 3, 8, Specials::nan_for_minus_zero},
    {DType::f8e5m2, "f8e5m2", 2, 15, Specials::ieee},
    {DType::f8e5m2fnuz, "f8e5m2fnuz", 2, 16, Specials::nan_for_minus_zero},
    {DType::f8e8m0, "f8e8m0", 0, 127, Specials::powers_only},
    {DType::f6e2m3, "f6e2m3", 3, 1, Specials::none},
    {DType::f6e3m2, "f6e3m2", 2, 3, Specials::none},
    {DType::f4e2m1, "f4e2m1", 1, 1, Specials::none},
};

/// Null if the type is not a float.
constexpr const FloatFormat* find_format(DType type) {
  for (const FloatFormat& format : float_formats) {
    if (format.type == type) return &format;
  }
  return nullptr;
}

}  // namespace congru::detail
