// A loop over two arrays, compiled for each width of vector.
#pragma once

#include <cstddef>
#include <cstring>

namespace congru::detail {

/// Two arrays of one length that do not overlap, at any alignment.
struct Run {
  const std::byte* from;
  std::byte* to;
  std::size_t count;
};

template <class From, class To, class Misfit, class Convert>
[[gnu::always_inline]] inline bool convert_inline(const std::byte* __restrict from, std::byte* __restrict to,
                                                  std::size_t count, const Convert convert) {
  Misfit misfit = 0;
  for (std::size_t i = 0; i < count; ++i) {
    From element;
    std::memcpy(&element, from + i * sizeof(From), sizeof(From));
    const auto converted = static_cast<To>(convert(element, misfit));
    std::memcpy(to + i * sizeof(To), &converted, sizeof(To));
  }
  return misfit == 0;
}

#ifdef __x86_64__
template <class From, class To, class Misfit, class Convert>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] bool convert_by_avx512(const Run& run, const Convert& convert) {
  return convert_inline<From, To, Misfit>(run.from, run.to, run.count, convert);
}
template <class From, class To, class Misfit, class Convert>
[[gnu::target("avx2")]] bool convert_by_avx2(const Run& run, const Convert& convert) {
  return convert_inline<From, To, Misfit>(run.from, run.to, run.count, convert);
}
#endif

/// Stores `convert(element, misfit)` for each element, and returns whether `misfit` stayed zero. It takes the widest
/// vectors that the processor has. `target_clones` would choose before a sanitizer has started.
template <class From, class To, class Misfit = unsigned, class Convert>
bool convert_each(const Run& run, const Convert& convert) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return convert_by_avx512<From, To, Misfit>(run, convert);
  if (__builtin_cpu_supports("avx2")) return convert_by_avx2<From, To, Misfit>(run, convert);
#endif
  return convert_inline<From, To, Misfit>(run.from, run.to, run.count, convert);
}

}  // namespace congru::detail
