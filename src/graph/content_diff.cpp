#include <algorithm>
#include <congru/containers/set.hpp>
#include <map>

#include "graph/elements.hpp"
#include "graph/weights_diff.hpp"

namespace congru::graph {
namespace {

/// Looks for each weight of a checkpoint among the tensors of a graph.
class ContentMatcher {
 public:
  ContentMatcher(const Model& graph, bool graph_is_first, Tolerance tolerance)
      : graph_(graph), graph_is_first_(graph_is_first), tolerance_(tolerance) {}

  ModelDiff run(const Model& checkpoint) && {
    result_.is_by_content = true;
    std::vector<View> inexact = find_identical(checkpoint);
    add_candidates(inexact);
    std::erase_if(inexact, [&](const View& own) { return find_exact(own); });
    // The surer kinds of match go first, so that a guess takes no other weight's partner.
    constexpr double related = 0.1;
    std::erase_if(inexact, [&](const View& own) { return find_namesake(own) || find_within(own, related); });
    std::erase_if(inexact, [&](const View& own) { return find_reordered(own); });
    std::erase_if(inexact, [&](const View& own) { return find_within(own, 5 * related); });
    std::erase_if(inexact, [&](const View& own) { return find_same_type(own); });
    for (const View& own : inexact) {
      result_.changes.push_back(
          lone_weight(*own.weight, graph_is_first_ ? Change::Kind::added : Change::Kind::removed));
      result_.changes.back().part = "not in the graph";
    }

    constexpr std::size_t smallest_listed = 1024;
    for (const Weight& weight : graph_.weights) {
      if (weight.bytes >= smallest_listed && used_.insert(weight.value)) result_.only_in_graph.push_back(weight.name);
    }
    return std::move(result_);
  }

 private:
  /// A tensor, as it lies or transposed. It is sampled once, however many others it is held against.
  struct View {
    View(const Weight& weight, Order order)
        : weight(&weight), tensor(weight.value.as<DenseAttr>()), order(order), count(tensor ? tensor->size() : 0) {
      if (tensor) samples = samples_of(*tensor, order);
    }
    [[nodiscard]] std::pair<std::size_t, std::uint64_t> exact_key() const { return {count, hash_value(samples)}; }

    const Weight* weight;
    const DenseAttr* tensor;  // Null for one that is not made of numbers.
    Order order;
    std::size_t count;
    Samples samples;
  };

  /// Returns the weights that the graph does not have just as they are.
  std::vector<View> find_identical(const Model& checkpoint) {
    Set<Ref<Attr>> present;
    for (const Weight& weight : graph_.weights) present.insert(weight.value);
    std::vector<View> others;
    for (const Weight& weight : checkpoint.weights) {
      if (present.contains(weight.value)) {
        used_.insert(weight.value);
        count_same(result_, weight);
      } else {
        others.emplace_back(weight, Order::same);
      }
    }
    return others;
  }

  void add_candidates(const std::vector<View>& wanted) {
    for (const View& own : wanted) by_count_[own.count];
    Set<Ref<Attr>> seen;
    for (const Weight& weight : graph_.weights) {
      const auto* tensor = weight.value.as<DenseAttr>();
      if (!tensor || !by_count_.contains(tensor->size()) || !seen.insert(weight.value)) continue;
      std::vector<View>& views = by_count_[tensor->size()];
      views.emplace_back(weight, Order::same);
      if (squeezed(tensor->type.shape).size() == 2) views.emplace_back(weight, Order::transposed);
    }
    for (const auto& [count, views] : by_count_) {
      for (const View& view : views) by_samples_.emplace(view.exact_key(), &view);
    }
  }

  static bool are_comparable(const View& own, const View& other) {
    if (!own.tensor || kind_of(own.tensor->type.dtype) != kind_of(other.tensor->type.dtype)) return false;
    if (other.order == Order::same) return true;
    const Array<std::int64_t>& shape = own.tensor->type.shape;
    const auto is_long = [](std::int64_t dimension) { return dimension != 1; };
    return shape.size() == 2 && *std::ranges::find_if(other.tensor->type.shape, is_long) == shape[1];
  }

