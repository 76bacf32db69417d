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

namespace detail {

std::optional<Captures> match(const Node& pattern, const Node& term);

}  // namespace detail

/// Matches a term against a pattern: a term that may hold nodes declared with CONGRU_WILDCARD.
/// All else must be structurally equal. One wildcard object in several places must match equal terms.
/// Every order of commutative operands is tried, which can take exponential time if many hold wildcards.
template <class P = Node, class T = Node>
[[nodiscard]] std::optional<Captures> match(const Ref<P>& pattern, const Ref<T>& term) {
  if (!pattern || !term) return pattern == term ? std::optional(Captures()) : std::nullopt;
  const NodeType& type = type_of(*pattern);
  if (&type != &type_of(*term) && type.identity == Identity::structural) return std::nullopt;
  return detail::match(*pattern, *term);
}
/// For what only converts to a handle.
[[nodiscard]] inline std::optional<Captures> match(const Ref<>& pattern, const Ref<>& term) {
  return match<Node, Node>(pattern, term);
}

}  // namespace congru
