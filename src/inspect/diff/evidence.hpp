// How much speaks for pairing two vertices of one kind, which do not compute the same.
#pragma once

#include "inspect/diff/resemblance.hpp"

namespace congru::graph {

/// How a candidate pair was found.
enum class Lead : std::uint8_t {
  operand,  ///< They read values that agree.
  detour,   ///< They lie a few operations upstream of one place.
  unread,   ///< Nothing reads either.
  place,    ///< Two partners read them at one position.
  name,     ///< They have one name, or are weights that are close in value.
};

/// Strongest first. From `shared_input` on, the candidate with the fewest differences upstream goes first.
enum class Evidence : std::uint8_t {
  same_inputs,
  same_skeleton,
  name,
  place,
  undecided,  ///< Partners already, whose commuting operands look alike. Other evidence may settle their order first.
  shared_input,
  weak_place,
  detour,
  guess,
  no,
};

/// The constants of both programs, by their names.
class NamedConstants {
 public:
  /// The comparison must outlive this.
  explicit NamedConstants(const Comparison& both);

  /// Whether the other program has that constant too, under the same name.
  [[nodiscard]] bool is_untouched(Index vertex) const { return is_untouched_[vertex]; }
  /// Whether the other program has any constant with the name of that one.
  [[nodiscard]] bool has_namesake(Index vertex) const;
  /// Each pair of constants with one name, in the order of the second program.
  [[nodiscard]] std::vector<Pair> namesakes() const;

 private:
  const Comparison& both_;
  std::array<Map<std::string_view, Index>, 2> by_name_;  // For each program.
  std::vector<bool> is_untouched_;
};

Evidence weigh_operations(const Resemblance& resemblance, Pair candidate, Lead lead);
Evidence weigh_constants(const Comparison& both, const NamedConstants& constants, Pair candidate, Lead lead);

}  // namespace congru::graph
