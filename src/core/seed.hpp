#pragma once

#include <cstdint>

namespace congru::detail {

/// Random for each process, so that nobody stores a hash or crafts collisions.
std::uint64_t process_seed() noexcept;

/// The last step of every hash that the library computes. The tests also build the library with this
/// forced to a constant, to prove that a hash match alone never merges anything.
constexpr std::uint64_t final_hash([[maybe_unused]] std::uint64_t hash) noexcept {
#ifdef CONGRU_CONSTANT_HASH
  return 1;
#else
  return hash;
#endif
}

}  // namespace congru::detail
