// A conversion is a few steps, each a loop of vectors from the lanes of one type to those of another. Only the last
// step may round. A block of elements takes all its steps while it is in the cache.
#include <congru/attr/bulk.hpp>

#include "attr/float_codes.hpp"
#include "attr/lanes.hpp"
#include "core/parallel.hpp"

namespace congru::detail {
namespace {

/// The two directions differ only in what becomes a `float`.
enum class Rules : std::uint8_t {
  of_writing,          ///< As `write_element`.
  of_reading_float,    ///< As `to`: it may round, but not to zero or infinity.
  of_reading_integer,  ///< As `to`: it may not round.
};

constexpr std::size_t block_size = 1024;
constexpr std::uint32_t float_infinity = 0x7F80'0000;
constexpr std::uint32_t float_sign = 0x8000'0000;

bool is_float(DType type) { return kind_of(type) == DTypeKind::floating; }
bool is_real(DType type) { return kind_of(type) <= DTypeKind::floating; }
bool is_signed_integer(DType type) { return kind_of(type) == DTypeKind::signed_integer || type == DType::index; }

/// The bits of an integer type's largest value.
std::size_t value_bits(DType type) { return bit_width(type) - (is_signed_integer(type) ? 1 : 0); }

/// Calls `f` with a lane of that type.
template <class F>
bool with_lane(DType type, const F& f) {
  switch (lane_size(type)) {
    case 1:
      return f(std::uint8_t{});
    case 2:
      return f(std::uint16_t{});
    case 4:
      return f(std::uint32_t{});
    default:
      return f(std::uint64_t{});
  }
}

/// For values that `To` holds exactly.
template <class From, class To>
bool cast_each(const Run& run) {
  return convert_each<From, To>(run, [](From value, unsigned& /*misfit*/) { return value; });
}

template <class From, class To>
bool integers_to_integers(DType from, DType to, const Run& run) {
  using Wide = std::conditional_t<(sizeof(From) > sizeof(To)), From, To>;
  const auto from_mask = static_cast<From>(ones(bit_width(from)));
  const auto to_mask = static_cast<To>(ones(bit_width(to)));
  const auto sign = static_cast<Wide>(ones(bit_width(from)) & ~ones(value_bits(from)));
  // Moved up by `shift`, the values that both types have are those with no bit of `beyond`.
  const std::size_t shared_bits = std::min(value_bits(from), value_bits(to));
  const bool share_negatives = is_signed_integer(from) && is_signed_integer(to);
  const auto shift = static_cast<Wide>(share_negatives ? ones(shared_bits) + 1 : 0);
  const auto beyond = static_cast<Wide>(~ones(shared_bits + (share_negatives ? 1 : 0)));
  return convert_each<From, To, Wide>(run, [=](From lane, Wide& misfit) {
    const auto value = static_cast<Wide>((static_cast<Wide>(lane & from_mask) ^ sign) - sign);
    misfit |= static_cast<Wide>((value + shift) & beyond);
    return static_cast<To>(value) & to_mask;
  });
}

/// Added to a number of up to `whole_bits`, this leaves the nearest integer in the low bits of the sum. That converts
/// either way, where vectors have no cast between 64-bit integers and doubles, and no value makes it undefined.
template <class Real>
constexpr std::size_t whole_bits = std::numeric_limits<Real>::digits - 2;
template <class Real>
constexpr auto whole_base = static_cast<Real>(std::uint64_t{3} << whole_bits<Real>);

/// Not zero if a signed integer has more than `whole_bits`.
template <class Real, class Bits>
[[gnu::always_inline]] inline Bits excess(Bits integer) {
  return (integer + (Bits{1} << whole_bits<Real>)) >> (whole_bits<Real> + 1);
}

bool integers_to_doubles(const Run& run) {
  return convert_each<std::uint64_t, double, std::uint64_t>(run, [](std::uint64_t integer, std::uint64_t& misfit) {
    misfit |= excess<double>(integer);
    return std::bit_cast<double>(bits_of(whole_base<double>) + integer) - whole_base<double>;
  });
}

/// To the signed integers of their own width.
template <class Real>
bool floats_to_integers(const Run& run) {
  using Bits = decltype(bits_of(Real{}));
  return convert_each<Real, Bits, Bits>(run, [](Real value, Bits& misfit) {
    const Real sum = value + whole_base<Real>;
    const Bits integer = bits_of(sum) - bits_of(whole_base<Real>);
    const Bits lost = bits_of(sum - whole_base<Real>) ^ bits_of(value);
    misfit |= excess<Real>(integer) | lost << 1U;  // Zero may lose its sign.
    return integer;
  });
}

template <class Wide, class Lane>
bool encode_floats(DType to, const Run& run) {
  using Bits = typename FloatCodes<Wide>::Bits;
  const FloatCodes<Wide> codes(*find_format(to));
  return convert_each<Wide, Lane, Bits>(run, [codes](Wide value, Bits& misfit) { return codes.encode(value, misfit); });
}

/// A `bf16` has the exponents of a `float`. Knowing that, the compiler drops all the work for subnormals.
bool floats_to_bf16(const Run& run) {
  return convert_each<float, std::uint16_t>(run, [](float value, unsigned& misfit) {
    constexpr FloatCodes<float> codes(*find_format(DType::bf16));
    return codes.encode(value, misfit);
  });
}

/// To a float type of up to 16 bits.
template <class Wide>
bool encode_floats(DType to, const Run& run) {
  if (to == DType::f8e8m0) return false;
  return lane_size(to) == 1 ? encode_floats<Wide, std::uint8_t>(to, run) : encode_floats<Wide, std::uint16_t>(to, run);
}

/// From a float type of up to 16 bits.
template <class Wide>
bool decode_floats(DType from, const Run& run) {
  if (from == DType::f8e8m0) return false;
  const FloatCodes<Wide> codes(*find_format(from));
  const auto decode = [codes](auto code, unsigned& /*misfit*/) { return codes.decode(code); };
  return lane_size(from) == 1 ? convert_each<std::uint8_t, Wide>(run, decode)
                              : convert_each<std::uint16_t, Wide>(run, decode);
}

bool doubles_to_floats(Rules rules, const Run& run) {
  if (rules == Rules::of_writing) {
    // The processor rounds as `encode` does. Where that gives no finite number, the two may differ.
    const auto cast = [](double value, unsigned& misfit) {
      misfit |= (bits_of(static_cast<float>(value)) & float_infinity) == float_infinity ? 1U : 0U;
      return value;
    };
    return convert_each<double, float>(run, cast) || encode_floats<double, std::uint32_t>(DType::f32, run);
  }
  const bool must_be_exact = rules == Rules::of_reading_integer;
  return convert_each<double, float>(run, [must_be_exact](double value, unsigned& misfit) {
    const std::uint32_t size = bits_of(static_cast<float>(value)) & ~float_sign;
    const bool may_not_round = must_be_exact | (size == 0) | (size == float_infinity);
    misfit |= (may_not_round & (static_cast<float>(value) != value)) ? 1U : 0U;
    return value;
  });
}

/// Converts one block, through two buffers that take turns.
class Steps {
 public:
  Steps(DType from, DType to, Rules rules) : from_(from), to_(to), rules_(rules) {}

