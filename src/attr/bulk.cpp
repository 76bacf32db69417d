#include <congru/attr/bulk.hpp>

#include "attr/float_codes.hpp"
#include "core/parallel.hpp"

namespace congru::detail {
namespace {

/// Stores `convert(element, misfit)` for each element, at any alignment. Returns whether `misfit` stayed zero.
template <class From, class To, class Misfit, class Convert>
[[gnu::always_inline]] inline bool convert_each(const void* __restrict from, void* __restrict to, std::size_t count,
                                                const Convert convert) {
  Misfit misfit = 0;
  for (std::size_t i = 0; i < count; ++i) {
    From element;
    std::memcpy(&element, static_cast<const std::byte*>(from) + i * sizeof(From), sizeof(From));
    const auto converted = static_cast<To>(convert(element, misfit));  // NOLINT(bugprone-signed-char-misuse): a number.
    std::memcpy(static_cast<std::byte*>(to) + i * sizeof(To), &converted, sizeof(To));
  }
  return misfit == 0;
}

#ifdef __x86_64__
template <class From, class To, class Misfit, class... Args>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] bool convert_by_avx512(Args... arguments) {
  return convert_each<From, To, Misfit>(arguments...);
}
template <class From, class To, class Misfit, class... Args>
[[gnu::target("avx2")]] bool convert_by_avx2(Args... arguments) {
  return convert_each<From, To, Misfit>(arguments...);
}
#endif

/// With the widest vectors that the processor has. `target_clones` would choose before a sanitizer has started.
template <class From, class To, class Misfit, class Convert>
bool convert_run(const void* from, void* to, std::size_t count, const Convert& convert) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return convert_by_avx512<From, To, Misfit>(from, to, count, convert);
  if (__builtin_cpu_supports("avx2")) return convert_by_avx2<From, To, Misfit>(from, to, count, convert);
#endif
  return convert_each<From, To, Misfit>(from, to, count, convert);
}

/// A large tensor waits for memory, and for the kernel to clear new pages, so all cores share it.
template <class From, class To, class Misfit = std::uint64_t, class Convert>
bool convert_all(const void* from, void* to, std::size_t count, const Convert& convert) {
  if (count * sizeof(To) <= chunk_size) return convert_run<From, To, Misfit>(from, to, count, convert);
  return all_chunks(count * sizeof(To), [&](std::size_t offset, std::size_t length) {
    return convert_run<From, To, Misfit>(static_cast<const std::byte*>(from) + offset / sizeof(To) * sizeof(From),
                                         static_cast<std::byte*>(to) + offset, length / sizeof(To), convert);
  });
}

/// Null unless it has a sign, and 8 or 16 bits.
const FloatFormat* small_format(DType type) {
  const bool is_small = (bit_width(type) == 8 || bit_width(type) == 16) && type != DType::f8e8m0;
  return is_small ? find_format(type) : nullptr;
}

bool is_signed_integer(DType type) { return kind_of(type) == DTypeKind::signed_integer || type == DType::index; }
bool is_integer(DType type) { return is_signed_integer(type) || kind_of(type) == DTypeKind::unsigned_integer; }

/// Calls `f` with the signed integer of that width, if there is one.
template <class F>
bool with_integer(std::size_t width, const F& f) {
  if (width == 8 || width == 16) return width == 8 ? f(std::int8_t{}) : f(std::int16_t{});
  return width == 32 ? f(std::int32_t{}) : width == 64 && f(std::int64_t{});
}

constexpr auto as_it_is = [](auto value, auto& /*misfit*/) { return value; };

template <class Wide>
bool pack_small_floats(DType type, std::span<const Wide> values, std::byte* packed) {
  const FloatFormat* format = small_format(type);
  if (!format) return false;
  using Bits = typename FloatCodes<Wide>::Bits;
  const auto encode = [codes = FloatCodes<Wide>(*format)](Wide value, Bits& misfit) {
    return codes.encode(value, misfit);
  };
  return bit_width(type) == 8 ? convert_all<Wide, std::uint8_t, Bits>(values.data(), packed, values.size(), encode)
                              : convert_all<Wide, std::uint16_t, Bits>(values.data(), packed, values.size(), encode);
}

