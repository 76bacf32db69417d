#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/set.hpp>
#include <ranges>

#include "graph/program_diff.hpp"
#include "graph/sameness.hpp"
#include "graph/weights_diff.hpp"

namespace congru::graph {
namespace {

ModelDiff diff_graphs(const Model& a, const Model& b, const Leniency& leniency) {
  // Lining graphs up is a heuristic. The fingerprint has the last word on whether they differ.
  auto [result, overlooked] = diff_programs(a, b, leniency);
  if (same_hash(a.program, b.program, result.changes.empty() ? overlooked : decltype(overlooked)())) {
    result.changes.clear();
  } else if (result.changes.empty()) {
    const std::vector<std::string> moved = moved_operations(a, b);
    result.changes.push_back(
        {.subject = Change::Subject::node,
         .name = "as a whole",
         .what = "graph",
         .part = moved.empty()
                     ? "where operations run, which values are unused, or which random, trained or unknown "
                       "ones are one and the same"
                     : fmt::format("which branch or body runs {}", fmt::join(moved | std::views::take(3), ", "))});
  }
  return std::move(result);
}

void note_uncounted(ModelDiff& result, const Model& a, const Model& b) {
  if (a.value_info_hash != b.value_info_hash) result.uncounted.emplace_back("value_info");
  for (const auto& [key, value] : merge(a.metadata, b.metadata)) {
    if (a.metadata.get(key) != b.metadata.get(key)) result.uncounted.push_back(key.str());
  }
}

void note_ignored(ModelDiff& result, const Model& a, const Model& b, const std::vector<std::string>& patterns) {
  Set<std::string_view> ignored;
  for (const std::string& pattern : patterns) {
    bool has_matched = false;
    for (const Model* model : {&a, &b}) {
      for (const Weight& weight : model->weights) {
        if (!matches_glob(pattern, weight.name)) continue;
        ignored.insert(weight.name);
        has_matched = true;
      }
    }
    if (!has_matched) result.unmatched_ignore.push_back(pattern);
  }
  result.ignored = ignored.size();
}

}  // namespace

std::string_view to_string(Change::Subject subject) {
  constexpr std::string_view names[] = {"interface", "node", "attribute", "edge", "weight", "code"};
  return names[static_cast<std::size_t>(subject)];
}

std::string_view to_string(Change::Kind kind) {
  return kind == Change::Kind::added ? "added" : kind == Change::Kind::removed ? "removed" : "changed";
}

ModelDiff diff(const Model& a, const Model& b, Tolerance tolerance, const std::vector<std::string>& ignore) {
  const auto compare = a.program && b.program ? diff_graphs : a.program || b.program ? diff_by_content : diff_by_name;
  ModelDiff result = compare(a, with_tensors_of(a, b), {tolerance, ignore});
  if (!result.is_by_content) note_uncounted(result, a, b);
  note_ignored(result, a, b, ignore);
  std::ranges::stable_sort(result.changes, {},
                           [](const Change& change) { return std::pair(change.subject, ~change.bytes); });
  return result;
}

}  // namespace congru::graph
