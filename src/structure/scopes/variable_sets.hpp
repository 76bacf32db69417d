#pragma once

#include <congru/core/fields.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <functional>

namespace congru::detail {

/// The free variables of nodes.
///
/// A node's set is mostly its child's, so sets share their parts: each is a Patricia trie over the variables' indices.
/// A whole term then takes O(n log n), even where every node has n free variables.
class VariableSets {
 public:
  using Id = std::uint32_t;
  static constexpr Id empty = 0;

  /// The indices that agree with `prefix` above the lowest `level` bits. At level 0 that is one variable.
  struct Trie {
    std::uint32_t prefix;
    std::uint32_t level;
    Id low;
    Id high;
    std::uint64_t hash;  ///< Of the variables.
  };

  enum class Reach : std::uint8_t {
    all,
    compared,  ///< What equality reads: no ignored field, and a variable's own fields only where it is defined.
  };

  /// With `is_of_interest`, it holds no variables but those.
  explicit VariableSets(Reach reach = Reach::all, std::function<bool(const Node&)> is_of_interest = {})
      : reach_(reach), is_of_interest_(std::move(is_of_interest)) {}

  /// Those of a node that stands outside any scope.
  Id of(const Node& node);
  [[nodiscard]] bool knows(const Node& node) const { return known_.contains(&node); }
  /// Not the free variables, but those that are defined anywhere in the node.
  Id bound_in(const Node& node);

  [[nodiscard]] const Trie& operator[](Id set) const { return tries_[set - 1]; }
  [[nodiscard]] std::uint64_t hash(Id set) const { return set == empty ? 0 : (*this)[set].hash; }
  [[nodiscard]] const Node& variable(std::uint32_t index) const { return *variables_[index]; }
  /// Null if the variable is in no set so far.
  [[nodiscard]] const std::uint32_t* index_of(const Node& variable) const { return indices_.lookup(&variable); }
  [[nodiscard]] bool contains(Id set, const Node& variable) const;
  [[nodiscard]] bool any_of(Id set, FunctionRef<bool(const Node&)> test) const;
  Id only(const Node& variable);
  Id unite(Id a, Id b);
  Id subtract(Id a, Id b);

 private:
  /// For a node inside a scope.
  struct Uses {
    Id free = empty;
    Id defined = empty;  // Still bound after it.
  };

  Uses of_parent(const Node& node, std::span<const Uses> children);
  /// One of `a` and `b` if it has those halves already, so that sets go on sharing.
  Id branch(Id low, Id high, Id a = empty, Id b = empty);

  Reach reach_;
  std::function<bool(const Node&)> is_of_interest_;
  std::vector<Trie> tries_;
  std::vector<const Node*> variables_;
  std::vector<Id> leaves_;
  Memo<const Node*, std::uint32_t> indices_;
  Memo<std::uint64_t, Id> unions_;
  Memo<std::uint64_t, Id> differences_;
  Memo<const Node*, Uses> known_;
  Memo<const Node*, Id> known_bound_;
};

}  // namespace congru::detail
