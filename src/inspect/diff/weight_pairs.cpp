// Tensors are paired by name, and then by whatever shows that a name has changed: a prefix, the same bits, close
// values, and last the renamings that those pairs have in common.
#include "inspect/diff/weight_pairs.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "inspect/diff/closeness.hpp"
#include "inspect/diff/namesakes.hpp"
#include "inspect/diff/rearranged.hpp"
#include "inspect/diff/renaming.hpp"

namespace congru::graph {
namespace {

using Unpaired = Map<std::string_view, const Weight*>;

class WeightMatcher {
 public:
  WeightMatcher(const WeightFile& a, const WeightFile& b, FunctionRef<bool(const Weight&)> takes_part) : a_(a), b_(b) {
    for (const auto& [file, unpaired] : {std::pair(&a, &old_), {&b, &new_}}) {
      for (const Weight& weight : file->model.weights) {
        if (takes_part(weight)) unpaired->set(weight.name, &weight);
      }
    }
    for (const Weight& weight : a.model.weights) pair(weight.name, weight.name);
    if (old_.empty() || new_.empty()) return;
    const auto namesakes = find_namesakes(a.model, b.model);
    for (std::size_t i = 0; i < namesakes.size(); ++i) {
      if (!namesakes[i].empty()) pair(a.model.weights[i].name, namesakes[i][0]->name);
    }
    pair_by_bits(true);
    pair_by_closeness();
    if (a.model.settings.has_value() != b.model.settings.has_value()) pair_by_spread_samples();
    pair_by_renamings();
    pair_by_bits(false);
  }

  [[nodiscard]] WeightPairs result() const {
    WeightPairs all;
    for (const Weight& weight : b_.model.weights) {
      if (const Weight* const* old = partners_.lookup(&weight)) all.pairs.emplace_back(*old, &weight);
    }
    std::ranges::copy(old_ | std::views::values, std::back_inserter(all.removed));
    std::ranges::copy(new_ | std::views::values, std::back_inserter(all.added));
    return all;
  }

 private:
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
    const auto sampled = [&](const WeightFile& file, const Unpaired& weights) {
      std::vector<Sampled> all;
      for (const auto& [name, weight] : weights) {
        if (const std::optional<Reals> values = file.valued(*weight).values()) {
          all.push_back({names.size(), hash_value(squeezed(values->shape)), samples_of(*values)});
        } else if (const auto* tensor = weight->value.as<DenseAttr>(); tensor && is_float(tensor->type.dtype)) {
          all.push_back({names.size(), hash_value(squeezed(tensor->type.shape)), samples_of(*tensor, Order::same)});
        }
        names.push_back(name);
      }
      return all;
    };
    std::vector<Sampled> before = sampled(a_, old_);
    std::vector<Sampled> after = sampled(b_, new_);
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
    const auto sampled = [&](const WeightFile& file, const Unpaired& weights) {
      std::vector<Sampled> all;
      for (const auto& [name, weight] : weights) {
        const std::optional<Reals> stored = file.valued(*weight).values();
        for (const std::optional<Reals>& values : {stored, with_heads_in_halves(stored, file.heads_of(*weight))}) {
          if (values) all.push_back({names.size(), hash_value(squeezed(values->shape)), spread_samples_of(*values)});
        }
        names.push_back(name);
      }
      return all;
    };
    const std::vector<Sampled> before = sampled(a_, old_);
    const std::vector<Sampled> after = sampled(b_, new_);
    for (const auto& [i, j] : closest_pairs(before, after)) pair(names[before[i].id], names[after[j].id]);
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

  const WeightFile& a_;
  const WeightFile& b_;
  Unpaired old_, new_;
  Map<const Weight*, const Weight*> partners_;  // From the second model to the first.
};

}  // namespace

WeightPairs pair_weights(const WeightFile& a, const WeightFile& b, FunctionRef<bool(const Weight&)> takes_part) {
  return WeightMatcher(a, b, takes_part).result();
}

}  // namespace congru::graph
