// Between `float` or `double` and the codes of a narrower float type. There are no branches, so a loop vectorises.
#pragma once

#include <limits>

#include "attr/float_formats.hpp"

namespace congru::detail {

template <Float Wide>
class FloatCodes {
 public:
  using Bits = decltype(bits_of(Wide{}));

  /// For any format with a sign that is narrower than `Wide`.
  constexpr explicit FloatCodes(const FloatFormat& format)
      : dropped_(mantissa_bits - static_cast<Bits>(format.mantissa_bits)),
        sign_(Bits{1} << (bit_width(format.type) - 1)),
        sign_shift_(8 * sizeof(Wide) - static_cast<Bits>(bit_width(format.type))),
        rebias_(static_cast<Bits>(std::numeric_limits<Wide>::max_exponent - 1 - format.bias) << mantissa_bits),
        least_normal_(rebias_ == 0 ? 0 : rebias_ + (Bits{1} << mantissa_bits)),
        subnormal_base_(rebias_ + ((dropped_ + 1) << mantissa_bits)) {
    const Bits exponent_step = Bits{1} << format.mantissa_bits;
    const Specials specials = format.specials;
    largest_ = sign_ - 1 - (specials == Specials::ieee ? exponent_step : specials == Specials::one_nan ? 1 : 0);
    nan_ = largest_ + 1 + (specials == Specials::ieee ? exponent_step / 2 : 0);
    has_nan_ = mask(specials != Specials::none);
    has_infinity_ = mask(specials == Specials::ieee);
    lacks_minus_zero_ = mask(specials == Specials::nan_for_minus_zero);
  }

  /// The nearest code, ties to even. If there is none, it sets bits of `misfit`.
  [[gnu::always_inline]] Bits encode(Wide value, Bits& misfit) const {
    const Bits size = bits_of(value) & ~sign_bit;
    // A carry out of the mantissa lands in the exponent by itself.
    const Bits normal = (size - rebias_ + (Bits{1} << (dropped_ - 1)) - 1 + (size >> dropped_ & 1U)) >> dropped_;
    // The last place of the sum is worth the least subnormal, so the processor does the rounding.
    const Bits subnormal = bits_of(std::bit_cast<Wide>(size) + std::bit_cast<Wide>(subnormal_base_)) - subnormal_base_;
    const Bits rounded = choose(below(size, least_normal_), subnormal, normal);
    const Bits is_nan = below(infinity, size);
    const Bits overflows = below(largest_, rounded);
    misfit |= overflows & ~(is_nan & has_nan_) & ~(mask(size == infinity) & has_infinity_);
    const Bits code = choose(is_nan, nan_, choose(overflows, largest_ + 1, rounded));
    return code | (bits_of(value) >> sign_shift_ & sign_ & ~(mask(code == 0) & lacks_minus_zero_));
  }

  [[nodiscard, gnu::always_inline]] Wide decode(Bits code) const {
    const Bits size = code & (sign_ - 1);
    const Bits normal = (size << dropped_) + rebias_;
    const Bits subnormal = bits_of(std::bit_cast<Wide>(subnormal_base_ + size) - std::bit_cast<Wide>(subnormal_base_));
    const Bits special = choose(mask(size == largest_ + 1) & has_infinity_, infinity, quiet_nan);
    const Bits finite = choose(below(normal, least_normal_), subnormal & ~sign_bit, normal);
    const Bits bits = choose(below(largest_, size), special, finite) | (code & sign_) << sign_shift_;
    return std::bit_cast<Wide>(choose(mask(code == sign_) & lacks_minus_zero_, quiet_nan, bits));
  }

 private:
  static constexpr Bits mantissa_bits = std::numeric_limits<Wide>::digits - 1;
  static constexpr Bits sign_bit = bits_of(Wide{-0.0});
  static constexpr Bits infinity = bits_of(std::numeric_limits<Wide>::infinity());
  static constexpr Bits quiet_nan = infinity | Bits{1} << (mantissa_bits - 1);

  [[gnu::always_inline]] static constexpr Bits mask(bool holds) { return holds ? ~Bits{0} : 0; }
  /// Neither has its top bit set, and vector units compare signed numbers best.
  [[gnu::always_inline]] static Bits below(Bits a, Bits b) {
    return mask(static_cast<std::make_signed_t<Bits>>(a) < static_cast<std::make_signed_t<Bits>>(b));
  }
  [[gnu::always_inline]] static Bits choose(Bits where, Bits a, Bits b) { return (where & a) | (~where & b); }

  Bits dropped_;
  Bits sign_;
  Bits sign_shift_;
  Bits rebias_;
  Bits least_normal_;  // Zero if the subnormals of both types line up.
  Bits subnormal_base_;
  Bits largest_;
  Bits nan_;
  Bits has_nan_;
  Bits has_infinity_;
  Bits lacks_minus_zero_;
};

}  // namespace congru::detail
