// Two programs are flattened into one numbered Comparison, and an Alignment pairs the vertices that play the same part.
// Each pair gives its changes of attribute, weight or edge. The vertices without a partner form Regions, and each of
// those is one change.
#include "inspect/diff/program_diff.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <congru/graph/words.hpp>
#include <congru/structure/print.hpp>
#include <ranges>

#include "graph/operation.hpp"
#include "inspect/diff/closeness.hpp"
#include "inspect/diff/node_text.hpp"
#include "inspect/diff/quantised.hpp"
#include "inspect/diff/regions.hpp"

namespace congru::graph {
namespace {

constexpr std::size_t most_neighbours = 4;

bool hides_floats(Tolerance tolerance, const Value& a, const Value& b) {
  const auto hides = [&](double x, double y) { return tolerance.is_set() && tolerance.hides(x, y); };
  if (a.is<double>() && b.is<double>()) return hides(a.as<double>(), b.as<double>());
  return a.is<Array<float>>() && b.is<Array<float>>() &&
         std::ranges::equal(a.as<Array<float>>(), b.as<Array<float>>(), hides);
}

Valued valued(const Comparison& both, Index constant) {
  std::optional<Quantised> quantised = find_quantised(both, constant);
  return {both.tensor(constant), quantised ? std::optional(std::move(quantised->values)) : std::nullopt};
}

std::vector<Pair> close_weights(const Comparison& both, const std::vector<Index>& constants) {
  if (constants.empty() || both.is_second(constants.front()) == both.is_second(constants.back())) return {};
  std::vector<Sampled> sides[2];
  for (const Index constant : constants) {
    const Valued weight = valued(both, constant);
    if (const std::optional<Reals> values = weight.dequantised ? weight.dequantised : reals_of(weight.tensor))
      sides[both.is_second(constant) ? 1 : 0].push_back({constant, hash_value(values->shape), samples_of(*values)});
  }
  std::vector<Pair> pairs;
  for (const auto& [i, j] : closest_pairs(sides[0], sides[1])) pairs.emplace_back(sides[0][i].id, sides[1][j].id);
  return pairs;
}

/// The outputs and then the defaults that correspond, each with its position in the second program.
std::vector<Alignment::Place> ports_of(const Comparison& both, const InterfaceDiff& interface) {
  const auto [first, second] = both.roots[0];
  std::vector<Alignment::Place> ports;
  for (const auto& [i, j] : interface.outputs)
    ports.push_back({j, both.flow.outputs(first)[i], both.flow.outputs(second)[j]});
  for (const auto& [i, j] : interface.inputs)
    ports.push_back({j, both.flow.defaults(first)[i], both.flow.defaults(second)[j]});
  return ports;
}

/// Turns an alignment into changes.
class ChangeLister {
 public:
  ChangeLister(const Comparison& both, const InterfaceDiff& interface, const Leniency& leniency, ModelDiff& result,
               Set<Index>& changed)
      : both_(both),
        flow_(both.flow),
        interface_(interface),
        leniency_(leniency),
        result_(result),
        ports_(ports_of(both, interface)),
        alignment_(both, ports_, [&](const std::vector<Index>& constants) { return close_weights(both, constants); }),
        regions_(both, alignment_),
        changed_(changed) {}

  Overlooked list(const Program& first, const Program& second) && {
    opsets_ =
        std::minmax({first.opsets.get(default_domain).value_or(0), second.opsets.get(default_domain).value_or(0)});
    for (std::size_t i = 0; i < ports_.size(); ++i) {
      const bool is_output = i < interface_.outputs.size();
      const std::size_t position = ports_[i].position;
      std::optional<Change> change = moved_edge(ports_[i]);
      if (!change) continue;
      change->what = is_output ? "output" : "input";
      change->part = is_output ? "source" : "default";
      change->name = is_output ? second.outputs[position].first : second.input_names[position];
      found_.emplace_back(none, *std::move(change));
    }
    for (const auto& [x, y] : alignment_.pairs) compare(x, y);
    for (const Regions::Region& region : regions_.list()) add_region(region, second.opsets);
    for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
      if (flow_[vertex].is == Is::constant && alignment_.is_lone(vertex)) add_lone_constant(vertex);
    }
    std::ranges::stable_sort(found_, {}, &std::pair<Index, Change>::first);
    for (auto& [vertex, change] : found_) result_.changes.push_back(std::move(change));
    return std::move(overlooked_);
  }

