#pragma once

#include "structure/comparer.hpp"

namespace congru::detail {

/// Terms that all differ, numbered in the order they came. It is fast if a node's children have come before it.
class TermTable {
 public:
  /// The number of the equal term, which is this one if there was none.
  std::uint32_t add(const Node& node);

  void reserve(std::size_t count) { by_key_[static_cast<std::size_t>(Sight::all)].reserve(count); }
  [[nodiscard]] const std::vector<Ref<>>& terms() const { return terms_; }

  /// Records what `add` returned. Comparisons then stop at that node.
  void remember(const Node& node, std::uint32_t number);
  [[nodiscard]] std::optional<std::uint32_t> number_of(const Node& node) const { return numbers_.get(&node); }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  /// How much of a term a key sees. Each takes more work than the one before.
  enum class Sight : std::uint8_t { shape, free_variables, all };

  std::uint64_t key_of(const Node& term, Sight sight);
  /// Enters the term of that number. If it `may_repeat` an earlier one, and does, returns that one's number instead.
  std::uint32_t enter(std::uint32_t number, Sight sight, bool may_repeat);

  std::vector<Ref<>> terms_;
  std::vector<Ref<>> repeats_;
  Comparer::Numbers numbers_;
  Map<std::uint64_t, std::uint32_t> by_key_[3];  // For each Sight. None, if several terms have moved on from there.
  VariableSets variables_{VariableSets::Reach::compared};
  Map<std::uint32_t, std::uint32_t> next_with_hash_;
  Comparer comparer_{Comparer::Remember::shared, &numbers_};
};

}  // namespace congru::detail