template <class Wide>
bool unpack_small_floats(DType type, const std::byte* packed, std::span<Wide> values) {
  const FloatFormat* format = small_format(type);
  if (!format) return false;
  const auto decode = [codes = FloatCodes<Wide>(*format)](auto code, auto& /*misfit*/) { return codes.decode(code); };
  return bit_width(type) == 8 ? convert_all<std::uint8_t, Wide>(packed, values.data(), values.size(), decode)
                              : convert_all<std::uint16_t, Wide>(packed, values.data(), values.size(), decode);
}

constexpr std::uint32_t float_infinity = 0x7F80'0000;
constexpr std::uint32_t float_sign = 0x8000'0000;

}  // namespace

bool pack_all(DType type, std::span<const float> values, std::byte* packed) {
  if (type == DType::f64) return convert_all<float, double>(values.data(), packed, values.size(), as_it_is);
  return pack_small_floats(type, values, packed);
}

bool pack_all(DType type, std::span<const double> values, std::byte* packed) {
  if (type == DType::f64) return convert_all<double, double>(values.data(), packed, values.size(), as_it_is);
  if (type != DType::f32) return pack_small_floats(type, values, packed);
  // The processor rounds as `encode` does. Where that gives no finite number, the two may differ.
  const auto cast = [](double value, std::uint32_t& misfit) {
    misfit |= (bits_of(static_cast<float>(value)) & float_infinity) == float_infinity ? 1U : 0U;
    return static_cast<float>(value);
  };
  const auto encode = [codes = FloatCodes<double>(*find_format(type))](double value, std::uint64_t& misfit) {
    return codes.encode(value, misfit);
  };
  return convert_all<double, float, std::uint32_t>(values.data(), packed, values.size(), cast) ||
         convert_all<double, std::uint32_t>(values.data(), packed, values.size(), encode);
}

bool pack_all(DType type, std::span<const std::int64_t> values, std::byte* packed) {
  const std::size_t width = bit_width(type);
  return is_integer(type) && with_integer(width, [&]<class T>(T /*narrow*/) {
           // Moved up by this, the values that fit have no bits beyond the type's.
           const std::uint64_t shift = is_signed_integer(type) && width < 64 ? std::uint64_t{1} << (width - 1) : 0;
           const std::uint64_t beyond = width < 64                ? ~std::uint64_t{0} << width
                                        : is_signed_integer(type) ? 0
                                                                  : 1ULL << 63U;
           return convert_all<std::uint64_t, T>(values.data(), packed, values.size(),
                                                [=](std::uint64_t value, std::uint64_t& misfit) {
                                                  misfit |= (value + shift) & beyond;
                                                  return value;
                                                });
         });
}

bool unpack_all(DType type, const std::byte* packed, std::span<float> values) {
  if (type != DType::f64) return unpack_small_floats(type, packed, values);
  return convert_all<double, float>(packed, values.data(), values.size(), [](double value, std::uint64_t& misfit) {
    const std::uint32_t size = bits_of(static_cast<float>(value)) & ~float_sign;
    const bool is_extreme = (size == 0) | (size == float_infinity);
    misfit |= (is_extreme & (static_cast<float>(value) != value)) ? 1U : 0U;
    return value;
  });
}

bool unpack_all(DType type, const std::byte* packed, std::span<double> values) {
  if (type == DType::f32) return convert_all<float, double>(packed, values.data(), values.size(), as_it_is);
  return unpack_small_floats(type, packed, values);
}

bool unpack_all(DType type, const std::byte* packed, std::span<std::int64_t> values) {
  return is_integer(type) && type != DType::u64 && with_integer(bit_width(type), [&]<class T>(T /*narrow*/) {
           return is_signed_integer(type) ? convert_all<T, std::int64_t>(packed, values.data(), values.size(), as_it_is)
                                          : convert_all<std::make_unsigned_t<T>, std::int64_t>(packed, values.data(),
                                                                                               values.size(), as_it_is);
         });
}

}  // namespace congru::detail
