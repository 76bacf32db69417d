// Whether an export is faithful to a checkpoint. The verdict has two halves: the graph reads each weight, under its own
// name if the graph has that; and each large tensor of floats that the graph reads is one of the weights. A weight may
// be transposed, widened, or gain or lose axes of length one, and several may have become one tensor.
//
// What fails is then paired with its likeliest partner, which only makes the report say more.
#include <algorithm>
#include <congru/containers/set.hpp>
#include <map>

#include "formats/twins.hpp"
#include "inspect/diff/closeness.hpp"
#include "inspect/diff/namesakes.hpp"
#include "inspect/diff/weights_diff.hpp"

namespace congru::graph {
namespace {

constexpr std::size_t smallest_checked = 1024;

/// A tensor of numbers, as it lies or transposed. It is sampled once, however many others it is held against.
struct View {
  View(const Weight& weight, Order order)
      : weight(&weight),
        tensor(weight.value.as<DenseAttr>()),
        order(order),
        shape(squeezed(tensor->type.shape)),
        samples(samples_of(*tensor, order)) {
    if (order == Order::transposed) shape = {shape[1], shape[0]};
  }

  [[nodiscard]] std::uint64_t exact_key() const { return hash_value(std::pair(kind(), hash_value(samples))); }
  [[nodiscard]] std::uint64_t kind() const { return hash_value(std::pair(shape, kind_of(tensor->type.dtype))); }
  [[nodiscard]] bool fits(const View& other) const {
    return shape == other.shape && kind_of(tensor->type.dtype) == kind_of(other.tensor->type.dtype);
  }

  const Weight* weight;
  const DenseAttr* tensor;
  Order order;
  Array<std::int64_t> shape;  // Squeezed.
  Samples samples;
};

/// Only the graph's side is ever transposed.
std::vector<View> views_of(const Weight& weight, bool is_exported) {
  const auto* tensor = weight.value.as<DenseAttr>();
  if (!tensor) return {};
  std::vector<View> views{{weight, Order::same}};
  if (is_exported && views[0].shape.size() == 2) views.emplace_back(weight, Order::transposed);
  return views;
}

/// Their ids are the addresses of their weights.
std::vector<Sampled> for_search(const std::vector<View>& views) {
  std::vector<Sampled> all;
  all.reserve(views.size());
  for (const View& view : views) all.push_back({std::bit_cast<std::size_t>(view.weight), view.kind(), view.samples});
  return all;
}

/// The tensors of one model, ready to be searched. Those of a size are sampled when that is first asked for.
class Side {
 public:
  Side(const Model& model, bool is_exported) : is_exported(is_exported) {
    for (const Weight& weight : model.weights) {
      const auto* tensor = weight.value.as<DenseAttr>();
      if (weight.is_read && values.insert(weight.value) && tensor) sizes_[tensor->size()].weights.push_back(&weight);
    }
  }

  const std::vector<View>& of_size(const View& wanted) { return sampled(wanted).views; }

  auto sampled_alike(const View& wanted) {
    const auto [begin, end] = sampled(wanted).by_key.equal_range(wanted.exact_key());
    return std::ranges::subrange(begin, end) | std::views::values;
  }

  /// The places among `of_size` of those that may be close.
  std::vector<std::size_t> nearby(const View& wanted) {
    Size& size = sampled(wanted);
    if (!size.index) size.index.emplace(for_search(size.views));
    return size.index->candidates(wanted.kind(), wanted.samples);
  }

  const bool is_exported;
  Set<Ref<Attr>> values;

 private:
  struct Size {
    std::vector<const Weight*> weights;
    std::vector<View> views;
    std::multimap<std::uint64_t, const View*> by_key;
    std::optional<SampleIndex> index;
  };

  Size& sampled(const View& wanted) {
    Size& size = sizes_[wanted.tensor->size()];
    if (!size.views.empty()) return size;
    for (const Weight* weight : size.weights)
      std::ranges::move(views_of(*weight, is_exported), std::back_inserter(size.views));
    for (const View& view : size.views) size.by_key.emplace(view.exact_key(), &view);
    return size;
  }

  std::map<std::size_t, Size> sizes_;
};

class ContentMatcher {
 public:
  ContentMatcher(const Model& checkpoint, const Model& graph, bool graph_is_first, const Leniency& leniency)
      : checkpoint_(checkpoint),
        graph_(graph),
        graph_is_first_(graph_is_first),
        leniency_(leniency),
        saved_(checkpoint, false),
        exported_(graph, true) {}

