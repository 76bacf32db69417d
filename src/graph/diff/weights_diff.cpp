// Two files of weights. Tensors are paired by name, and then by whatever shows that a name has changed: a prefix, the
// same bits, close values, and last the renamings that those pairs have in common.
#include "graph/diff/weights_diff.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "graph/diff/closeness.hpp"
#include "graph/diff/namesakes.hpp"
#include "graph/diff/renaming.hpp"
#include "graph/diff/rotary.hpp"

namespace congru::graph {
namespace {

using Unpaired = Map<std::string_view, const Weight*>;

class WeightMatcher {
 public:
  WeightMatcher(const Model& a, const Model& b, const Leniency& leniency)
      : a_(a), b_(b), leniency_(leniency), do_names_count_(a.settings.has_value() == b.settings.has_value()) {
    if (a.settings && b.settings) compare_settings(*a.settings, *b.settings);
    for (const auto& [model, unpaired] : {std::pair(&a, &old_), {&b, &new_}}) {
      for (const Weight& weight : model->weights) {
        if (!leniency.ignores(weight.name)) unpaired->set(weight.name, &weight);
      }
    }
    for (const Weight& weight : a.weights) pair(weight.name, weight.name);
    if (old_.empty() || new_.empty()) return;
    const auto namesakes = find_namesakes(a, b);
    for (std::size_t i = 0; i < namesakes.size(); ++i) {
      if (!namesakes[i].empty()) pair(a.weights[i].name, namesakes[i][0]->name);
    }
    pair_by_bits(true);
    pair_by_closeness();
    if (!do_names_count_) pair_by_spread_samples();
    pair_by_renamings();
    pair_by_bits(false);
  }

  ModelDiff report() && {
    for (const Weight& weight : b_.weights) {
      if (const Weight* const* old = partners_.lookup(&weight)) compare(**old, weight);
    }
    for (const auto& [name, weight] : new_) result_.changes.push_back(lone_weight(*weight, Change::Kind::added));
    for (const auto& [name, weight] : old_) result_.changes.push_back(lone_weight(*weight, Change::Kind::removed));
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

  void pair(std::string_view old_name, std::string_view new_name) {
    if (!old_.contains(old_name) || !new_.contains(new_name)) return;
    partners_.set(new_.at(new_name), old_.at(old_name));
    old_.erase(old_name);
    new_.erase(new_name);
  }

  /// Among several equal tensors, which is which is a guess, so that waits for better evidence.
  void pair_by_bits(bool only_if_sole) {
    Map<const Attr*, std::size_t> places;
    std::vector<std::array<std::vector<std::string_view>, 2>> groups;
    for (const std::size_t side : {0U, 1U}) {
      for (const auto& [name, weight] : side == 0 ? old_ : new_) {
        const std::size_t place = places.get_or_set(weight->value.get(), groups.size());
        (place == groups.size() ? groups.emplace_back() : groups[place])[side].push_back(name);
      }
    }
    for (const auto& [before, after] : groups) {
      if (only_if_sole && before.size() + after.size() != 2) continue;
      for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) pair(before[i], after[i]);
    }
  }

  void pair_by_closeness() {
    if (old_.empty() || new_.empty()) return;
    std::vector<std::string_view> names;
    const auto sampled = [&](const Unpaired& weights) {
      std::vector<Sampled> all;
      for (const auto& [name, weight] : weights) {
        if (const auto* tensor = weight->value.as<DenseAttr>(); tensor && is_float(tensor->type.dtype)) {
          all.push_back({names.size(), hash_value(tensor->type.shape), samples_of(*tensor, Order::same)});
        } else if (const std::optional<Reals> values = reals_of(weight->value)) {
          all.push_back({names.size(), hash_value(values->shape), samples_of(*values)});
        }

        names.push_back(name);
      }
      return all;
    };
    std::vector<Sampled> before = sampled(old_);
    std::vector<Sampled> after = sampled(new_);
    pair_by_values(before, after, names);
    for (const auto& [i, j] : closest_pairs(before, after)) pair(names[before[i].id], names[after[j].id]);
  }

