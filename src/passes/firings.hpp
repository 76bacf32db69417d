#pragma once

#include <congru/passes/rules.hpp>

namespace congru::detail {

/// What one `apply` has done: for the trace, and to name the rules that do not end.
class Firings {
 public:
  explicit Firings(Trace* trace) : trace_(trace) {}

  void count(const Rule& rule) {
    latest_[count_ % latest_.size()] = &rule;
    ++count_;
  }
  /// A sweep makes many edits for one replacement.
  void trace(const Rule& rule, const Node& node, const Ref<>& replacement, std::size_t edits);
  [[noreturn]] void fail_to_end() const;

 private:
  Trace* trace_;
  std::array<const Rule*, 64> latest_;
  std::size_t count_ = 0;
};

}  // namespace congru::detail
