#include "graph/diff/program_diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/graph/words.hpp>
#include <congru/structure/print.hpp>
#include <ranges>

#include "graph/diff/closeness.hpp"
#include "graph/diff/quantised.hpp"
#include "graph/diff/regions.hpp"

namespace congru::graph {
namespace {

constexpr std::size_t most_neighbours = 4;
constexpr std::size_t text_limit = 80;

std::string attribute_text(const Value& value) {
  if (const auto tensor = value.get<Ref<DenseAttr>>(); tensor && *tensor) return type_text(*tensor);
  const auto real = value.get<float>();
  return real ? congru::to_string(*real, text_limit) : congru::to_string(value, text_limit);
}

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
  ChangeLister(const Comparison& both, const InterfaceDiff& interface, const Leniency& leniency, ModelDiff& result)
      : both_(both),
        flow_(both.flow),
        interface_(interface),
        leniency_(leniency),
        result_(result),
        ports_(ports_of(both, interface)),
        alignment_(both, ports_, [&](const std::vector<Index>& constants) { return close_weights(both, constants); }),
        regions_(both, alignment_) {}

  Overlooked list(const Program& second) && {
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
    for (const Regions::Region& region : regions_.list()) add_region(region);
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
    return flow_[vertex].is == Is::constant ? type_text(both_.tensor(vertex)) : "graph";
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
    return fmt::format("subgraph of {}", owners.empty() ? "" : flow_.name_of({owners[0]}));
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
    if (change.before == change.after) change.after = "another " + change.after;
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

  void compare_constants(Index first, Index second) {
    const Valued before = valued(both_, first);
    const Valued after = valued(both_, second);
    if (flow_.name_of({first}) == flow_.name_of({second}) && leniency_.ignores(flow_.name_of({second})))
      return void(overlooked_.emplace_back(before.tensor, after.tensor));
    std::optional<Change> change = weight_change(before, after, leniency_.tolerance);
    for (const Index codes : {first, second}) {
      if (change && !change->is_dequantised) break;
      if (const std::optional<Quantised> quantised = find_quantised(both_, codes))
        parameters_ = merge(std::move(parameters_), Set<Index>(quantised->parameters));
    }
    change ? void(add(*std::move(change), second, first)) : overlook_within_tolerance(before.tensor, after.tensor);
  }

  void compare_attributes(Index first, Index second) {
    const Map<String, Value> a = plain_attributes(flow_[first].op());
    const Map<String, Value> b = plain_attributes(flow_[second].op());
    for (const auto& [name, latest] : merge(a, b)) {
      Value before = a.get(name).value_or(Value());
      Value after = b.get(name).value_or(Value());
      if (structural_equal(before, after)) continue;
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

  /// Such as `Relu`, `Mul, Add` or `9 nodes`.
  [[nodiscard]] std::string region_text(const std::vector<Index>& vertices) const {
    constexpr std::size_t most_listed = 5;
    if (vertices.size() > most_listed) return counted(vertices.size(), "node");
    return fmt::to_string(
        fmt::join(vertices | std::views::transform([&](Index vertex) { return kind_text(vertex); }), ", "));
  }

  void add_region(const Regions::Region& region) {
    const auto& [removed, added, has_constant] = region;
    const std::vector<Index>& named = added.empty() ? removed : added;
    Change change{.subject = Change::Subject::node, .what = region_text(named)};
    for (const Index vertex : removed) change.removed.push_back(name_of({vertex}));
    for (const Index vertex : added) change.added.push_back(name_of({vertex}));
    if (has_constant || (!removed.empty() && !added.empty())) {
      change.part = removed.size() == 1 && added.size() == 1 ? "operator" : "region";
      change.before = removed.empty() ? "a constant" : region_text(removed);
      change.after = added.empty() ? "a constant" : region_text(added);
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
  ModelDiff& result_;
  std::vector<Alignment::Place> ports_;
  Alignment alignment_;
  Regions regions_;
  Set<Index> parameters_;  // The scales and zero points of weights that were compared by their values.
  Overlooked overlooked_;
  std::vector<std::pair<Index, Change>> found_;
};

void count_same_weights(const Comparison& both, ModelDiff& result) {
  Set<Index> seen;
  for (Index vertex = 0; vertex < both.flow.size(); ++vertex) {
    if (both.flow[vertex].is != Is::constant || !both.has_twin(vertex) || !seen.insert(both.value(vertex))) continue;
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
  count_same_weights(both, result);
  const bool looks_same = result.changes.empty() && std::ranges::all_of(both.roots, [&](const Pair& roots) {
                            return both.value(roots.first) == both.value(roots.second);
                          });
  // Lining graphs up is a heuristic, and has no say in whether they differ.
  if (both.is_conclusive ? looks_same : same_hash(a, b, shared, {})) return result.changes.clear(), result;
  Overlooked overlooked = ChangeLister(both, interface, leniency, result).list(*b);
  if (result.changes.empty() && (overlooked.empty() || !same_hash(a, b, shared, overlooked)))
    result.changes.push_back(change_as_a_whole(*a, *b));
  return result;
}

}  // namespace congru::graph
