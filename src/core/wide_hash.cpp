#include "core/wide_hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace congru::detail {

std::uint64_t wide_hash(const void* data, std::size_t size, std::uint64_t seed) noexcept {
  return XXH3_64bits_withSeed(data, size, seed);
}

}  // namespace congru::detail