 private:
  [[nodiscard]] std::string kind_text(Index vertex) const {
    if (flow_[vertex].is == Is::op) return to_string(*flow_[vertex].op().op);
    return flow_[vertex].is == Is::constant ? type_text(both_.tensor(vertex))
           : flow_[vertex].is == Is::graph  ? "graph"
                                            : "input";
  }

  [[nodiscard]] std::string name_of(Edge edge) const {
    if (edge.vertex == none) return "nothing";
    if (flow_[edge.vertex].is != Is::graph) {
      const std::string_view name = flow_.name_of(edge);
      return !name.empty() ? std::string(name) : edge.output == 0 ? "(unnamed)" : fmt::format("output {}", edge.output);
    }
    for (std::size_t i = 1; i < both_.roots.size(); ++i) {
      if (both_.roots[i].first == edge.vertex || both_.roots[i].second == edge.vertex)
        return interface_.bodies[i - 1].name.str();
    }
    const auto owners = both_.readers(both_.slot(edge.vertex));
    std::string name = "subgraph";
    for (const Index owner : owners) {
      each_subgraph(flow_[owner].op(), [&](const String& attribute, const Graph& graph) {
        if (&graph == flow_[edge.vertex].node) name = fmt::format("{} of {}", attribute.view(), flow_.name_of({owner}));
      });
    }
    return name;
  }

  /// `old` is the vertex's partner in the first program, if it has one.
  Change& add(Change change, Index vertex, Index old = none) {
    change.name = name_of({vertex});
    if (change.what.empty()) change.what = kind_text(vertex);
    if (old != none && name_of({old}) != change.name) change.old_name = name_of({old});
    for (const Edge edge : flow_.operands(vertex) | std::views::take(change.reads.empty() ? most_neighbours : 0)) {
      if (edge.vertex != none) change.reads.push_back(name_of(edge));
    }
    for (const Index reader : both_.readers(both_.slot(vertex)) | std::views::take(most_neighbours))
      change.read_by.push_back(name_of({reader}));
    return found_.emplace_back(vertex, std::move(change)).second;
  }

  std::optional<Change> moved_edge(const Alignment::Place& place) {
    if (alignment_.agree(place.first, place.second) || regions_.explains(place)) return std::nullopt;
    Change change{.subject = Change::Subject::edge, .before = name_of(place.first), .after = name_of(place.second)};
    if (change.before != change.after || place.first.vertex == none || place.second.vertex == none) return change;
    const bool has_kind = both_.kind(place.first.vertex) == both_.kind(place.second.vertex);
    if (!has_kind) change.before = kind_text(place.first.vertex) + ' ' + change.before;
    change.after = (has_kind ? "another" : kind_text(place.second.vertex)) + ' ' + change.after;
    return change;
  }

  void add_difference(std::string_view part, std::string before, std::string after, Index first, Index second) {
    if (before == after) return;
    add({.subject = Change::Subject::node,
         .part = std::string(part),
         .before = std::move(before),
         .after = std::move(after)},
        second, first);
  }

  void compare(Index first, Index second) {
    if (flow_[first].is == Is::constant) return compare_constants(first, second);
    const bool is_graph = flow_[first].is == Is::graph;
    if (is_graph) {
      add_difference("inputs", input_types(flow_[first].graph()), input_types(flow_[second].graph()), first, second);
    } else {
      const Op& a = flow_[first].op();
      const Op& b = flow_[second].op();
      if (a.outputs != b.outputs)
        add_difference("outputs", congru::to_string(a.outputs), congru::to_string(b.outputs), first, second);
      if (!a.attributes.same_storage(b.attributes)) compare_attributes(first, second);
    }
    for (const Alignment::Place& place : alignment_.places(first, second)) {
      if (std::optional<Change> change = moved_edge(place)) {
        change->part = fmt::format("{} {}", is_graph ? "output" : "input", place.position);
        add(*std::move(change), second, first);
      }
    }
  }

  void overlook_within_tolerance(Value before, Value after) {
    ++result_.within_tolerance;
    overlooked_.emplace_back(std::move(before), std::move(after));
  }

  /// The codes of which a constant is the scale or the zero point, or none.
  Index codes_of(Index parameter) {
    if (!codes_) {
      codes_.emplace();
      for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
        const bool may_be_codes = flow_[vertex].is == Is::constant && both_.has_twin(vertex);
        if (const std::optional<Quantised> quantised = may_be_codes ? find_quantised(both_, vertex) : std::nullopt) {
          for (const Index own : quantised->parameters) codes_->get_or_set(own, vertex);
        }
      }
    }
    return codes_->get(parameter).value_or(none);
  }