  /// A buffer that the next step does not write to.
  [[nodiscard]] std::byte* spare_lanes() {
    turn_ = 1 - turn_;
    return buffers_[turn_];
  }

  /// A single step needs no buffer, so its run may have any length.
  [[nodiscard]] bool is_single() const { return next_type(from_) == to_; }

  /// Between lanes of the two types.
  bool convert(const Run& run) {
    DType type = from_;
    const std::byte* lanes = run.from;
    do {
      const DType next = next_type(type);
      std::byte* next_lanes = next == to_ ? run.to : spare_lanes();
      if (!step(type, next, {lanes, next_lanes, run.count})) return false;
      type = next;
      lanes = next_lanes;
    } while (type != to_);
    return true;
  }

 private:
  /// Integers and floats meet as `i32` and `f32`, or as `i64` and `f64` where those are too narrow.
  [[nodiscard]] DType next_type(DType type) const {
    if (type == DType::boolean) return to_ == DType::boolean ? to_ : DType::u8;
    if (is_float(type) && is_float(to_)) return bit_width(type) <= 16 && bit_width(to_) <= 16 ? DType::f32 : to_;
    if (!is_float(type) && !is_float(to_)) return to_;
    if (is_float(type)) {
      if (type == DType::f64) return DType::i64;
      if (value_bits(to_) > whole_bits<float>) return DType::f64;
      return type == DType::f32 ? DType::i32 : DType::f32;
    }
    if (type == DType::i64) return DType::f64;
    if (type == DType::i32) return value_bits(from_) <= 24 && to_ != DType::f64 ? DType::f32 : DType::f64;
    return value_bits(type) <= 31 ? DType::i32 : DType::i64;
  }

  [[nodiscard]] bool step(DType from, DType to, const Run& run) const {
    if (from == DType::boolean) {
      return convert_each<std::uint8_t, std::uint8_t>(
          run, [](std::uint8_t byte, unsigned& /*misfit*/) { return byte != 0; });
    }
    if (is_float(from) && is_float(to)) return step_between_floats(from, to, run);
    if (is_float(from)) return from == DType::f32 ? floats_to_integers<float>(run) : floats_to_integers<double>(run);
    if (to == DType::f32) return cast_each<std::int32_t, float>(run);
    if (to == DType::f64) return from == DType::i32 ? cast_each<std::int32_t, double>(run) : integers_to_doubles(run);
    return with_lane(from, [&]<class From>(From /*lane*/) {
      return with_lane(to, [&]<class To>(To /*lane*/) { return integers_to_integers<From, To>(from, to, run); });
    });
  }