  ModelDiff run() && {
    result_.is_by_content = true;
    const auto namesakes = find_namesakes(checkpoint_, graph_);
    std::vector<const Weight*> missing;
    for (std::size_t i = 0; i < namesakes.size(); ++i) {
      const Weight& weight = checkpoint_.weights[i];
      if (leniency_.ignores(weight.name) ||
          std::ranges::any_of(namesakes[i], [&](const Weight* other) { return leniency_.ignores(other->name); })) {
        for (const Weight* other : namesakes[i]) explained_.insert(other->value);
      } else if (!namesakes[i].empty()) {
        check_namesakes(weight, namesakes[i]);
      } else if (const std::optional<Match> match = find(weight, exported_)) {
        accept(weight, *match);
        ++result_.renamed_weights;
      } else {
        missing.push_back(&weight);
      }
    }
    std::vector<const Weight*> foreign;
    for (const Weight& weight : graph_.weights) {
      if (explained_.contains(weight.value) || leniency_.ignores(weight.name)) continue;
      if (weight.bytes >= smallest_checked && weight.is_read && find(weight, saved_)) explained_.insert(weight.value);
      foreign.push_back(&weight);
    }
    report_missing(missing);
    report_foreign(foreign);
    return std::move(result_);
  }

 private:
  struct Match {
    Ref<Attr> exported;
    Order order = Order::same;
    bool is_exact = true;
  };

  [[nodiscard]] ElementChanges compare(const View& saved, const View& exported, Tolerance tolerance) const {
    return compare_elements(*saved.tensor, *exported.tensor, exported.order, tolerance);
  }

  [[nodiscard]] std::optional<Match> match(const View& saved, const View& exported, Tolerance tolerance) const {
    const auto hides = [&](double a, double b) { return tolerance.hides(a, b); };
    if (!saved.fits(exported) || !std::ranges::equal(saved.samples, exported.samples, hides)) return std::nullopt;
    const std::optional<bool> is_twin = exported.order == Order::transposed && !tolerance.is_set()
                                            ? is_transpose(*saved.tensor, *exported.tensor)
                                            : std::nullopt;
    if (is_twin ? !*is_twin : !keeps_values(*saved.tensor, *exported.tensor, compare(saved, exported, tolerance)))
      return std::nullopt;
    return Match{exported.weight->value, exported.order, !tolerance.is_set()};
  }

  /// A tensor of the other model that is the same, or else within the tolerance.
  std::optional<Match> find(const Weight& weight, Side& side) const {
    if (side.values.contains(weight.value)) return Match{weight.value};
    const std::vector<View> views = views_of(weight, !side.is_exported);
    const auto attempt = [&](const View& own, const View& other, Tolerance tolerance) {
      return side.is_exported ? match(own, other, tolerance) : match(other, own, tolerance);
    };
    for (const View& own : views) {
      for (const View* other : side.sampled_alike(own)) {
        if (auto found = attempt(own, *other, {})) return found;
      }
    }
    if (!leniency_.tolerance.is_set()) return std::nullopt;
    for (const View& own : views) {
      for (const std::size_t place : side.nearby(own)) {
        if (auto found = attempt(own, side.of_size(own)[place], leniency_.tolerance)) return found;
      }
    }
    // The verdict must not rest on a guess.
    for (const View& own : views) {
      for (const View& other : side.of_size(own)) {
        if (auto found = attempt(own, other, leniency_.tolerance)) return found;
      }
    }
    return std::nullopt;
  }

  void accept(const Weight& weight, const Match& match) {
    explained_.insert(match.exported);
    if (!match.is_exact) return void(++result_.within_tolerance);
    count_same(result_, weight);
    if (match.order == Order::transposed) ++result_.transposed_weights;
  }

  /// Sibling subgraphs may each have a weight of that name.
  void check_namesakes(const Weight& weight, const std::vector<const Weight*>& namesakes) {
    std::optional<Match> last;
    for (const Weight* other : namesakes) {
      if (!other->is_read) continue;
      last = check_namesake(weight, *other);
      if (!last) return;
      explained_.insert(other->value);
    }
    last ? accept(weight, *last) : add_missing(weight, "the graph does not read it");
  }

  std::optional<Match> check_namesake(const Weight& weight, const Weight& other) {
    if (weight.value == other.value) return Match{other.value};
    const std::vector<View> own = views_of(weight, false);
    const std::vector<View> candidates = own.empty() ? own : views_of(other, true);
    for (const Tolerance tolerance : {Tolerance(), leniency_.tolerance}) {
      for (const View& candidate : candidates) {
        if (auto found = match(own[0], candidate, tolerance)) return found;
      }
    }
    const View* partner = nullptr;
    const auto distance = [&](const View& view) { return sampled_distance(own[0].samples, view.samples); };
    for (const View& candidate : candidates) {
      if (own[0].fits(candidate) && (!partner || distance(candidate) < distance(*partner))) partner = &candidate;
    }
    partner ? add_difference(own[0], *partner) : void(add_change(weight, other));
    return std::nullopt;
  }

