#pragma once

#include <congru/containers/array.hpp>
#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>
#include <congru/core/node.hpp>

namespace congru {

/// A free variable of the first term, and the one that stands for it in the second.
using VariablePair = std::pair<Ref<>, Ref<>>;

namespace detail {

std::uint64_t structural_hash(AnyView value);
std::uint64_t first_hash(const Node& node);
bool structural_equal(AnyView a, AnyView b, const Array<VariablePair>& free_variables);
std::optional<Array<VariablePair>> find_renaming(AnyView a, AnyView b);

template <class A, class B>
concept Comparable = std::is_same_v<A, B> || (is_ref<A> && is_ref<B>);

}  // namespace detail

/// Whether two nodes, or any two values of one field type, are the same but for ignored fields, the
/// names of bound variables, and the order of commutative operands and map entries.
/// A free variable equals only itself, unless `free_variables` pairs it with another.
/// O(1) for nodes that differ in more than their variables, and otherwise linear in the distinct nodes.
template <class A, detail::Comparable<A> B>
[[nodiscard]] bool structural_equal(const A& a, const B& b, const Array<VariablePair>& free_variables = {}) {
  return detail::structural_equal(a, b, free_variables);
}

/// A one-to-one pairing of the free variables under which two terms are structurally equal, or null if there is none.
/// Each pair comes after those that its fields mention. Near linear, but a search where commutative operands are highly
/// regular.
template <class A, detail::Comparable<A> B>
[[nodiscard]] std::optional<Array<VariablePair>> find_renaming(const A& a, const B& b) {
  return detail::find_renaming(a, b);
}

/// A hash that agrees with `structural_equal`, and sees which variable is used where. It differs between processes: to
/// store a key, use `fingerprint`. O(1) for a node, except that one with a scope in it is hashed when first asked.
template <class T>
[[nodiscard]] std::uint64_t structural_hash(const T& value) {
  if constexpr (detail::is_ref<T>) {
    return value ? structural_hash(*value) : 1;
  } else if constexpr (std::is_base_of_v<Node, T>) {
    const std::uint64_t known = detail::header(value).summary.known_hash();
    return known != 0 ? known : detail::first_hash(value);
  } else {
    return detail::structural_hash(value);
  }
}

struct StructuralHash {
  using is_avalanching = void;

  template <class T>
  std::size_t operator()(const T& value) const {
    return structural_hash(value);
  }
};

struct StructuralEqual {
  using compares_values = void;  ///< Tells a `Map` to use it for values as well as keys.

  template <class T>
  bool operator()(const T& a, const T& b) const {
    return structural_equal(a, b);
  }
};

/// A map whose keys are compared structurally. So are its values, by `==` between two such maps.
template <class K, class V>
using StructuralMap = Map<K, V, StructuralHash, StructuralEqual>;

template <class K>
using StructuralSet = Set<K, StructuralHash, StructuralEqual>;

}  // namespace congru