  void compare_constants(Index first, Index second) {
    const Valued before = valued(both_, first);
    const Valued after = valued(both_, second);
    if (flow_.name_of({first}) == flow_.name_of({second}) && leniency_.ignores(flow_.name_of({second})))
      return void(overlooked_.emplace_back(before.tensor, after.tensor));
    std::optional<Change> change = weight_change(before, after, leniency_.tolerance);
    // A scale matters by what it does to its codes. If those have changed too, their own entry says that.
    if (const Index codes = codes_of(second), old = codes_of(first);
        codes != none && old != none && both_.value(old) == both_.value(codes)) {
      const std::optional<Change> scaled = weight_change(valued(both_, old), valued(both_, codes), leniency_.tolerance);
      if (!change) change = weight_change(before, after, {});
      if (scaled && change) change->elements = scaled->elements, change->is_dequantised = true;
      if (!scaled) change.reset();
    }
    if (change) changed_.insert(second);
    for (const Index codes : {first, second}) {
      if (change && !change->is_dequantised) break;
      if (const std::optional<Quantised> quantised = find_quantised(both_, codes))
        parameters_ = merge(std::move(parameters_), Set<Index>(quantised->parameters));
    }
    change ? void(add(*std::move(change), second, first)) : overlook_within_tolerance(before.tensor, after.tensor);
  }

  /// Whether the later opset added that attribute, and that value keeps what the operator did.
  [[nodiscard]] bool is_new_default(const Operator& op, const String& name, const Value& value) const {
    const auto [early, late] = opsets_;
    const Schema* before = find_schema(op.dialect->name, op.name, early);
    const Schema* after = find_schema(op.dialect->name, op.name, late);
    return op.dialect->name == default_domain && before && after && !before->attributes.contains(name) &&
           after->defaults.get(name) == value && before->meaning == after->meaning;
  }

  void compare_attributes(Index first, Index second) {
    const Map<String, Value> a = plain_attributes(flow_[first].op());
    const Map<String, Value> b = plain_attributes(flow_[second].op());
    for (const auto& [name, latest] : merge(a, b)) {
      Value before = a.get(name).value_or(Value());
      Value after = b.get(name).value_or(Value());
      if (structural_equal(before, after)) continue;
      if ((before.is_none() || after.is_none()) && is_new_default(*flow_[second].op().op, name, latest)) continue;
      std::optional<Change> change = Change{.before = attribute_text(before), .after = attribute_text(after)};
      if (hides_floats(leniency_.tolerance, before, after)) change.reset();
      if (!before.is_none() && !after.is_none() && before.is<Ref<DenseAttr>>() && after.is<Ref<DenseAttr>>())
        change = weight_change({before.as<Ref<Attr>>()}, {after.as<Ref<Attr>>()}, leniency_.tolerance);
      if (!change) {
        overlook_within_tolerance(before, after);
        continue;
      }
      change->subject = Change::Subject::attribute;
      change->what = kind_text(second);
      change->part = name;
      add(*std::move(change), second, first);
    }
  }

  /// What a replacement reads, where that is not what was read before.
  void add_moved_inputs(const std::vector<Index>& removed, const std::vector<Index>& added) {
    const auto text_of = [&](const std::vector<Edge>& edges) {
      return fmt::to_string(fmt::join(edges | std::views::transform([&](Edge edge) { return name_of(edge); }), ", "));
    };
    std::vector<Edge> before = regions_.inputs_left_out(removed, added);
    std::vector<Edge> after = regions_.inputs_left_out(added, removed);
    if (const auto a = flow_.operands(removed[0]), b = flow_.operands(added[0]);
        removed.size() + added.size() == 2 && a.size() == 2 && b.size() == 2 && !flow_[removed[0]].op().left &&
        !flow_[added[0]].op().left && !alignment_.agree(a[0], b[0]) && alignment_.agree(a[0], b[1]) &&
        alignment_.agree(a[1], b[0])) {
      before.assign(a.begin(), a.end());
      after.assign(b.begin(), b.end());
    }
    if (before.empty() || after.empty()) return;
    add({.subject = Change::Subject::edge, .part = "inputs", .before = text_of(before), .after = text_of(after)},
        added.back());
  }

