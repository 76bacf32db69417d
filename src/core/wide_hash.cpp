#include "core/wide_hash.hpp"

#ifdef __x86_64__
#include <xxh_x86dispatch.h>  // Redirects XXH3 to SSE2, AVX2 or AVX-512.
#else
#include <xxhash.h>
#endif

namespace congru::detail {

std::uint64_t wide_hash(const void* data, std::size_t size, std::uint64_t seed) noexcept {
  // xxHash chooses on its first call, without a lock. The static makes that call on one thread.
  [[maybe_unused]] static const std::uint64_t first_call = XXH3_64bits_withSeed(data, size, seed);
  return XXH3_64bits_withSeed(data, size, seed);
}

}  // namespace congru::detail
