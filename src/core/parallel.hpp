#pragma once

#include <congru/core/function_ref.hpp>
#include <cstddef>

namespace congru::detail {

/// Payloads are processed in chunks of this size. The fingerprint's format depends on it.
inline constexpr std::size_t chunk_size = std::size_t{1} << 20U;

constexpr std::size_t chunk_count(std::size_t size) { return size / chunk_size + (size % chunk_size != 0 ? 1 : 0); }

/// Calls `work(i)` for each `i` below `count`, on all cores. `work` must not throw.
void parallel_for(std::size_t count, FunctionRef<void(std::size_t)> work);

/// Calls `work(offset, length)` for each chunk of `size` bytes, on all cores, until one returns false.
/// Returns whether all returned true. `work` must not throw.
bool all_chunks(std::size_t size, FunctionRef<bool(std::size_t, std::size_t)> work);

}  // namespace congru::detail
