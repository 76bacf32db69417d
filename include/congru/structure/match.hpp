#pragma once

#include <congru/containers/map.hpp>
#include <congru/core/node.hpp>

namespace congru {

/// What a pattern's wildcards matched, and which variable each of its bound variables stands for.
struct Captures {
  /// It is an error if the node is not in the pattern, or what it matched is not a `T`.
  template <class T = Node>
  [[nodiscard]] Ref<T> at(const Ref<>& wildcard) const {
    return cast<T>(nodes.at(wildcard));
  }

  Map<Ref<>, Ref<>> nodes;
};

/// Matches a term against a pattern: a term that may hold nodes declared with CONGRU_WILDCARD.
/// All else must be structurally equal. One wildcard object in several places must match equal terms.
/// Every order of commutative operands is tried, which can take exponential time if many hold wildcards.
[[nodiscard]] std::optional<Captures> match(const Ref<>& pattern, const Ref<>& term);

}  // namespace congru
