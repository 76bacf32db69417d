#include "inspect/diff/namesakes.hpp"

#include <congru/containers/set.hpp>
#include <map>
#include <ranges>

#include "formats/provenance.hpp"

namespace congru::graph {
namespace {

/// Each name of `shorter` that exactly one of `longer` ends with, and that one. Both lack the names that they share.
Map<std::string_view, std::string_view> sole_extensions(const Set<std::string_view>& shorter,
                                                        const Set<std::string_view>& longer) {
  constexpr std::size_t longest_prefix = 256;  // Keeps a name of many dots from taking quadratic time.
  Map<std::string_view, std::string_view> found;
  Set<std::string_view> ambiguous;
  for (const std::string_view name : longer) {
    for (std::size_t dot = name.find('.'); dot < longest_prefix; dot = name.find('.', dot + 1)) {
      const std::string_view end = name.substr(dot + 1);
      // A bare `weight` says too little.
      if (end.find('.') == std::string_view::npos || !shorter.contains(end)) continue;
      if (found.get_or_set(end, name) != name) ambiguous.insert(end);
      break;
    }
  }
  for (const std::string_view name : ambiguous) found.erase(name);
  return found;
}

}  // namespace

std::vector<std::vector<const Weight*>> find_namesakes(const Model& checkpoint, const Model& graph) {
  std::multimap<std::string_view, const Weight*> by_name;
  for (const Weight& weight : graph.weights) by_name.emplace(weight.name, &weight);
  for (const auto& [name, place] : provenance_of(graph).aliases) by_name.emplace(name, &graph.weights[place]);

  Set<std::string_view> graph_only(by_name | std::views::keys);
  Set<std::string_view> checkpoint_only;
  for (const Weight& weight : checkpoint.weights) {
    if (!graph_only.erase(weight.name)) checkpoint_only.insert(weight.name);
  }
  Map<std::string_view, std::string_view> renamed = sole_extensions(checkpoint_only, graph_only);
  for (const auto& [in_graph, in_checkpoint] : sole_extensions(graph_only, checkpoint_only))
    renamed.set(in_checkpoint, in_graph);

  std::vector<std::vector<const Weight*>> namesakes;
  for (const Weight& weight : checkpoint.weights) {
    std::vector<const Weight*>& own = namesakes.emplace_back();
    for (auto [entry, end] = by_name.equal_range(renamed.get(weight.name).value_or(weight.name)); entry != end; ++entry)
      own.push_back(entry->second);
  }
  return namesakes;
}

}  // namespace congru::graph
