// Whether a GGUF file is a faithful conversion of a checkpoint: each weight is in its place, stored as the architecture
// wants, with the same values.
//
// A tensor that is off is then held against the other weights, and against its own in another order. What that finds
// is wiring, which no tolerance hides.
#include <fmt/format.h>

#include <congru/containers/set.hpp>
#include <congru/graph/words.hpp>
#include <ranges>

#include "inspect/diff/closeness.hpp"
#include "inspect/diff/placement.hpp"
#include "inspect/diff/rearranged.hpp"
#include "inspect/diff/weights_diff.hpp"

namespace congru::graph {
namespace {

bool fit(const std::optional<Reals>& a, const std::optional<Reals>& b) {
  return a && b && squeezed(a->shape) == squeezed(b->shape);
}

std::size_t rank_of_expert(const Placement& placement) { return placement.stored->name.ends_with(".bias") ? 1 : 2; }

/// What is wrong with a tensor that should be stored in that way, and is stored in the other.
std::string_view misstored_text(Storing wanted) {
  switch (wanted) {
    case Storing::as_it_is:
      return "each head's rows are interleaved, and should not be";
    case Storing::interleaved:
      return "each head's rows should be interleaved, and are not";
    case Storing::transposed:
      return "it should be transposed, and is not";
    default:
      return "it holds the checkpoint's values, which should have been shifted";
  }
}

class ConversionChecker {
 public:
  ConversionChecker(const Model& checkpoint, const Model& gguf, bool gguf_is_first, const Leniency& leniency)
      : checkpoint_(checkpoint),
        gguf_(gguf),
        gguf_is_first_(gguf_is_first),
        leniency_(leniency),
        placements_(place_weights(checkpoint_, gguf_, leniency)) {}

  ModelDiff run() && {
    result_.is_conversion = true;
    for (const Placement& placement : placements_.all) {
      if (!leniency_.ignores(placement.saved->name) && !leniency_.ignores(placement.stored->name)) check(placement);
    }
    check_stacks();
    for (const Weight* weight : placements_.only_saved) add_lone(*weight, !gguf_is_first_);
    for (const Weight* weight : placements_.only_stored) add_lone(*weight, gguf_is_first_);
    return std::move(result_);
  }

 private:
  /// A wrong way to have stored a weight, and how near that comes to what the tensor holds.
  struct Fault {
    std::string_view part;
    std::string details;
    double relative;
  };

  /// A stack of one has lost its first axis.
  [[nodiscard]] std::size_t experts_in(const Placement& placement) const {
    const std::optional<Reals> stack = gguf_.valued(*placement.stored).values();
    return stack && stack->shape.size() > rank_of_expert(placement) ? static_cast<std::size_t>(stack->shape[0]) : 1;
  }

  /// These two give the values that should be equal, if the weight is stored in that way.
  [[nodiscard]] std::optional<Reals> saved_values(const Placement& placement, Storing storing) const {
    std::optional<Reals> values = checkpoint_.valued(*placement.saved).values();
    if (storing == Storing::transposed) return transposed(values);
    if (storing == Storing::plus_one) return plus_one(values);
    if (storing == Storing::from_third_row && values)
      return part_of(values, 2 * static_cast<std::size_t>(values->shape[1]), {values->shape[0] - 2, values->shape[1]});
    return values;
  }

  [[nodiscard]] std::optional<Reals> stored_values(const Placement& placement, Storing storing) const {
    std::optional<Reals> values = gguf_.valued(*placement.stored).values();
    if (storing == Storing::interleaved) return with_heads_in_halves(values, gguf_.heads_of(*placement.stored));
    if (!values || !placement.expert) return values;
    if (*placement.expert >= experts_in(placement)) return std::nullopt;
    const bool is_stack = values->shape.size() > rank_of_expert(placement);
    const std::size_t size = size_of(*values) / experts_in(placement);
    return part_of(values, *placement.expert * size,
                   Array<std::int64_t>(values->shape | std::views::drop(is_stack ? 1 : 0)));
  }