  void add_region(const Regions::Region& region, const Map<String, std::int64_t>& opsets) {
    const auto& [removed, added, has_constant] = region;
    const std::vector<Index>& named = added.empty() ? removed : added;
    Change change{.subject = Change::Subject::node, .what = region_text(flow_, named)};
    change.details = region_details(flow_, named, opsets);
    if (!removed.empty() && !added.empty()) add_moved_inputs(removed, added);
    for (const Index vertex : removed) change.removed.push_back(name_of({vertex}));
    for (const Index vertex : added) change.added.push_back(name_of({vertex}));
    if (has_constant || (!removed.empty() && !added.empty())) {
      change.part = removed.size() == 1 && added.size() == 1 ? "operator" : "region";
      change.before = removed.empty() ? "a constant" : region_text(flow_, removed);
      change.after = added.empty() ? "a constant" : region_text(flow_, added);
    } else {
      change.kind = added.empty() ? Change::Kind::removed : Change::Kind::added;
    }
    for (const Index vertex : named) {
      for (const Edge read : flow_.operands(vertex)) {
        if (read.vertex != none && change.reads.size() < most_neighbours &&
            !std::ranges::binary_search(named, read.vertex))
          change.reads.push_back(name_of(read));
      }
    }
    add(std::move(change), named.back(), added.empty() || removed.empty() ? none : removed.back());
  }

  void add_lone_constant(Index vertex) {
    const Ref<Attr> tensor = both_.tensor(vertex);
    const bool is_added = both_.is_second(vertex);
    if (leniency_.ignores(flow_.name_of({vertex})))
      return void(overlooked_.emplace_back(is_added ? nullptr : tensor, is_added ? tensor : nullptr));
    // These are part of another change.
    if ((both_.is_small_constant(vertex) || parameters_.contains(vertex)) && regions_.has_only_new_readers(vertex))
      return;
    add({.subject = Change::Subject::weight,
         .kind = is_added ? Change::Kind::added : Change::Kind::removed,
         .bytes = byte_size(tensor)},
        vertex);
  }

  const Comparison& both_;
  const Dataflow& flow_;
  const InterfaceDiff& interface_;
  const Leniency& leniency_;
  std::pair<std::int64_t, std::int64_t> opsets_;  // Of the standard domain, the earlier first.
  ModelDiff& result_;
  std::vector<Alignment::Place> ports_;
  Alignment alignment_;
  Regions regions_;
  Set<Index> parameters_;  // The scales and zero points of weights that were compared by their values.
  std::optional<Map<Index, Index>> codes_;
  Set<Index>& changed_;
  Overlooked overlooked_;
  std::vector<std::pair<Index, Change>> found_;
};

/// A weight that has changed is not counted, even into a value that another had.
void count_same_weights(const Comparison& both, const Set<Index>& changed, ModelDiff& result) {
  Set<Index> seen;
  for (Index vertex = 0; vertex < both.flow.size(); ++vertex) {
    if (both.flow[vertex].is != Is::constant || !both.is_second(vertex) || !both.has_twin(vertex) ||
        changed.contains(vertex) || !seen.insert(both.value(vertex)))
      continue;
    ++result.same_weights;
    result.same_bytes += byte_size(both.tensor(vertex));
  }
}

Change change_as_a_whole(const Program& a, const Program& b) {
  const std::vector<std::string> moved = moved_operations(a, b);
  return {.subject = Change::Subject::node,
          .name = "as a whole",
          .what = "graph",
          .part = moved.empty() ? "where operations run, which values are unused, or which random, trained or unknown "
                                  "ones are one and the same"
                                : "which branch or body runs " + some_of(moved)};
}

}  // namespace

ModelDiff diff_programs(const Ref<Program>& a, const Ref<Program>& b, SharedTensors& shared, const Leniency& leniency) {
  const InterfaceDiff interface = diff_interfaces(*a, *b);
  const Comparison both(*a, *b, interface, shared);
  ModelDiff result{interface.changes};

  const bool looks_same = result.changes.empty() && std::ranges::all_of(both.roots, [&](const Pair& roots) {
                            return both.value(roots.first) == both.value(roots.second);
                          });
  Set<Index> changed;
  // Lining graphs up is a heuristic, and has no say in whether they differ.
  if (both.is_conclusive ? looks_same : same_hash(a, b, shared, {})) {
    result.changes.clear();
  } else {
    const Overlooked overlooked = ChangeLister(both, interface, leniency, result, changed).list(*a, *b);
    if (result.changes.empty() && (overlooked.empty() || !same_hash(a, b, shared, overlooked)))
      result.changes.push_back(change_as_a_whole(*a, *b));
  }
  count_same_weights(both, changed, result);
  return result;
}

}  // namespace congru::graph
