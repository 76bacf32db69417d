#include "inspect/diff/evidence.hpp"

#include <algorithm>

namespace congru::graph {
namespace {

/// What the operands of two operations have in common. Each position is of one of these sorts.
class Overlap {
 public:
  Overlap(const Resemblance& resemblance, Index first, Index second) {
    const auto a = resemblance.both.flow.edges(first);
    const auto b = resemblance.both.flow.edges(second);
    const bool is_swapped = resemblance.looks_swapped(first, second);
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) add(resemblance, a[i], b[is_swapped ? 1 - i : i]);
    positions_ = std::max(a.size(), b.size());
  }

  [[nodiscard]] bool all_agree() const { return agreeing_ == positions_; }
  /// How many agree, or would without their conversions.
  [[nodiscard]] std::size_t shared() const { return count(Sort::shared_value) + count(Sort::shared_detail); }
  [[nodiscard]] bool shares_a_value() const { return count(Sort::shared_value) != 0; }
  [[nodiscard]] bool nearly_shares_a_value() const { return shares_a_value() || count(Sort::near_value) != 0; }
  /// Whether each pair of constants that differ could be two versions of one weight.
  [[nodiscard]] bool constants_fit() const { return count(Sort::unlike_constants) == 0; }
  /// Whether they read two weights that both programs have, and so are most likely two different layers.
  [[nodiscard]] bool reads_other_weights() const { return count(Sort::other_weights) != 0; }

 private:
  enum class Sort : std::uint8_t {
    shared_value,
    shared_detail,  // An omitted input, or a small constant such as an axis. Sharing one says little.
    near_value,
    unlike_constants,
    other_weights,
    neutral,
  };

  static Sort sort_of_shared(const Comparison& both, Edge value) {
    return value.vertex == none || both.is_small_constant(value.vertex) ? Sort::shared_detail : Sort::shared_value;
  }

  static Sort sort_of_constants(const Comparison& both, Index first, Index second) {
    if (both.is_small_constant(first) || !have_one_shape(both, first, second)) return Sort::unlike_constants;
    return both.is_surplus(first) || both.is_surplus(second) ? Sort::neutral : Sort::other_weights;
  }

  static Sort sort_of_differing(const Resemblance& resemblance, Edge x, Edge y) {
    const Comparison& both = resemblance.both;
    if (x.vertex == none || y.vertex == none) return Sort::neutral;
    const Edge unconverted = both.source(x);
    if (resemblance.agree(unconverted, both.source(y))) return sort_of_shared(both, unconverted);
    if (both.flow[x.vertex].is == Is::constant && both.flow[y.vertex].is == Is::constant)
      return sort_of_constants(both, x.vertex, y.vertex);
    return resemblance.nearly_agree(x, y) ? Sort::near_value : Sort::neutral;
  }

  void add(const Resemblance& resemblance, Edge x, Edge y) {
    const bool agrees = resemblance.agree(x, y);
    if (agrees) ++agreeing_;
    const Sort sort = agrees ? sort_of_shared(resemblance.both, x) : sort_of_differing(resemblance, x, y);
    ++counts_[static_cast<std::size_t>(sort)];
  }

  [[nodiscard]] std::size_t count(Sort sort) const { return counts_[static_cast<std::size_t>(sort)]; }

  std::array<std::size_t, static_cast<std::size_t>(Sort::neutral) + 1> counts_{};
  std::size_t agreeing_ = 0;
  std::size_t positions_ = 0;
};

/// Two operations of one operator. Each function below tries its reasons from the strongest to the weakest.
class OperationPair {
 public:
  OperationPair(const Resemblance& resemblance, Pair candidate)
      : resemblance_(resemblance), both_(resemblance.both), first_(candidate.first), second_(candidate.second) {}

  [[nodiscard]] Evidence weigh_in_place() const {
    // An operation that the other program has as often is still there. It may have changed at this place only if it
    // stood for several copies, so one of the two must be in surplus.
    if (!both_.is_surplus(first_) && !both_.is_surplus(second_)) return Evidence::no;
    // Skeletons look through conversions, so an inserted conversion has the skeleton of its own operand.
    if (has_one_skeleton() && !(both_.is_conversion(first_) && is_inserted())) return Evidence::same_skeleton;
    const Overlap overlap(resemblance_, first_, second_);
    if (overlap.all_agree()) return Evidence::same_inputs;
    if (!are_both_in_surplus() && !overlap.nearly_shares_a_value()) return Evidence::no;
    if (overlap.reads_other_weights() || is_inserted()) return Evidence::no;
    if (are_both_in_surplus() && (overlap.shares_a_value() || is_alike_to_depth(3))) return Evidence::place;
    if (overlap.nearly_shares_a_value() || (overlap.constants_fit() && is_alike_to_depth(1)))
      return Evidence::weak_place;
    return overlap.constants_fit() && has_one_label() ? Evidence::guess : Evidence::no;
  }