  /// Null if their shapes or their types keep the elements from being compared.
  [[nodiscard]] std::optional<ElementChanges> measure(const Placement& placement) const {
    const auto [first, second] = in_order(checkpoint_.valued(*placement.saved), gguf_.valued(*placement.stored));
    const bool is_plain =
        placement.storing == Storing::as_it_is && !placement.expert && !first.dequantised && !second.dequantised;
    if (is_plain && first.tensor == second.tensor) return ElementChanges();
    const auto* x = first.tensor.as<DenseAttr>();
    const auto* y = second.tensor.as<DenseAttr>();
    const auto [a, b] =
        in_order(saved_values(placement, placement.storing), stored_values(placement, placement.storing));
    if (a && b && fit(a, b)) {
      const bool is_cast = !first.has_codes() && !second.has_codes() && x && y && x->type.dtype != y->type.dtype;
      return compare_reals(*a, *b, leniency_.tolerance, is_cast ? std::optional(y->type.dtype) : std::nullopt);
    }
    if (!is_plain || !x || !y || squeezed(x->type.shape) != squeezed(y->type.shape) ||
        is_float(x->type.dtype) != is_float(y->type.dtype))
      return std::nullopt;
    return compare_elements(*x, *y, Order::same, leniency_.tolerance);
  }

  void check(const Placement& placement) {
    if (!placement.doubt.empty()) ++result_.renamed_weights;
    if (placement.storing == Storing::interleaved && gguf_.heads_of(*placement.stored) == 0)
      return add_doubt(placement);
    const std::optional<ElementChanges> elements = measure(placement);
    if (!elements) return void(add_retyped(placement));
    const bool is_off = elements->largest != 0 && !elements->is_rounding && placement.doubt.empty();
    if (const std::optional<Fault> fault = is_off ? find_fault(placement, elements->relative) : std::nullopt) {
      Change& change = add(placement, Change::Kind::changed);
      change.part = fault->part;
      change.details = fault->details;
      change.elements = elements;
      return;
    }
    if (placement.storing == Storing::interleaved) ++result_.reordered_weights;
    // ggml also rounds what it multiplies with a block type, so the same values do not make that lossless.
    const bool is_lossy = placement.stored->value.as<BlockAttr>() && !leniency_.tolerance.is_set();
    if (elements->differing != 0 || is_lossy) {
      add_difference(placement, *elements);
    } else if (!placement.doubt.empty()) {
      add_doubt(placement);
    } else if (elements->largest != 0) {
      ++result_.within_tolerance;
    } else {
      count_same(result_, *placement.saved);
    }
  }

  /// The best explanation that at least halves the tensor's error.
  std::optional<Fault> find_fault(const Placement& placement, double relative) {
    std::optional<Fault> best;
    const auto attempt = [&](const std::optional<Reals>& saved, const std::optional<Reals>& stored,
                             std::string_view part, std::string details) {
      if (!saved || !stored || !fit(saved, stored) || !are_close(spread_samples_of(*saved), spread_samples_of(*stored)))
        return;
      const double error = compare_reals(*saved, *stored, {}).relative;
      if (error < (best ? best->relative : relative / 2)) best = Fault{part, std::move(details), error};
    };
    const Storing other = placement.storing == Storing::as_it_is ? Storing::interleaved : Storing::as_it_is;
    attempt(saved_values(placement, other), stored_values(placement, other), misstored_text(placement.storing), "");
    if (best) return best;
    for (const Storing storing : {Storing::as_it_is, Storing::interleaved}) {
      const std::optional<Reals> stored = stored_values(placement, storing);
      const Placement* rival = stored ? likeliest_source(*stored) : nullptr;
      if (rival && rival->saved != placement.saved)
        attempt(saved_values(*rival, rival->storing), stored, "another weight is in its place",
                "it holds " + rival->saved->name);
    }
    return best;
  }

  static bool are_close(const Samples& a, const Samples& b) {
    return a == b || sampled_distance(a, b) < farthest_version;
  }

