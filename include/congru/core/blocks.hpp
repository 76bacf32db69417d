// The memory of nodes, strings and containers.
#pragma once

#include <cstddef>

namespace congru::detail {

/// Memory for an object, which is quickest to get if it is small. It is aligned to 16 bytes if its size is a multiple
/// of that, and else to 8.
void* allocate_block(std::size_t size);
void free_block(void* memory, std::size_t size) noexcept;

}  // namespace congru::detail
