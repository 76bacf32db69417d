#include "passes/firings.hpp"

#include <fmt/ranges.h>

#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>

namespace congru::detail {

void Firings::trace(const Rule& rule, const Node& node, const Ref<>& replacement, std::size_t edits) {
  if (!trace_) return;
  const Trace::Step step{rule.name, summary_of(node).is_sealed ? ref_to(node) : nullptr, replacement};
  trace_->steps.insert(trace_->steps.end(), edits, step);
  trace_->counts.set(rule.name, trace_->counts.get(rule.name).value_or(0) + edits);
}

void Firings::fail_to_end() const {
  Set<std::string> names;
  for (std::size_t i = count_ - std::min(count_, latest_.size()); i < count_; ++i)
    names.insert(quote(latest_[i % latest_.size()]->name));
  throw Error(fmt::format("these rules keep firing: {}", fmt::join(names, ", ")));
}

}  // namespace congru::detail
