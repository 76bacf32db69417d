#include "graph/repeated_work.hpp"

#include <congru/graph/graph.hpp>
#include <congru/passes/environment.hpp>
#include <congru/structure/walk.hpp>

namespace congru::graph {
namespace {

using Graphs = Array<Ref<Graph>>;

/// The outermost graph, and then the bodies around a place. A branch has no inputs, and runs at most once.
const Environment<Graphs>& bodies() {
  static const Environment<Graphs> environment({}, [](const Graph& graph, std::string_view /*field*/, Graphs outer) {
    if (outer.empty() || !graph.inputs.empty()) outer.push_back(ref_to(graph));
    return outer;
  });
  return environment;
}

/// Zero if the file did not have it.
std::uint32_t home_of(const Node& node) { return origin_of(node) ? origin_of(node)->graph : 0; }

bool runs_outside(const Node& op, const Graph& body, const Match& at) {
  if (home_of(op) != 0 && home_of(body) != 0) return home_of(op) < home_of(body);
  // What runs outside has a reader there too, if only the graph's `effects`.
  if (at.uses(op) < 2) return false;
  const auto is_its_input = [&](const Ref<>& variable) { return std::ranges::count(body.inputs, variable) != 0; };
  return std::ranges::none_of(free_variables(ref_to(op)), is_its_input);
}

}  // namespace

bool repeats_work(const Match& match, Pattern::Matched matched, const Node& replacement) {
  std::vector<const Node*> ops;
  std::ranges::copy_if(matched, std::back_inserter(ops), [](const Node* node) { return as<Op>(*node); });
  const Node& root = as<Result>(match.root()) ? *as<Result>(match.root())->op : match.root();
  // One operation may come to do the work of several roots, so they must run equally often.
  const auto is_elsewhere = [&](const Node* op) { return home_of(*op) != home_of(root); };
  if (match.roots().size() > 1) return std::ranges::any_of(ops, is_elsewhere);
  const auto is_beside_root = [&](const Node* op) {
    return op == &root || (home_of(*op) != 0 && home_of(*op) == home_of(root));
  };
  const auto reads_replacement = [&](const Node* op) {
    return std::ranges::count(as<Op>(*op)->operands(), ref_to(replacement)) != 0;
  };
  if (as<Constant>(replacement) || std::ranges::all_of(ops, is_beside_root) ||
      std::ranges::any_of(ops, reads_replacement))
    return false;
  const Graphs& around = match.environment(bodies());
  if (around.size() < 2 || runs_outside(root, *around.back(), match)) return false;
  return std::ranges::any_of(ops, [&](const Node* op) { return runs_outside(*op, *around.back(), match); });
}

}  // namespace congru::graph
