// The parts of hashing that wait until a hash is needed, for terms with scopes.
#pragma once

#include <congru/core/fields.hpp>

namespace congru::detail {

/// The hash that a node or value would have, if those were the hashes of its children that count.
std::uint64_t hash_with(const Node& node, std::span<const std::uint64_t> children);
std::uint64_t hash_with(AnyView value, std::span<const std::uint64_t> children);

/// Caches a node's hash, and returns it as `known_hash` will.
std::uint64_t remember_hash(const Node& node, std::uint64_t hash);

/// Keeps `work` with a node whose hash is known, until it is taken or the node dies. It must hold no node. Thread-safe.
void attach(const Node& node, std::shared_ptr<void> work);
inline bool has_attachment(const Node& node) noexcept {
  const std::uint64_t word = __atomic_load_n(&summary_of(node).hash, __ATOMIC_RELAXED);
  return (word & (Summary::known_bit | Summary::unattached_bit)) == Summary::known_bit;
}
/// Null if the node has none.
std::shared_ptr<void> take_attachment(const Node& node) noexcept;

}  // namespace congru::detail
