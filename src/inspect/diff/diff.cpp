#include <algorithm>
#include <cmath>
#include <congru/containers/set.hpp>

#include "formats/provenance.hpp"
#include "inspect/diff/program_diff.hpp"
#include "inspect/diff/sameness.hpp"
#include "inspect/diff/weights_diff.hpp"

namespace congru::graph {
namespace {

/// Lower for a worse weight. One that has another shape is the worst, and codes of an unknown scale come last.
double rank_of(const Change& change) {
  if (change.subject != Change::Subject::weight || change.kind != Change::Kind::changed) return 1;
  if (change.cast && !change.elements) return 0;
  const bool is_measured = change.elements && std::isfinite(change.elements->relative);
  return is_measured ? -change.elements->relative : -std::numeric_limits<double>::infinity();
}

void note_uncounted(ModelDiff& result, const Model& a, const Model& b) {
  if (provenance_of(a).value_info_hash != provenance_of(b).value_info_hash) result.uncounted.emplace_back("value_info");
  for (const auto& [key, value] : merge(a.metadata, b.metadata)) {
    // The name of a GGUF model may be a setting too.
    const auto is_its_change = [&name = key](const Change& change) {
      return change.what == "setting" && change.name == name.view();
    };
    if (a.metadata.get(key) != b.metadata.get(key) && std::ranges::none_of(result.changes, is_its_change))
      result.uncounted.push_back(key.str());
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
  constexpr std::string_view names[] = {"interface", "node", "attribute", "edge", "weight", "code", "file"};
  return names[static_cast<std::size_t>(subject)];
}

std::string_view to_string(Change::Kind kind) {
  constexpr std::string_view names[] = {"added", "removed", "changed", "unchecked"};
  return names[static_cast<std::size_t>(kind)];
}

ModelDiff diff(const Model& first, const Model& second, Tolerance tolerance, const std::vector<std::string>& ignore) {
  const Model a = described(first);
  Model b = described(second);
  SharedTensors shared(a, b);
  const Leniency leniency{tolerance, ignore};
  ModelDiff result = a.program && b.program   ? diff_programs(a.program, b.program, shared, leniency)
                     : a.program || b.program ? diff_by_content(a, b, leniency)
                     : a.settings.has_value() != b.settings.has_value() ? diff_conversion(a, b, leniency)
                                                                        : diff_by_name(a, b, leniency);
  if (!result.is_by_content && !result.is_conversion) note_uncounted(result, a, b);
  note_ignored(result, a, b, ignore);
  std::ranges::stable_sort(result.changes, {}, [](const Change& change) {
    return std::tuple(change.subject, rank_of(change), ~change.bytes);
  });
  return result;
}

}  // namespace congru::graph