  /// The placement whose weight looks most like those values. It may be null.
  const Placement* likeliest_source(const Reals& stored) {
    if (!index_) {
      for (std::size_t i = 0; i < placements_.all.size(); ++i) {
        if (const std::optional<Reals> values = saved_values(placements_.all[i], placements_.all[i].storing))
          sampled_.push_back({i, hash_value(squeezed(values->shape)), spread_samples_of(*values)});
      }
      index_.emplace(sampled_);
    }
    const Samples samples = spread_samples_of(stored);
    const std::vector<std::size_t> places = index_->candidates(hash_value(squeezed(stored.shape)), samples);
    const auto distance = [&](std::size_t place) {
      return sampled_[place].samples == samples ? 0 : sampled_distance(sampled_[place].samples, samples);
    };
    return places.empty() ? nullptr : &placements_.all[sampled_[std::ranges::min(places, {}, distance)].id];
  }

  /// A stack must hold nothing but the checkpoint's experts.
  void check_stacks() {
    Set<std::pair<const Weight*, std::size_t>> seen;
    Map<const Weight*, std::size_t> unfilled;
    for (const Placement& placement : placements_.all) {
      if (!placement.expert) continue;
      const std::size_t left = unfilled.get_or_set(placement.stored, experts_in(placement));
      if (*placement.expert < experts_in(placement) && seen.insert({placement.stored, *placement.expert}))
        unfilled.set(placement.stored, left - 1);
    }
    for (const auto& [stack, count] : unfilled) {
      if (count == 0 || leniency_.ignores(stack->name)) continue;
      add_lone(*stack, gguf_is_first_);
      result_.changes.back().part = counted(count, "expert") + " not from the checkpoint";
    }
  }

  template <class T>
  [[nodiscard]] std::pair<T, T> in_order(T saved, T stored) const {
    if (gguf_is_first_) std::swap(saved, stored);
    return {std::move(saved), std::move(stored)};
  }

  Change& add(const Placement& placement, Change::Kind kind) {
    const auto [first, second] = in_order(placement.saved, placement.stored);
    Change& change = result_.changes.emplace_back(lone_weight(*second, kind));
    if (first->name != second->name) change.old_name = first->name;
    return change;
  }

  void add_doubt(const Placement& placement) { add(placement, Change::Kind::unchecked).part = placement.doubt; }

  /// With both types, where they differ.
  Change& add_retyped(const Placement& placement) {
    Change& change = add(placement, Change::Kind::changed);
    if (const std::string before = type_text(in_order(placement.saved, placement.stored).first->value);
        before != change.what) {
      change.before = before;
      change.after = change.what;
    }
    return change;
  }

  void add_difference(const Placement& placement, const ElementChanges& elements) {
    Change& change = add_retyped(placement);
    change.elements = elements;
    change.is_dequantised =
        checkpoint_.valued(*placement.saved).has_codes() || gguf_.valued(*placement.stored).has_codes();
    const auto types = in_order(element_type_text(placement.saved->value), element_type_text(placement.stored->value));
    if (types.first != types.second) change.cast = types;
  }

  void add_lone(const Weight& weight, bool is_in_first) {
    if (is_computed_table(gguf_.architecture(), weight.name)) {
      result_.computed.push_back(weight.name);
    } else {
      result_.changes.push_back(lone_weight(weight, is_in_first ? Change::Kind::removed : Change::Kind::added));
    }
  }

  const WeightFile checkpoint_, gguf_;
  bool gguf_is_first_;
  const Leniency& leniency_;
  const Placements placements_;
  std::vector<Sampled> sampled_;  // The checkpoint's weights, once a tensor is off.
  std::optional<SampleIndex> index_;
  ModelDiff result_;
};

}  // namespace

ModelDiff diff_conversion(const Model& a, const Model& b, const Leniency& leniency) {
  const bool gguf_is_first = a.settings.has_value();
  return ConversionChecker(gguf_is_first ? b : a, gguf_is_first ? a : b, gguf_is_first, leniency).run();
}

}  // namespace congru::graph
