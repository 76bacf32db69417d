#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace congru {

/// Union-find: the numbers from zero, in groups that can be joined. Each call takes amortised O(log n).
class Groups {
 public:
  /// Each number below `size` starts alone.
  explicit Groups(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0U); }

  /// The member that stands for the group, until it is joined to another.
  [[nodiscard]] std::uint32_t of(std::uint32_t member) {
    while (parents_.at(member) != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void join(std::uint32_t a, std::uint32_t b) { parents_[of(a)] = of(b); }

 private:
  std::vector<std::uint32_t> parents_;
};

}  // namespace congru
