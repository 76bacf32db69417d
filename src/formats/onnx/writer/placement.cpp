#include "formats/onnx/writer/placement.hpp"

#include <algorithm>

namespace congru::formats::onnx {

Placement::Placement(const graph::Graph& root) : Homes(find_homes(root)) {
  list_graphs();
  sort();
}

void Placement::list_graphs() {
  graphs_[root] = {};
  for (Index vertex = root; vertex-- > 0;) {
    if (flow[vertex].is != Is::graph) continue;
    Site& outer = graphs_.at(graph_of(vertex));
    outer.inner.push_back(vertex);
    graphs_[vertex].depth = outer.depth + 1;
  }
  for (std::vector<Index> pending{root}; !pending.empty();) {
    Site& site = graphs_.at(graphs.emplace_back(pending.back()));
    site.place = graphs.size() - 1;
    pending.pop_back();
    pending.insert(pending.end(), site.inner.begin(), site.inner.end());
  }
}

bool Placement::encloses(Index outer, Index inner) const {
  while (inner != outer && inner != none) inner = graph_of(inner);
  return inner == outer;
}

std::span<const Index> Placement::within(Index graph) const {
  const Site& site = graphs_.at(graph);
  const std::span<const Index> rest = std::span(graphs).subspan(site.place);
  return {rest.begin(),
          std::find_if(rest.begin() + 1, rest.end(), [&](Index next) { return graphs_.at(next).depth <= site.depth; })};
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
      for (Index scope = is_graph ? vertex : graph_of(vertex); scope != graph_of(read); scope = graph_of(scope))
        rank = ranks[scope];
      ranks[read] = std::min(ranks[read], rank);
    });
  }
  for (Index vertex = 0; vertex < flow.size(); ++vertex) {
    if ((flow[vertex].is == Is::op || flow[vertex].is == Is::constant) && graph_of(vertex) != none)
      graphs_.at(graph_of(vertex)).members.push_back(vertex);
  }
  for (auto& [graph, site] : graphs_)
    std::ranges::stable_sort(site.members, {}, [&](Index vertex) { return ranks[vertex]; });
}

}  // namespace congru::formats::onnx
