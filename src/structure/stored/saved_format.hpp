// The layout of saved IR, as docs/formats.md specifies it.
#pragma once

#include <xxhash.h>

#include <congru/core/bytes.hpp>
#include <string_view>
#include <vector>

#include "core/parallel.hpp"

namespace congru::detail::saved {

inline constexpr std::string_view magic = "congruIR";
inline constexpr std::uint64_t version = 2;

struct Header {
  char magic[8];
  std::uint64_t version;
  std::uint64_t checksum;  ///< Of all that follows it.
  std::uint64_t file_size;
  std::uint64_t message_size;
};
inline constexpr std::size_t checksum_end = offsetof(Header, file_size);

/// The fields of the protobuf message that follows the header.
enum class Tag : std::uint32_t { type = 1, string = 2, payload_size = 3, node_count = 4, root_layout = 5, words = 6 };
enum class TypeTag : std::uint32_t { name = 1, identity = 2, layout = 3 };

constexpr std::size_t aligned(std::size_t offset) {
  return (offset + Bytes::alignment - 1) / Bytes::alignment * Bytes::alignment;
}

inline std::uint64_t checksum(const Bytes& file) {
  const Bytes::Span covered = file.span().subspan(checksum_end);
  std::vector<std::uint64_t> parts(chunk_count(covered.size()));
  all_chunks(covered.size(), [&](std::size_t offset, std::size_t length) {
    parts[offset / chunk_size] = XXH3_64bits(Bytes::Visit(file, covered.subspan(offset, length)).data(), length);
    return true;
  });
  return XXH3_64bits(parts.data(), parts.size() * sizeof(std::uint64_t));
}

}  // namespace congru::detail::saved