  [[nodiscard]] bool step_between_floats(DType from, DType to, const Run& run) const {
    if (from == DType::f64) return to == DType::f32 ? doubles_to_floats(rules_, run) : encode_floats<double>(to, run);
    if (from != DType::f32)
      return to == DType::f32 ? decode_floats<float>(from, run) : decode_floats<double>(from, run);
    if (to == DType::f64) return cast_each<float, double>(run);
    return to == DType::bf16 ? floats_to_bf16(run) : encode_floats<float>(to, run);
  }

  DType from_, to_;
  Rules rules_;
  std::size_t turn_ = 0;
  alignas(64) std::byte buffers_[2][8 * block_size];
};

/// Calls `work(start, length)` for parts of `count` lanes until one returns false. A large tensor waits for memory, and
/// for the kernel to clear new pages, so all cores share it.
template <class Work>
bool all_parts(std::size_t count, std::size_t size_of_lane, const Work& work) {
  if (count * size_of_lane <= chunk_size) return work(0, count);
  return all_chunks(count * size_of_lane, [&](std::size_t offset, std::size_t length) {
    return work(offset / size_of_lane, length / size_of_lane);
  });
}

bool pack_part(DType from, DType to, const Run& run) {
  // Only a boolean's byte needs more than its low bits to be taken.
  if (from == to && from != DType::boolean && !fills_lane(to)) {
    gather_from_lanes(to, run);
    return true;
  }
  Steps steps(from, to, Rules::of_writing);
  if (steps.is_single() && fills_lane(to)) return steps.convert(run);
  alignas(64) std::byte lanes[8 * block_size];
  for (std::size_t done = 0; done < run.count; done += block_size) {
    const std::size_t count = std::min(block_size, run.count - done);
    std::byte* packed = run.to + done / 8 * storage_width(to);
    if (!steps.convert({run.from + done * lane_size(from), fills_lane(to) ? packed : lanes, count})) return false;
    if (!fills_lane(to)) gather_from_lanes(to, {lanes, packed, count});
  }
  return true;
}

bool unpack_part(DType from, DType to, const Run& run, std::size_t first) {
  if (from == to) {
    spread_to_lanes(from, run, first);
    return true;
  }
  Steps steps(from, to, is_float(from) ? Rules::of_reading_float : Rules::of_reading_integer);
  if (steps.is_single() && fills_lane(from))
    return steps.convert({run.from + first * lane_size(from), run.to, run.count});
  for (std::size_t done = 0; done < run.count; done += block_size) {
    Run block{run.from, run.to + done * lane_size(to), std::min(block_size, run.count - done)};
    if (fills_lane(from)) {
      block.from += (first + done) * lane_size(from);
    } else {
      std::byte* lanes = steps.spare_lanes();
      spread_to_lanes(from, {run.from, lanes, block.count}, first + done);
      block.from = lanes;
    }
    if (!steps.convert(block)) return false;
  }
  return true;
}

/// Returns false where `unpack_array` would.
bool try_to_pack(DType from, DType to, const Run& run) {
  // No step leads from a float type to itself, and a copy would not give a NaN the one form that writing does.
  if (!is_real(from) || !is_real(to) || (from == DType::f32 && to == DType::f32)) return false;
  if (from == to && fills_lane(to)) {
    std::copy_n(run.from, run.count * lane_size(to), run.to);
    return true;
  }
  return all_parts(run.count, lane_size(to), [&](std::size_t start, std::size_t length) {
    return pack_part(from, to, {run.from + start * lane_size(from), run.to + start / 8 * storage_width(to), length});
  });
}

Element array_element(DType type, const std::byte* array, std::size_t index) {
  if (type == DType::boolean) return array[index] != std::byte{0};
  return storage_width(type) < 8 ? read_element(type, array + index, 0) : read_element(type, array, index);
}

}  // namespace

void pack_array(DType array_type, const void* array, std::size_t count, DType type, std::byte* packed,
                std::size_t first) {
  const Run run{static_cast<const std::byte*>(array), packed + first / 8 * storage_width(type), count};
  if (try_to_pack(array_type, type, run)) return;
  std::fill_n(run.to, (count * storage_width(type) + 7) / 8, std::byte{0});
  for (std::size_t i = 0; i < count; ++i) {
    try {
      write_element(type, run.to, i, array_element(array_type, run.from, i));
    } catch (const Error& cause) {
      fail_element(first + i, cause);
    }
  }
}

bool unpack_array(DType type, const std::byte* packed, std::size_t first, DType array_type, void* array,
                  std::size_t count) {
  auto* lanes = static_cast<std::byte*>(array);
  if (const std::size_t size = storage_width(type) / 8; type == array_type && size != 0) {
    std::copy_n(packed + first * size, count * size, lanes);
    return true;
  }
  if (!is_real(type) || !is_real(array_type)) return false;
  const std::size_t size_of_lane = lane_size(array_type);
  return all_parts(count, size_of_lane, [&](std::size_t start, std::size_t length) {
    return unpack_part(type, array_type, {packed, lanes + start * size_of_lane, length}, first + start);
  });
}

}  // namespace congru::detail