  /// For a name, a shared operand or a detour.
  [[nodiscard]] Evidence weigh_elsewhere(Lead lead) const {
    if (!are_both_in_surplus()) return Evidence::no;
    const Overlap overlap(resemblance_, first_, second_);
    const std::size_t edges = both_.flow[first_].edges;
    if (overlap.all_agree() && has_one_label() && edges != 0) return Evidence::same_inputs;
    if (lead == Lead::name) return Evidence::name;
    if (overlap.reads_other_weights() || is_inserted()) return Evidence::no;
    const bool looks_alike = has_one_label() && overlap.constants_fit() && is_alike_to_depth(1);
    if (lead == Lead::detour && (has_one_skeleton() || looks_alike)) return Evidence::detour;
    if (!overlap.constants_fit() || !overlap.shares_a_value()) return Evidence::no;
    if (has_one_label()) return Evidence::shared_input;
    return 2 * overlap.shared() > edges ? Evidence::guess : Evidence::no;
  }

 private:
  [[nodiscard]] bool are_both_in_surplus() const { return both_.is_surplus(first_) && both_.is_surplus(second_); }
  [[nodiscard]] bool is_inserted() const { return resemblance_.is_inserted(first_, second_); }
  /// Whether their attributes are the same too.
  [[nodiscard]] bool has_one_label() const { return both_.likeness(first_).label == both_.likeness(second_).label; }
  [[nodiscard]] bool has_one_skeleton() const {
    return both_.likeness(first_).skeleton == both_.likeness(second_).skeleton;
  }
  [[nodiscard]] bool is_alike_to_depth(std::size_t depth) const {
    return both_.likeness(first_).near[depth - 1] == both_.likeness(second_).near[depth - 1];
  }

  const Resemblance& resemblance_;
  const Comparison& both_;
  Index first_;
  Index second_;
};

}  // namespace

NamedConstants::NamedConstants(const Comparison& both) : both_(both), is_untouched_(both.flow.size()) {
  using NameAndValue = std::pair<std::string_view, Index>;
  const auto each_named_constant = [&](const auto& f) {
    for (Index vertex = 0; vertex < both.flow.size(); ++vertex) {
      const std::string_view name = both.flow[vertex].is == Is::constant ? both.flow.name_of({vertex}) : "";
      if (!name.empty()) f(vertex, NameAndValue(name, both.value(vertex)), both.is_second(vertex) ? 1U : 0U);
    }
  };
  Map<NameAndValue, std::array<Index, 2>> counts;  // For each program.
  each_named_constant([&](Index vertex, const NameAndValue& key, std::size_t program) {
    by_name_[program].set(key.first, vertex);
    std::array<Index, 2> count = counts.get(key).value_or(std::array<Index, 2>());
    ++count[program];
    counts.set(key, count);
  });
  each_named_constant([&](Index vertex, const NameAndValue& key, std::size_t program) {
    is_untouched_[vertex] = counts.at(key)[program] <= counts.at(key)[1 - program];
  });
}

bool NamedConstants::has_namesake(Index vertex) const {
  return by_name_[both_.is_second(vertex) ? 0 : 1].contains(both_.flow.name_of({vertex}));
}

std::vector<Pair> NamedConstants::namesakes() const {
  std::vector<Pair> pairs;
  for (const auto& [name, second] : by_name_[1]) {
    if (const Index* first = by_name_[0].lookup(name)) pairs.emplace_back(*first, second);
  }
  return pairs;
}

Evidence weigh_operations(const Resemblance& resemblance, Pair candidate, Lead lead) {
  const OperationPair operations(resemblance, candidate);
  if (lead == Lead::place) return operations.weigh_in_place();
  // Being unread is a place too, but many operations may share it, so it is never strong evidence.
  if (lead == Lead::unread) return std::max(operations.weigh_in_place(), Evidence::shared_input);
  return operations.weigh_elsewhere(lead);
}

Evidence weigh_constants(const Comparison& both, const NamedConstants& constants, Pair candidate, Lead lead) {
  const auto [first, second] = candidate;
  if (constants.is_untouched(first) || constants.is_untouched(second)) return Evidence::no;
  if (lead == Lead::name) return Evidence::name;
  const std::string_view name = both.flow.name_of({first});
  if (!name.empty() && name == both.flow.name_of({second})) return Evidence::same_inputs;
  if (!both.is_surplus(first) && !both.is_surplus(second)) return Evidence::no;
  // If either name stands for another constant in the other program, the readers were probably given another weight.
  return constants.has_namesake(first) || constants.has_namesake(second) ? Evidence::guess : Evidence::same_skeleton;
}

}  // namespace congru::graph
