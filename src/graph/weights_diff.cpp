#include "graph/weights_diff.hpp"

#include <algorithm>
#include <congru/containers/set.hpp>
#include <map>

#include "graph/elements.hpp"

namespace congru::graph {
namespace {

Change lone(const Weight& weight, Change::Kind kind) {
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

/// Looks for each weight of a checkpoint among the tensors of a graph.
class ContentMatcher {
 public:
  ContentMatcher(const Model& graph, bool graph_is_first, Tolerance tolerance)
      : graph_(graph), graph_is_first_(graph_is_first), tolerance_(tolerance) {
    for (const Weight& weight : graph.weights) {
      const auto* dense = weight.value.as<DenseAttr>();
      if (present_.insert(weight.value) && dense) by_count_.emplace(dense->size(), &weight);
    }
  }

  ModelDiff run(const Model& checkpoint) && {
    result_.is_by_content = true;
    std::vector<const Weight*> inexact;
    for (const Weight& weight : checkpoint.weights) {
      if (!present_.contains(weight.value)) {
        inexact.push_back(&weight);
        continue;
      }
      used_.insert(weight.value);
      count_same(result_, weight);
    }
    std::erase_if(inexact, [&](const Weight* weight) { return find_exact(*weight); });
    // The surer kinds of match go first, so that a guess takes no other weight's partner.
    constexpr double related = 0.1;
    std::erase_if(inexact, [&](const Weight* weight) { return find_similar(*weight, related); });
    std::erase_if(inexact, [&](const Weight* weight) { return find_reordered(*weight); });
    std::erase_if(inexact, [&](const Weight* weight) { return find_similar(*weight, 5 * related); });
    std::erase_if(inexact, [&](const Weight* weight) { return find_similar(*weight, 0); });
    for (const Weight* weight : inexact) {
      result_.changes.push_back(lone(*weight, graph_is_first_ ? Change::Kind::added : Change::Kind::removed));
      result_.changes.back().part = "not in the graph";
    }

    constexpr std::size_t smallest_listed = 1024;
    for (const Weight& weight : graph_.weights) {
      if (weight.bytes >= smallest_listed && used_.insert(weight.value)) result_.only_in_graph.push_back(weight.name);
    }
    return std::move(result_);
  }

 private:
  struct Candidate {
    const Weight* weight;
    Order order;
    double distance;
  };

  /// The graph's tensors that have as many elements, each as it lies and transposed, nearest first.
  [[nodiscard]] std::vector<Candidate> candidates(const Weight& weight) const {
    std::vector<Candidate> found;
    const auto* own = weight.value.as<DenseAttr>();
    if (!own) return found;
    for (auto [entry, end] = by_count_.equal_range(own->size()); entry != end; ++entry) {
      const DenseAttr& other = *entry->second->value.as<DenseAttr>();
      const Array<std::int64_t>& shape = own->type.shape;
      if (kind_of(other.type.dtype) != kind_of(own->type.dtype)) continue;
      found.push_back({entry->second, Order::same, sampled_distance(*own, other, Order::same)});
      if (shape.size() == 2 && squeezed(other.type.shape) == squeezed({shape[1], shape[0]})) {
        found.push_back({entry->second, Order::transposed, sampled_distance(*own, other, Order::transposed)});
      }
      other.data.done_with(other.data.span());
    }
    std::ranges::stable_sort(found, {}, &Candidate::distance);
    return found;
  }

  static Array<std::int64_t> squeezed(const Array<std::int64_t>& shape) {
    Array<std::int64_t> result;
    for (const std::int64_t dimension : shape) {
      if (dimension != 1) result.push_back(dimension);
    }
    return result;
  }

  /// Finds the same bits, reshaped or transposed.
  bool find_exact(const Weight& weight) {
    for (const auto& [other, order, distance] : candidates(weight)) {
      if (distance != 0) break;
      const DenseAttr& own = *weight.value.as<DenseAttr>();
      const DenseAttr& theirs = *other->value.as<DenseAttr>();
      if (own.type.dtype != theirs.type.dtype || compare_elements(own, theirs, order, {}).differing != 0) continue;
      used_.insert(other->value);
      count_same(result_, weight);
      if (order == Order::transposed) ++result_.transposed_weights;
      return true;
    }
    return false;
  }

  [[nodiscard]] std::vector<Candidate> unused_candidates(const Weight& weight) const {
    std::vector<Candidate> unused = candidates(weight);
    std::erase_if(unused, [&](const Candidate& candidate) { return used_.contains(candidate.weight->value); });
    return unused;
  }

  /// Finds a tensor of that name or within that distance. A distance of zero asks for the nearest of the same type.
  bool find_similar(const Weight& weight, double distance) {
    const std::vector<Candidate> unused = unused_candidates(weight);
    const auto* own = weight.value.as<DenseAttr>();
    auto found =
        std::ranges::find_if(unused, [&](const Candidate& c) { return c.weight->name.ends_with(weight.name); });
    if (found == unused.end()) {
      found = std::ranges::find_if(unused, [&](const Candidate& c) {
        return distance == 0 ? c.order == Order::same && tensor_type(c.weight->value) == own->type
                             : c.distance < distance;
      });
    }
    if (found == unused.end()) return false;
    const DenseAttr& theirs = *found->weight->value.as<DenseAttr>();
    const ElementChanges elements = compare_elements(*own, theirs, found->order, tolerance_);
    if (elements.differing == 0 && tolerance_.is_set()) {
      used_.insert(found->weight->value);
      ++result_.within_tolerance;
    } else {
      add_change(weight, *found->weight).elements = elements;
    }
    return true;
  }

  bool find_reordered(const Weight& weight) {
    const auto hash_of = [&](const Ref<Attr>& value) {
      if (!unordered_hashes_.contains(value)) unordered_hashes_.set(value, unordered_hash(*value.as<DenseAttr>()));
      return unordered_hashes_.at(value);
    };
    for (const Candidate& candidate : unused_candidates(weight)) {
      if (hash_of(candidate.weight->value) != hash_of(weight.value)) continue;
      add_change(weight, *candidate.weight).part = "the same elements in another order";
      return true;
    }
    return false;
  }

  Change& add_change(const Weight& checkpoint, const Weight& exported) {
    used_.insert(exported.value);
    const Weight& first = graph_is_first_ ? exported : checkpoint;
    Change change = lone(graph_is_first_ ? checkpoint : exported, Change::Kind::changed);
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
  Set<Ref<Attr>> present_;
  Set<Ref<Attr>> used_;
  std::multimap<std::size_t, const Weight*> by_count_;
  Map<Ref<Attr>, std::uint64_t> unordered_hashes_;
  ModelDiff result_;
};

}  // namespace

ModelDiff diff_by_name(const Model& a, const Model& b, Tolerance tolerance) {
  Map<std::string, const Weight*> unpaired;
  for (const Weight& weight : a.weights) unpaired.set(weight.name, &weight);
  ModelDiff result;
  std::vector<const Weight*> added;
  for (const Weight& weight : b.weights) {
    const Weight* old = unpaired.get(weight.name).value_or(nullptr);
    if (!unpaired.erase(weight.name)) {
      added.push_back(&weight);
    } else if (old->value == weight.value) {
      count_same(result, weight);
    } else if (std::optional<Change> change = weight_change(old->value, weight.value, tolerance)) {
      result.changes.emplace_back(*std::move(change)).name = weight.name;
    } else {
      ++result.within_tolerance;
    }
  }

  std::multimap<const Attr*, const Weight*> removed;
  for (const auto& [name, weight] : unpaired) removed.emplace(weight->value.get(), weight);
  for (const Weight* weight : added) {
    Change& change = result.changes.emplace_back(lone(*weight, Change::Kind::added));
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
  for (const auto& [name, weight] : unpaired) result.changes.push_back(lone(*weight, Change::Kind::removed));
  return result;
}

ModelDiff diff_by_content(const Model& a, const Model& b, Tolerance tolerance) {
  const bool graph_is_first = a.program != nullptr;
  return ContentMatcher(graph_is_first ? a : b, graph_is_first, tolerance).run(graph_is_first ? b : a);
}

}  // namespace congru::graph
