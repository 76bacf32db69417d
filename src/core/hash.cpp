#include <congru/core/hash.hpp>
#include <random>

#include "core/seed.hpp"

// Short inputs are hashed inline. Long ones go to the widest vector unit that the CPU has.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/wide_hash.hpp"

namespace congru {

std::uint64_t detail::process_seed() noexcept {
  static const std::uint64_t seed = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }();
  return seed;
}

std::uint64_t hash_bytes(const void* data, std::size_t size) noexcept {
  const std::uint64_t seed = detail::process_seed();
  return detail::final_hash(size <= XXH3_MIDSIZE_MAX ? XXH3_64bits_withSeed(data, size, seed)
                                                     : detail::wide_hash(data, size, seed));
}

}  // namespace congru
