#pragma once

#include <cstddef>
#include <cstdint>

namespace congru::detail {

#ifdef __x86_64__
inline bool has_wide_hash() noexcept { return __builtin_cpu_supports("avx2"); }
#else
inline bool has_wide_hash() noexcept { return false; }
#endif

/// XXH3, from a file that is compiled for AVX2. Not every build of xxHash has its own dispatcher.
std::uint64_t wide_hash(const void* data, std::size_t size, std::uint64_t seed) noexcept;

}  // namespace congru::detail