  /// Where the samples cannot tell tensors apart, or say nothing, all their values do. Those it pairs leave the lists.
  void pair_by_values(std::vector<Sampled>& before, std::vector<Sampled>& after,
                      const std::vector<std::string_view>& names) {
    const auto key_of = [](const Sampled& one) { return hash_value(std::tie(one.kind, one.samples)); };
    std::map<std::uint64_t, std::array<std::size_t, 2>> counts;
    for (const Sampled& one : before) ++counts[key_of(one)][0];
    for (const Sampled& one : after) ++counts[key_of(one)][1];
    const auto value_key = [&](const Sampled& one, const Unpaired& side) -> std::optional<std::uint64_t> {
      const auto [here, there] = counts.at(key_of(one));
      const bool is_in_doubt =
          here * there > 1 || (here * there == 1 && sampled_distance(one.samples, one.samples) != 0);
      const std::optional<Reals> values = is_in_doubt ? reals_of(side.at(names[one.id])->value) : std::nullopt;
      return values ? std::optional(one.kind + value_hash(*values)) : std::nullopt;
    };
    std::multimap<std::uint64_t, std::string_view> waiting;
    for (const Sampled& one : before) {
      if (const auto key = value_key(one, old_)) waiting.emplace(*key, names[one.id]);
    }
    for (const Sampled& one : after) {
      const auto key = value_key(one, new_);
      if (key && waiting.contains(*key)) pair(waiting.extract(waiting.lower_bound(*key)).mapped(), names[one.id]);
    }
    std::erase_if(before, [&](const Sampled& one) { return !old_.contains(names[one.id]); });
    std::erase_if(after, [&](const Sampled& one) { return !new_.contains(names[one.id]); });
  }

  /// For what a conversion has reordered, and what is mostly zeros.
  void pair_by_spread_samples() {
    std::vector<std::string_view> names;
    const auto sampled = [&](const Model& model, const Unpaired& weights) {
      std::vector<Sampled> all;
      for (const auto& [name, weight] : weights) {
        for (const std::optional<Reals>& values : {reals_of(weight->value), with_heads_in_halves(model, *weight)}) {
          if (values) all.push_back({names.size(), hash_value(values->shape), spread_samples_of(*values)});
        }
        names.push_back(name);
      }
      return all;
    };
    const std::vector<Sampled> before = sampled(a_, old_);
    const std::vector<Sampled> after = sampled(b_, new_);
    for (const auto& [i, j] : closest_pairs(before, after)) pair(names[before[i].id], names[after[j].id]);
  }

  /// A weight, with its rows in the order of its partner in a checkpoint.
  Valued aligned(const Model& model, const Weight& weight, const Weight& partner) {
    const std::optional<Reals> undone = do_names_count_ ? std::nullopt : with_heads_in_halves(model, weight);
    const std::optional<Reals> other = undone ? reals_of(partner.value) : std::nullopt;
    const auto distance = [&](const std::optional<Reals>& own) {
      return own ? sampled_distance(spread_samples_of(*own), spread_samples_of(*other)) : 1;
    };
    if (!other || other->shape != undone->shape ||
        distance(undone) >= std::min(farthest_version, distance(reals_of(weight.value))))
      return {weight.value};
    ++result_.reordered_weights;
    return {weight.value, undone};
  }

  void pair_by_renamings() {
    constexpr std::size_t most_tried = 16;
    std::map<std::string, std::vector<Renaming>> by_text;
    for (const auto& [weight, old] : partners_) {
      if (const Renaming renaming(old->name, weight->name); old->name != weight->name)
        by_text[renaming.text()].push_back(renaming);
    }
    std::vector<const std::vector<Renaming>*> common;
    for (const auto& [text, uses] : by_text) {
      if (uses.size() > 1) common.push_back(&uses);
    }
    std::ranges::stable_sort(common, std::greater{}, [](const auto* uses) { return uses->size(); });
    for (const std::vector<Renaming>* uses : common | std::views::take(most_tried)) {
      for (const auto& [name, weight] : Unpaired(old_)) {
        if (const std::optional<std::string> renamed = uses->front().apply(name)) pair(name, *renamed);
      }
    }
  }

  void compare(const Weight& old, const Weight& weight) {
    if (old.name != weight.name && !do_names_count_) {
      ++result_.renamed_weights;
    } else if (old.name != weight.name) {
      result_.changes.push_back({.subject = Change::Subject::interface,
                                 .name = weight.name,
                                 .what = "tensor",
                                 .part = "name",
                                 .before = old.name,
                                 .after = weight.name});
    }
    if (old.value == weight.value) return count_same(result_, weight);
    const Valued before = aligned(a_, old, weight);
    const Valued after = aligned(b_, weight, old);
    std::optional<Change> change = weight_change(before, after, leniency_.tolerance);
    if (change && (before.dequantised || after.dequantised)) {
      if (!change->cast && change->elements && change->elements->differing == 0) return count_same(result_, weight);
      change->is_dequantised = old.value.as<BlockAttr>() || weight.value.as<BlockAttr>();
    }
    if (!change) return void(++result_.within_tolerance);
    change->name = weight.name;
    if (old.name != weight.name) change->old_name = old.name;
    result_.changes.push_back(*std::move(change));
  }

  const Model& a_;
  const Model& b_;
  const Leniency& leniency_;
  bool do_names_count_;  // A conversion to GGUF renames every tensor.
  Unpaired old_, new_;
  Map<const Weight*, const Weight*> partners_;  // From the second model to the first.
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
  return WeightMatcher(a, b, leniency).report();
}

}  // namespace congru::graph