  /// Finds the same bits, reshaped or transposed.
  bool find_exact(const View& own) {
    for (auto [entry, end] = by_samples_.equal_range(own.exact_key()); entry != end; ++entry) {
      const View& other = *entry->second;
      if (!are_comparable(own, other) || own.tensor->type.dtype != other.tensor->type.dtype) continue;
      if (compare_elements(*own.tensor, *other.tensor, other.order, {}).differing != 0) continue;
      used_.insert(other.weight->value);
      count_same(result_, *own.weight);
      if (other.order == Order::transposed) ++result_.transposed_weights;
      return true;
    }
    return false;
  }

  /// The nearest tensor of that size which has no partner yet, passes the test and is within the limit.
  template <class Test>
  [[nodiscard]] const View* nearest(const View& own, const Test& passes,
                                    double limit = std::numeric_limits<double>::infinity()) const {
    const View* best = nullptr;
    for (const View& other : by_count_.at(own.count)) {
      if (used_.contains(other.weight->value) || !are_comparable(own, other) || !passes(other)) continue;
      if (const double apart = sampled_distance(own.samples, other.samples); apart < limit) {
        limit = apart;
        best = &other;
      }
    }
    return best;
  }

  bool find_namesake(const View& own) {
    return compare(own,
                   nearest(own, [&](const View& other) { return other.weight->name.ends_with(own.weight->name); }));
  }

  bool find_within(const View& own, double limit) {
    return compare(own, nearest(own, [](const View& /*other*/) { return true; }, limit));
  }

  bool find_same_type(const View& own) {
    const auto has_same_type = [&](const View& other) {
      return other.order == Order::same && other.tensor->type == own.tensor->type;
    };
    return compare(own, nearest(own, has_same_type));
  }

  bool find_reordered(const View& own) {
    const auto hash_of = [&](const DenseAttr* tensor) {
      const std::uint64_t* known = unordered_hashes_.lookup(tensor);
      return known ? *known : unordered_hashes_.get_or_set(tensor, unordered_hash(*tensor));
    };
    const View* found = nearest(own, [&](const View& other) { return hash_of(other.tensor) == hash_of(own.tensor); });
    if (found) add_change(*own.weight, *found->weight).part = "the same elements in another order";
    return found != nullptr;
  }

  /// Reports how a weight differs from its partner. Returns whether there is one.
  bool compare(const View& own, const View* partner) {
    if (!partner) return false;
    const ElementChanges elements = compare_elements(*own.tensor, *partner->tensor, partner->order, tolerance_);
    if (elements.differing == 0 && tolerance_.is_set()) {
      used_.insert(partner->weight->value);
      ++result_.within_tolerance;
    } else {
      add_change(*own.weight, *partner->weight).elements = elements;
    }
    return true;
  }

  Change& add_change(const Weight& checkpoint, const Weight& exported) {
    used_.insert(exported.value);
    const Weight& first = graph_is_first_ ? exported : checkpoint;
    Change change = lone_weight(graph_is_first_ ? checkpoint : exported, Change::Kind::changed);
    if (first.name != change.name) change.old_name = first.name;
    if (type_text(first.value) != change.what) {
      change.before = type_text(first.value);
      change.after = change.what;
    }
    return result_.changes.emplace_back(std::move(change));
  }

  const Model& graph_;
  bool graph_is_first_;
  Tolerance tolerance_;
  Set<Ref<Attr>> used_;
  std::map<std::size_t, std::vector<View>> by_count_;
  std::multimap<std::pair<std::size_t, std::uint64_t>, const View*> by_samples_;
  Map<const DenseAttr*, std::uint64_t> unordered_hashes_;
  ModelDiff result_;
};

}  // namespace

ModelDiff diff_by_content(const Model& a, const Model& b, Tolerance tolerance) {
  const bool graph_is_first = a.program != nullptr;
  return ContentMatcher(graph_is_first ? a : b, graph_is_first, tolerance).run(graph_is_first ? b : a);
}

}  // namespace congru::graph
