#pragma once

#include <cstddef>
#include <cstdint>

namespace congru::detail {

/// XXH3 at the widest vector width that the CPU has, chosen at run time.
/// It has a file of its own because xxHash's inline and dispatching headers exclude each other.
std::uint64_t wide_hash(const void* data, std::size_t size, std::uint64_t seed) noexcept;

}  // namespace congru::detail
