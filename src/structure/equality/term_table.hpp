#pragma once

#include "structure/equality/comparer.hpp"

namespace congru::detail {

/// Terms that all differ, numbered in the order they came. It is fast if a node's children have come before it.
class TermTable {
 public:
  /// Whether the table must hold a node, which costs two atomic writes.
  enum class Lifetime : std::uint8_t { unknown, outlives_table };

  /// The number of the equal term, which is this one if there was none.
  std::uint32_t add(const Node& node, Lifetime lifetime);
  /// The same, for a caller that will not `remember` it.
  std::uint32_t add_alone(const Node& node, Lifetime lifetime);

  void reserve(std::size_t count) { by_key_[static_cast<std::size_t>(Sight::all)].reserve(count); }
  [[nodiscard]] std::size_t size() const { return terms_.size(); }
  [[nodiscard]] const Node& term(std::size_t number) const { return *terms_[number]; }

  /// Records what `add` returned, for a node that the caller keeps alive. Comparisons then stop at that node.
  void remember(const Node& node, std::uint32_t number) { numbers_[&node] = number; }
  [[nodiscard]] std::optional<std::uint32_t> number_of(const Node& node) const {
    const std::uint32_t* number = numbers_.lookup(&node);
    return number ? std::optional(*number) : std::nullopt;
  }
  void hold(const Node& node) { held_.push_back(ref_to(node)); }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  /// How much of a term a key sees. Each takes more work than the one before.
  enum class Sight : std::uint8_t { shape, free_variables, all };

  std::uint64_t key_of(const Node& term, Sight sight);
  /// Enters the term of that number. If it `may_repeat` an earlier one, and does, returns that one's number instead.
  std::uint32_t enter(std::uint32_t number, Sight sight, bool may_repeat);

  std::vector<const Node*> terms_;
  std::vector<Ref<>> held_;
  Comparer::Numbers numbers_;
  Memo<std::uint64_t, std::uint32_t> by_key_[3];  // For each Sight. None, if several terms have moved on from there.
  VariableSets variables_{VariableSets::Reach::compared};
  Map<std::uint32_t, std::uint32_t> next_with_hash_;
  Comparer comparer_{Comparer::Remember::shared, &numbers_};
};

}  // namespace congru::detail
