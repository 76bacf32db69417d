// Two files of weights of one format, whose names and settings are their interface.
#include "inspect/diff/weights_diff.hpp"

#include <congru/containers/set.hpp>

#include "inspect/diff/weight_pairs.hpp"

namespace congru::graph {
namespace {

class NamedComparison {
 public:
  NamedComparison(const Model& a, const Model& b, const Leniency& leniency) : a_(a), b_(b), leniency_(leniency) {}

  ModelDiff run() && {
    if (a_.model.settings && b_.model.settings) compare_settings(*a_.model.settings, *b_.model.settings);
    const WeightPairs found =
        pair_weights(a_, b_, [&](const Weight& weight) { return !leniency_.ignores(weight.name); });
    for (const auto& [old, weight] : found.pairs) partners_.set(weight, old);
    // Scales come last, since the change of their weight may stand for theirs.
    for (const bool is_for_parameters : {false, true}) {
      for (const auto& [old, weight] : found.pairs) {
        if ((b_.owner_of(*weight) != nullptr) == is_for_parameters) compare(*old, *weight);
      }
    }
    for (const auto& [weights, kind] :
         {std::pair(&found.added, Change::Kind::added), {&found.removed, Change::Kind::removed}}) {
      for (const Weight* weight : *weights) {
        const Weight* owner = (kind == Change::Kind::added ? b_ : a_).owner_of(*weight);
        if (!judged_.contains(owner)) result_.changes.push_back(lone_weight(*weight, kind));
      }
    }
    return std::move(result_);
  }

 private:
  void compare_settings(const Map<String, Setting>& a, const Map<String, Setting>& b) {
    for (const auto& [key, latest] : merge(a, b)) {
      const Setting* before = a.lookup(key);
      const Setting* after = b.lookup(key);
      if (before && after && before->encoded == after->encoded) continue;
      result_.changes.push_back({.subject = Change::Subject::interface,
                                 .kind = !before  ? Change::Kind::added
                                         : !after ? Change::Kind::removed
                                                  : Change::Kind::changed,
                                 .name = key.str(),
                                 .what = "setting",
                                 .before = before ? before->text : "",
                                 .after = !after                                  ? ""
                                          : before && before->text == after->text ? "another value or type"
                                                                                  : after->text});
    }
  }

  /// Null if the tolerance hides it. A scale of the same codes is judged by the values that it gives them.
  std::optional<Change> change_between(const Weight& old, const Weight& weight) {
    const Weight* owner = b_.owner_of(weight);
    const Weight* old_owner = a_.owner_of(old);
    if (!owner || !old_owner || partners_.get(owner) != old_owner || old_owner->value != owner->value) {
      std::optional<Change> change = weight_change(a_.valued(old), b_.valued(weight), leniency_.tolerance);
      if (change && !change->is_dequantised) return change;
      judged_.insert(&old);
      judged_.insert(&weight);
      return change;
    }
    std::optional<Change> change = weight_change(a_.valued(*old_owner), b_.valued(*owner), leniency_.tolerance);
    if (!change) return change;
    change->what = type_text(weight.value);
    change->bytes = weight.bytes;
    return change;
  }

  void compare(const Weight& old, const Weight& weight) {
    if (old.name != weight.name) {
      result_.changes.push_back({.subject = Change::Subject::interface,
                                 .name = weight.name,
                                 .what = "tensor",
                                 .part = "name",
                                 .before = old.name,
                                 .after = weight.name});
    }
    if (old.value == weight.value) return count_same(result_, weight);
    if (judged_.contains(a_.owner_of(old)) && judged_.contains(b_.owner_of(weight))) return;
    std::optional<Change> change = change_between(old, weight);
    if (!change) return void(++result_.within_tolerance);
    change->name = weight.name;
    if (old.name != weight.name) change->old_name = old.name;
    result_.changes.push_back(*std::move(change));
  }

  const WeightFile a_, b_;
  const Leniency& leniency_;
  Map<const Weight*, const Weight*> partners_;  // From the second model to the first.
  Set<const Weight*> judged_;                   // Those that differ, and were compared by their values.
  ModelDiff result_;
};

}  // namespace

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
  return NamedComparison(a, b, leniency).run();
}

}  // namespace congru::graph
