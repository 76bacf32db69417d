#include <congru/core/hash.hpp>
#include <congru/core/once.hpp>
#include <random>

#include "core/seed.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/wide_hash.hpp"

namespace congru {

namespace {

const std::uint64_t* draw_seed() {
  static constinit std::uint64_t seed = 0;
  std::random_device device;
  seed = std::uniform_int_distribution<std::uint64_t>()(device);
  return &seed;
}

}  // namespace

std::uint64_t detail::process_seed() noexcept { return once<draw_seed>(); }

std::uint64_t hash_bytes(const void* data, std::size_t size) noexcept {
  const std::uint64_t seed = detail::process_seed();
  const bool is_wide = size > XXH3_MIDSIZE_MAX && detail::has_wide_hash();
  return detail::final_hash(is_wide ? detail::wide_hash(data, size, seed) : XXH3_64bits_withSeed(data, size, seed));
}

}  // namespace congru
