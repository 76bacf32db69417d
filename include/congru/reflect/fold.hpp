#pragma once

#include <algorithm>
#include <congru/containers/map.hpp>
#include <congru/core/fields.hpp>

namespace congru::detail {

/// Computes a result for a node from the results for its children, without recursion, and once for each
/// distinct node.
///
/// `shortcut(node)` is asked at each place. It may return a result, and then the children are not visited. Otherwise
/// `combine(node, results)` receives theirs in the order of `each_child`, and may move from them.
/// `memo` keeps the results for shared nodes, and may serve several calls.
template <class Result, class Shortcut, class Combine>
Result fold(Child root, Map<const Node*, Result>& memo, const Shortcut& shortcut, const Combine& combine) {
  static constexpr std::size_t unvisited = ~std::size_t{0};
  struct Task {
    const Node* node;
    bool remember;
    std::size_t first_result = unvisited;
  };
  std::vector<Task> tasks{{root.node, root.may_recur()}};
  std::vector<Result> results;
  while (!tasks.empty()) {
    const Task task = tasks.back();
    if (task.first_result != unvisited) {
      Result result = combine(*task.node, std::span(results).subspan(task.first_result));
      results.erase(results.begin() + static_cast<std::ptrdiff_t>(task.first_result), results.end());
      if (task.remember) memo.set(task.node, result);
      results.push_back(std::move(result));
    } else if (std::optional<Result> result = shortcut(*task.node)) {
      results.push_back(*std::move(result));
    } else if (const Result* known = task.remember ? memo.lookup(task.node) : nullptr) {
      results.push_back(*known);
    } else {
      tasks.back().first_result = results.size();
      const auto first_child = std::ssize(tasks);
      each_child(*task.node, [&](Child child) { tasks.push_back({child.node, child.may_recur()}); });
      std::reverse(tasks.begin() + first_child, tasks.end());
      continue;
    }
    tasks.pop_back();
  }
  return std::move(results.back());
}

}  // namespace congru::detail

namespace congru::reflect {

/// Computes a result for a term from the leaves up, once for each distinct node, and without recursion.
/// `combine(node, results)` receives a `std::span<Result>` in the order of `children(node)`, and may move from it.
/// If `known(node)` returns a result, and not `std::nullopt`, the node's children are not visited. It is asked
/// at each place where the node stands.
template <class Result, class Known, class Combine>
Result fold(const Node& root, const Known& known, const Combine& combine) {
  Map<const Node*, Result> memo;
  return detail::fold(detail::Child{&root, false}, memo, known, combine);
}

template <class Result, class Combine>
Result fold(const Node& root, const Combine& combine) {
  return fold<Result>(root, [](const Node& /*node*/) { return std::optional<Result>(); }, combine);
}

}  // namespace congru::reflect
