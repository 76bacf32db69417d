#include "graph/weights_diff.hpp"

#include <map>

#include "graph/elements.hpp"

namespace congru::graph {

Change lone_weight(const Weight& weight, Change::Kind kind) {
  return {.subject = Change::Subject::weight,
          .kind = kind,
          .name = weight.name,
          .what = type_text(weight.value),
          .bytes = weight.bytes};
}

void count_same(ModelDiff& diff, const Weight& weight) {
  ++diff.same_weights;
  diff.same_bytes += weight.bytes;
}

ModelDiff diff_by_name(const Model& a, const Model& b, const Leniency& leniency) {
  Map<std::string, const Weight*> unpaired;
  for (const Weight& weight : a.weights) {
    if (!leniency.ignores(weight.name)) unpaired.set(weight.name, &weight);
  }
  ModelDiff result;
  std::vector<const Weight*> added;
  for (const Weight& weight : b.weights) {
    if (leniency.ignores(weight.name)) continue;
    const Weight* old = unpaired.get(weight.name).value_or(nullptr);
    if (!unpaired.erase(weight.name)) {
      added.push_back(&weight);
    } else if (old->value == weight.value) {
      count_same(result, weight);
    } else if (std::optional<Change> change = weight_change(old->value, weight.value, leniency.tolerance)) {
      result.changes.emplace_back(*std::move(change)).name = weight.name;
    } else {
      ++result.within_tolerance;
    }
  }

  std::multimap<const Attr*, const Weight*> removed;
  for (const auto& [name, weight] : unpaired) removed.emplace(weight->value.get(), weight);
  for (const Weight* weight : added) {
    Change& change = result.changes.emplace_back(lone_weight(*weight, Change::Kind::added));
    const auto old = removed.lower_bound(weight->value.get());
    if (old == removed.end() || old->first != weight->value.get()) continue;
    change = {.subject = Change::Subject::interface,
              .name = weight->name,
              .what = "tensor",
              .part = "name",
              .before = old->second->name,
              .after = weight->name};
    unpaired.erase(change.before);
    removed.erase(old);
    count_same(result, *weight);
  }
  for (const auto& [name, weight] : unpaired) result.changes.push_back(lone_weight(*weight, Change::Kind::removed));
  return result;
}

}  // namespace congru::graph
