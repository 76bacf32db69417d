#pragma once

#include <congru/loops/interpret.hpp>

#include "loops/program.hpp"

namespace congru::loops {

[[noreturn]] void fail_unbound(const Slot& slot);
[[noreturn]] void fail_element(const Slot& buffer, std::span<const Scalar> indices);

inline const Region& region_of(const Slot& buffer) {
  if (!buffer.region.elements) fail_unbound(buffer);
  return buffer.region;
}

template <std::size_t rank>
[[gnu::always_inline]] inline Scalar& element(const Slot& buffer, std::span<const Scalar, rank> indices) {
  const Region& region = region_of(buffer);
  if (indices.size() != region.type.shape.size() || region.elements->empty()) fail_element(buffer, indices);
  const std::size_t axes = indices.size();
  std::size_t offset = 0;
#pragma GCC unroll 4
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const auto index = static_cast<std::size_t>(indices[axis].integer);
    const auto size = static_cast<std::size_t>(region.type.shape[axis]);
    if (index >= size) fail_element(buffer, indices);
    offset = offset * size + index;
  }
  return (*region.elements)[offset];
}

/// An expression of up to this many nodes is evaluated by recursion.
inline constexpr std::uint32_t largest_small = 32;

/// For `Code::compute`. The commonest kinds of small expression each have a function compiled for them.
decltype(Code::compute) computation_of(const Code& expr);

class Evaluator {
 public:
  [[nodiscard, gnu::always_inline]] Scalar evaluate(const Code& expr) const {
    return expr.is == Code::Is::scalar && expr.slot->scalar ? *expr.slot->scalar : expr.compute(expr, *this);
  }

  /// Calls `f` with the values of the first few parts. With a `count` that is known when compiling, no loop is left.
  template <std::size_t count, class F>
  [[gnu::always_inline]] decltype(auto) with_values(const Code& code, std::size_t size, const F& f) const {
    std::conditional_t<count == std::dynamic_extent, std::vector<Scalar>,
                       std::array<Scalar, count == std::dynamic_extent ? 0 : count>>
        values;
    if constexpr (count == std::dynamic_extent) values.resize(size);
    size = values.size();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) values[i] = evaluate(code.part(i));
    return f(std::span<const Scalar, count>(values));
  }

  const TypedIntrinsicHandler& intrinsics;
};

/// Calls `f` with a small rank as a constant, and with `std::dynamic_extent` for any other.
template <class F>
[[gnu::always_inline]] inline decltype(auto) with_rank(std::size_t rank, const F& f) {
  switch (rank) {
    case 0:
      return f.template operator()<0>();
    case 1:
      return f.template operator()<1>();
    case 2:
      return f.template operator()<2>();
    case 3:
      return f.template operator()<3>();
    case 4:
      return f.template operator()<4>();
    default:
      return f.template operator()<std::dynamic_extent>();
  }
}

}  // namespace congru::loops