  /// The graph's tensors that have no partner yet, and the size of one of those weights.
  std::vector<View> free_views(const std::vector<View>& missing) {
    std::vector<View> views;
    Set<std::size_t> sizes;
    for (const View& own : missing) {
      if (!sizes.insert(own.tensor->size())) continue;
      std::ranges::copy_if(exported_.of_size(own), std::back_inserter(views),
                           [&](const View& other) { return !explained_.contains(other.weight->value); });
    }
    return views;
  }

  /// These two report how some of the weights differ from a partner, and take those out of the list.
  void pair_within(std::vector<View>& missing, double limit) {
    const std::vector<View> free = free_views(missing);
    auto pairs = closest_pairs(for_search(missing), for_search(free), limit);
    std::ranges::sort(pairs);
    for (const auto& [i, j] : pairs) {
      add_difference(missing[i], free[j]);
      missing[i].weight = nullptr;
    }
    std::erase_if(missing, [](const View& own) { return !own.weight; });
  }

  void pair_reordered(std::vector<View>& missing) {
    const auto key_of = [](const View& view) {
      return std::tuple(view.tensor->type.dtype, view.tensor->size(), unordered_hash(*view.tensor));
    };
    Map<std::tuple<DType, std::size_t, std::uint64_t>, const Weight*> free;
    for (const View& other : free_views(missing)) {
      if (other.order == Order::same) free.get_or_set(key_of(other), other.weight);
    }
    std::erase_if(missing, [&](const View& own) {
      const Weight* other = free.empty() ? nullptr : free.get(key_of(own)).value_or(nullptr);
      if (!other || explained_.contains(other->value)) return false;
      add_change(*own.weight, *other).part = "the same elements in another order or shape";
      return true;
    });
  }

  void report_missing(const std::vector<const Weight*>& missing) {
    std::vector<View> views;
    for (const Weight* weight : missing) {
      weight->value.as<DenseAttr>() ? void(views.emplace_back(*weight, Order::same))
                                    : add_missing(*weight, "not in the graph");
    }
    // The surer kinds of match go first, so that a guess takes no other weight's partner.
    pair_within(views, farthest_version / 5);
    pair_reordered(views);
    pair_within(views, farthest_version);
    for (const View& own : views) add_missing(*own.weight, "not in the graph");
  }

  void report_foreign(const std::vector<const Weight*>& foreign) {
    for (const Weight* weight : foreign) {
      if (explained_.contains(weight->value)) continue;
      const std::optional<TensorType> type = tensor_type(weight->value);
      if (weight->bytes < smallest_checked) {
        ++result_.small_in_graph;
      } else if (!weight->is_read || !type || !is_float(type->dtype)) {
        result_.only_in_graph.push_back(weight->name);
      } else {
        add_lone(*weight, graph_is_first_, "not from the checkpoint");
      }
    }
  }

  void add_lone(const Weight& weight, bool is_in_first, std::string_view cause) {
    result_.changes.push_back(lone_weight(weight, is_in_first ? Change::Kind::removed : Change::Kind::added));
    result_.changes.back().part = cause;
  }

  void add_missing(const Weight& weight, std::string_view cause) { add_lone(weight, !graph_is_first_, cause); }

  void add_difference(const View& saved, const View& exported) {
    Change& change = add_change(*saved.weight, *exported.weight);
    change.elements = compare(saved, exported, leniency_.tolerance);
    const std::pair types(element_type_text(saved.weight->value), element_type_text(exported.weight->value));
    if (types.first != types.second) change.cast = graph_is_first_ ? std::pair(types.second, types.first) : types;
  }

  Change& add_change(const Weight& saved, const Weight& exported) {
    explained_.insert(exported.value);
    const Weight& first = graph_is_first_ ? exported : saved;
    Change change = lone_weight(graph_is_first_ ? saved : exported, Change::Kind::changed);
    if (first.name != change.name) change.old_name = first.name;
    if (type_text(first.value) != change.what) {
      change.before = type_text(first.value);
      change.after = change.what;
    }
    return result_.changes.emplace_back(std::move(change));
  }

  const Model& checkpoint_;
  const Model& graph_;
  bool graph_is_first_;
  const Leniency& leniency_;
  Side saved_;
  Side exported_;
  Set<Ref<Attr>> explained_;  // The graph's tensors that are from the checkpoint, or in the report already.
  ModelDiff result_;
};

}  // namespace

ModelDiff diff_by_content(const Model& a, const Model& b, const Leniency& leniency) {
  const bool graph_is_first = a.program != nullptr;
  return ContentMatcher(graph_is_first ? b : a, graph_is_first ? a : b, graph_is_first, leniency).run();
}

}  // namespace congru::graph
