#pragma once

#include "formats/onnx/sharing/holds.hpp"

namespace congru::formats::onnx {

/// Numbers each definition twice, to find the merges that a dedup would add to the runtime's own.
///
/// Definitions have one *runtime number* if the runtime's CSE would merge them in the file as it is. They have one
/// *class number* if anything might merge them once all twins are tied. A class is *new* if its members have several
/// runtime numbers. For example, `Conv(x, v)` and `Conv(x, w)` with equal weights form a new class: the runtime does
/// not tie large weights, so it keeps both, but it would merge them after a dedup.
///
/// The numbers are hashes. They decide what is left alone, and never what merges.
class TwinClasses {
 public:
  /// The graph must outlive this. What is held so far counts as different from its twins.
  TwinClasses(const RuntimeGraph& graph, const Holds& holds, const std::vector<bool>& fuses_early);

  [[nodiscard]] std::uint64_t runtime_number(Index index) const { return members_[index].runtime_number; }
  [[nodiscard]] std::uint64_t class_number(Index index) const { return members_[index].class_number; }
  /// The first member of its class, which stands for the class.
  [[nodiscard]] Index leader(Index index) const { return members_[index].leader; }
  /// Whether it belongs to a new class, and is not folded into a constant.
  [[nodiscard]] bool is_new_operation(Index index) const {
    return is_new_[leader(index)] && !graph_.is_constant(index);
  }
  [[nodiscard]] bool has_new_operations() const;
  /// Whether its commuting operands are in another order than its leader's.
  [[nodiscard]] bool is_swapped(Index index) const {
    return members_[index].first_operand != members_[leader(index)].first_operand;
  }

 private:
  struct Member {
    std::uint64_t runtime_number = 0;
    std::uint64_t class_number = 0;
    std::uint64_t first_operand = 0;  // The class number of that value.
    Index leader = none;
  };

  [[nodiscard]] Member number_constant(Index index, bool is_held) const;
  [[nodiscard]] Member number_operation(Index index, const graph::Op& op, bool fuses_early) const;
  [[nodiscard]] bool escapes_runtime_cse(Index index) const;
  [[nodiscard]] std::uint64_t class_of_operand(Index reader, Index value) const;
  [[nodiscard]] Index surviving_value(Index value) const;
  [[nodiscard]] std::uint64_t number_of_value(Index value, std::uint64_t Member::* number) const;

  const RuntimeGraph& graph_;
  std::vector<Member> members_;
  std::vector<bool> is_new_;  // By leader.
};

inline std::uint64_t combined(std::uint64_t a, std::uint64_t b) { return hash_value(std::pair(a, b)); }

}  // namespace congru::formats::onnx
