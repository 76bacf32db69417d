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
bool structural_equal(AnyView a, AnyView b, const Array<VariablePair>& free_variables);

template <class A, class B>
concept Comparable = std::is_same_v<A, B> || (is_ref<A> && is_ref<B>);

}  // namespace detail

/// Whether two nodes, or any two values of one field type, are the same but for ignored fields, the
/// names of bound variables, and the order of commutative operands and map entries.
/// A free variable equals only itself, unless `free_variables` pairs it with another.
/// O(1) for nodes whose hashes differ, and otherwise linear in the distinct nodes.
template <class A, detail::Comparable<A> B>
[[nodiscard]] bool structural_equal(const A& a, const B& b, const Array<VariablePair>& free_variables = {}) {
  return detail::structural_equal(a, b, free_variables);
}

/// A hash that agrees with `structural_equal`. O(1) for a node. It differs between processes: to store a
/// key, use `fingerprint`.
template <class T>
[[nodiscard]] std::uint64_t structural_hash(const T& value) {
  if constexpr (detail::is_ref<T>) {
    return value ? detail::header(*value).summary.hash : 0;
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
