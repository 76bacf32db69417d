#include "formats/onnx/writer/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/rewrite.hpp>

namespace congru::formats::onnx {
namespace {

/// Calls `f` with each vertex that must be in scope where this one stands, or inside it if it is a graph.
template <class F>
void each_needed(const Dataflow& flow, Index vertex, const F& f) {
  const std::size_t ports = flow[vertex].is == Is::graph ? 2 * flow.inputs(vertex).size() : 0;
  for (const Edge edge : flow.edges(vertex).subspan(ports)) {
    if (edge.vertex != none) f(edge.vertex);
  }
}

[[noreturn]] void fail_outside(std::string_view name) {
  throw Error(fmt::format("the input {} is read outside the graph that has it", quote(name)));
}

/// Gives a graph new inputs if an earlier one has any of its own. What depends on them is then not shared either.
Ref<graph::Graph> with_own_inputs(const Ref<graph::Graph>& root) {
  Set<Ref<graph::Input>> seen;
  return rewrite(root, [&](const graph::Graph& old) -> Ref<graph::Graph> {
    if (std::ranges::all_of(old.inputs, [&](const Ref<graph::Input>& input) { return seen.insert(input); }))
      return nullptr;
    return modified(old, [&](graph::Graph& copy) {
      Array<Substitution> renaming;
      for (std::size_t i = 0; i < old.inputs.size(); ++i) {
        copy.inputs.set(i, make<graph::Input>(old.inputs[i]->type, old.inputs[i]->origin));
        renaming.push_back({old.inputs[i], copy.inputs[i]});
      }
      std::tie(copy.outputs, copy.unused, copy.effects, copy.spare) =
          substitute(std::tuple(old.outputs, old.unused, old.effects, old.spare), renaming);
    });
  });
}

}  // namespace

Placement::Placement(Ref<graph::Graph> graph) : root(flow.add(*graph)), held_(std::move(graph)) {
  if (!bind_inputs()) {
    held_ = with_own_inputs(held_);
    flow = {};
    root = flow.add(*held_);
    bind_inputs();
  }
  place();
  sort();
  for (std::vector<Index> pending{root}; !pending.empty();) {
    Site& site = graphs_.at(graphs.emplace_back(pending.back()));
    site.place = graphs.size() - 1;
    pending.pop_back();
    pending.insert(pending.end(), site.inner.begin(), site.inner.end());
  }
}

/// Returns false if two graphs share an input, as a copy of one does.
bool Placement::bind_inputs() {
  graph_of_.assign(flow.size(), none);
  for (Index vertex = 0; vertex < flow.size(); ++vertex) {
    if (flow[vertex].is != Is::graph) continue;
    for (const Edge input : flow.inputs(vertex)) {
      if (std::exchange(graph_of_[input.vertex], vertex) != none) return false;
    }
  }
  return true;
}

/// For each vertex, the subgraphs whose inputs it depends on.
std::vector<Set<Index>> Placement::graphs_needed() const {
  std::vector<Set<Index>> needed(flow.size());
  for (Index vertex = 0; vertex < flow.size(); ++vertex) {
    if (flow[vertex].is == Is::input && graph_of_[vertex] == none) fail_outside(flow.name_of({vertex}));
    if (flow[vertex].is == Is::input && graph_of_[vertex] != root) needed[vertex].insert(graph_of_[vertex]);
    each_needed(flow, vertex, [&](Index read) {
      if (!needed[read].empty()) needed[vertex] = merge(std::move(needed[vertex]), needed[read]);
    });
    if (flow[vertex].is == Is::graph) needed[vertex].erase(vertex);
  }
  if (!needed[root].empty()) fail_outside(flow.name_of(flow.inputs(*needed[root].begin())[0]));
  return needed;
}

bool Placement::encloses(Index outer, Index inner) const {
  while (inner != outer && inner != none) inner = graph_of_[inner];
  return inner == outer;
}

std::span<const Index> Placement::within(Index graph) const {
  const Site& site = graphs_.at(graph);
  const std::span<const Index> rest = std::span(graphs).subspan(site.place);
  return {rest.begin(),
          std::find_if(rest.begin() + 1, rest.end(), [&](Index next) { return graphs_.at(next).depth <= site.depth; })};
}

/// The innermost graph that is or encloses both.
Index Placement::around(Index a, Index b) const {
  if (a == none) return b;
  while (a != b) {
    Index& deeper = graphs_.at(a).depth > graphs_.at(b).depth ? a : b;
    deeper = graph_of_[deeper];
  }
  return a;
}

Index Placement::home(Index vertex, Index listed_by, const Set<Index>& needed) const {
  const graph::Origin* origin = origin_of(*flow[vertex].node);
  // With no origin, a random draw that no subgraph lists is made only once.
  const bool is_drawn_once = !origin && flow[vertex].is == Is::op && flow[vertex].op().identity;
  Index held_by = none;
  for (Index scope = graph_of_[vertex];; scope = graph_of_[scope]) {
    const graph::Origin* place = flow[scope].graph().origin.get();
    if (scope == listed_by) return scope;
    if (held_by == none && origin && place && origin->graph != 0 && origin->graph == place->graph) held_by = scope;
    if (scope == root || needed.contains(scope))
      return held_by != none ? held_by : is_drawn_once ? scope : graph_of_[vertex];
  }
}

void Placement::place() {
  const std::vector<Set<Index>> needed = graphs_needed();
  Map<Index, Index> listed_by;
  for (Index vertex = flow.size(); vertex-- > 0;) {
    const Is is = flow[vertex].is;
    Index& scope = graph_of_[vertex];
    if (is == Is::graph) {
      Site& site = graphs_[vertex];
      if (vertex != root) {
        site.depth = graphs_.at(scope).depth + 1;
        site.is_repeated |= graphs_.at(scope).is_repeated;
        graphs_.at(scope).inner.push_back(vertex);
      }
      if (site.depth > nesting_limit) throw Error(fmt::format("subgraphs nest more than {} deep", nesting_limit));
      for (const Ref<graph::Term>& term : flow[vertex].graph().effects) listed_by.get_or_set(flow.find(*term), vertex);
    } else if ((is == Is::op || is == Is::constant) && scope != none && scope != root) {
      scope = home(vertex, listed_by.get(vertex).value_or(none), needed[vertex]);
    }
    each_needed(flow, vertex, [&](Index read) {
      if (flow[read].is == Is::graph && graph_of_[read] != none) graphs_[read].is_repeated = true;
      if (flow[read].is != Is::input) graph_of_[read] = around(graph_of_[read], is == Is::graph ? vertex : scope);
    });
  }
}

/// A vertex ranks with its position, or with its first reader if that is earlier. Ties keep the order of the vertices.
void Placement::sort() {
  std::vector<Index> ranks(flow.size(), none);
  for (Index vertex = flow.size(); vertex-- > 0;) {
    const bool is_graph = flow[vertex].is == Is::graph;
    const graph::Origin* origin = is_graph ? nullptr : origin_of(*flow[vertex].node);
    if (origin && origin->position != 0) ranks[vertex] = std::min(ranks[vertex], origin->position);
    each_needed(flow, vertex, [&](Index read) {
      Index rank = is_graph ? none : ranks[vertex];
      for (Index scope = is_graph ? vertex : graph_of_[vertex]; scope != graph_of_[read]; scope = graph_of_[scope])
        rank = ranks[scope];
      ranks[read] = std::min(ranks[read], rank);
    });
  }
  for (Index vertex = 0; vertex < flow.size(); ++vertex) {
    if ((flow[vertex].is == Is::op || flow[vertex].is == Is::constant) && graph_of_[vertex] != none)
      graphs_.at(graph_of_[vertex]).members.push_back(vertex);
  }
  for (auto& [graph, site] : graphs_)
    std::ranges::stable_sort(site.members, {}, [&](Index vertex) { return ranks[vertex]; });
}

}  // namespace congru::formats::onnx
