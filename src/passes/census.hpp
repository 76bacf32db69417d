#pragma once

#include <congru/core/fields.hpp>
#include <congru/reflect/detail/memo.hpp>

namespace congru::detail {

/// How large a term is, and which of its nodes it holds more than once. The term must outlive it.
class Census {
 public:
  /// O(the term).
  explicit Census(AnyView term);

  /// In its distinct nodes, but for those in maps of plain data.
  [[nodiscard]] std::size_t handles() const { return handles_; }
  [[nodiscard]] bool is_shared(const Node& node) const { return shared_.contains(node); }

 private:
  std::size_t handles_ = 0;
  SeenNodes shared_;
};

}  // namespace congru::detail
