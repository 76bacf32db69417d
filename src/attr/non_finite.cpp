#include <congru/attr/non_finite.hpp>

#include "attr/float_formats.hpp"
#include "core/parallel.hpp"

namespace congru {
namespace {

/// A code is not finite if its bits under the mask are the pattern.
template <class Bits>
std::pair<Bits, Bits> mask_and_pattern(const detail::FloatFormat& format) {
  constexpr auto all = static_cast<Bits>(~Bits{0});
  constexpr Bits magnitude = all >> 1U;
  const auto exponent = static_cast<Bits>(magnitude >> format.mantissa_bits << format.mantissa_bits);
  if (format.specials == detail::Specials::ieee) return {exponent, exponent};
  if (format.specials == detail::Specials::one_nan) return {magnitude, magnitude};
  return {all, format.specials == detail::Specials::powers_only ? all : static_cast<Bits>(~magnitude)};
}

template <class Bits>
NonFinite count_in(const detail::FloatFormat& format, Bytes::Span records, const StoredFloats& where) {
  const auto [mask, pattern] = mask_and_pattern<Bits>(format);
  const auto at = [&](std::size_t offset) {
    Bits bits;
    std::memcpy(&bits, records.data() + offset, sizeof bits);
    return bits;
  };
  if (where.record_size == sizeof(Bits)) {  // Nearly always there is none, which a loop of vectors shows soonest.
    Bits any = 0;
    for (std::size_t i = 0; i < records.size() / sizeof(Bits); ++i)
      any |= (at(i * sizeof(Bits)) & mask) == pattern ? static_cast<Bits>(~Bits{0}) : Bits{0};
    if (any == 0) return {};
  }
  NonFinite found;
  for (std::size_t part = 0; part < where.count; ++part) {
    for (std::size_t offset = where.offset + part * sizeof(Bits); offset < records.size();
         offset += where.record_size) {
      if ((at(offset) & mask) != pattern) continue;
      const bool is_infinite =
          format.specials == detail::Specials::ieee && static_cast<Bits>((at(offset) & ~mask) << 1U) == 0;
      ++(is_infinite ? found.infinities : found.nans);
    }
  }
  return found;
}

}  // namespace

StoredFloats StoredFloats::of(const DenseAttr& tensor) {
  const DType own = tensor.type.dtype;
  const DType type = own == DType::complex64 ? DType::f32 : own == DType::complex128 ? DType::f64 : own;
  return {type, tensor.data, bit_width(type) / 8, 0, 1, tensor.splat ? tensor.size() : 1};
}

std::vector<NonFinite> count_non_finite(std::span<const StoredFloats> all) {
  struct Part {
    std::size_t owner;
    Bytes::Span records;
    NonFinite found = {};
  };
  std::vector<Part> parts;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const detail::FloatFormat* format = detail::find_format(all[i].type);
    if (!format || format->specials == detail::Specials::none || all[i].count == 0) continue;
    const std::size_t step = 8 * detail::chunk_size / all[i].record_size * all[i].record_size;
    for (Bytes::Span rest = all[i].records.span(); !rest.empty(); rest = rest.subspan(parts.back().records.size()))
      parts.push_back({i, rest.first(std::min(step, rest.size()))});
  }
  // Neighbours go to one thread, since letting go of pages takes those around them too.
  const std::size_t runs = std::min<std::size_t>(parts.size(), 64);
  detail::parallel_for(runs, [&](std::size_t run) {
    for (std::size_t i = run * parts.size() / runs; i < (run + 1) * parts.size() / runs; ++i) {
      const StoredFloats& owner = all[parts[i].owner];
      const std::size_t width = bit_width(owner.type);
      const auto count = width == 8    ? count_in<std::uint8_t>
                         : width == 16 ? count_in<std::uint16_t>
                         : width == 32 ? count_in<std::uint32_t>
                                       : count_in<std::uint64_t>;
      parts[i].found =
          count(*detail::find_format(owner.type), Bytes::Visit(owner.records, parts[i].records).span(), owner);
    }
  });
  std::vector<NonFinite> totals(all.size());
  for (const auto& [owner, records, found] : parts) {
    totals[owner].nans += found.nans * all[owner].copies;
    totals[owner].infinities += found.infinities * all[owner].copies;
  }
  return totals;
}

}  // namespace congru
