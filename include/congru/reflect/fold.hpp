#pragma once

#include <congru/core/fields.hpp>
#include <congru/reflect/detail/agenda.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <optional>

namespace congru::detail {

/// For a fold that visits everything.
struct NoShortcut {};

/// `nothing` is for a `shortcut` that knows every earlier result.
enum class Remembers : std::uint8_t { nothing, shared_nodes };

/// Computes a result for a node from the results for its children, once for each distinct node.
///
/// `shortcut(node)` is asked at each place. It may return a result, and then the children are not visited. Otherwise
/// `combine(node, results)` receives theirs in the order of `each_child`, and may move from them.
template <class Result, class Shortcut, class Combine>
class Fold {
 public:
  Fold(const Shortcut& shortcut, const Combine& combine, Remembers remembers)
      : shortcut_(shortcut), combine_(combine), remembers_(remembers == Remembers::shared_nodes) {}

  /// The results for the nodes in a value. They last until the next run, which reuses those for shared nodes.
  std::span<Result> run(AnyView root) {
    if (root.type->kind == Kind::ref && node_at(root.data)) return {&run(*node_at(root.data)), 1};
    return run_after([&] { each_child(*root.type, root.data, [&](Child child) { visit(child); }); });
  }
  Result& run(const Node& root) {
    return run_after([&] { visit(root, false); })[0];
  }

 private:
  static constexpr std::size_t unvisited = ~std::size_t{0};
  struct Task {
    const Node* node;
    bool remember;
    std::size_t first_result;
  };

  template <class Start>
  std::span<Result> run_after(const Start& start) {
    results_.cut_to(0);
    start();
    for (Task task{}; agenda_.next(task);)
      task.first_result == unvisited ? visit(*task.node, task.remember) : finish(task);
    return results_.from(0);
  }

  [[gnu::always_inline]] void visit(Child child) {
    const bool remember = child.may_recur() && remembers_;
    agenda_.may_call() ? visit(*child.node, remember) : agenda_.defer({child.node, remember, unvisited});
  }

  [[gnu::always_inline]] void visit(const Node& node, bool remember) {
    if constexpr (!std::is_same_v<Shortcut, NoShortcut>) {
      if (std::optional<Result> result = shortcut_(node)) return results_.push(*std::move(result));
    }
    if (const std::size_t* known = remember ? places_.lookup(&node) : nullptr) return results_.push(kept_[*known]);
    type_of(node).fields.holds_nodes ? descend(node, remember)
                                     : add(node, remember, combine_(node, std::span<Result>()));
  }

  void descend(const Node& node, bool remember) {
    const std::size_t first_result = results_.size();
    {
      const typename Agenda<Task>::Call call(agenda_);
      each_child(node, [this](Child child) __attribute__((always_inline)) { visit(child); });
    }
    agenda_.is_behind() ? agenda_.defer({&node, remember, first_result}) : finish({&node, remember, first_result});
  }

  [[gnu::always_inline]] void finish(const Task& task) {
    Result result = combine_(*task.node, results_.from(task.first_result));
    results_.cut_to(task.first_result);
    add(*task.node, task.remember, std::move(result));
  }

  [[gnu::always_inline]] void add(const Node& node, bool remember, Result&& result) {
    if (remember) keep(node, result);
    results_.push(std::move(result));
  }

  [[gnu::noinline]] void keep(const Node& node, const Result& result) {
    places_[&node] = kept_.size();
    kept_.push(result);
  }

  const Shortcut& shortcut_;
  const Combine& combine_;
  bool remembers_;
  Agenda<Task> agenda_;
  Stack<Result> results_;
  Stack<Result> kept_;  // For shared nodes.
  Memo<const Node*, std::size_t> places_;
};

/// It borrows the two callables.
template <class Result, class Shortcut, class Combine>
Fold<Result, Shortcut, Combine> folder(const Shortcut& shortcut, const Combine& combine,
                                       Remembers remembers = Remembers::shared_nodes) {
  return {shortcut, combine, remembers};
}

inline constexpr NoShortcut no_shortcut;

}  // namespace congru::detail

namespace congru::reflect {

/// Computes a result for a term from the leaves up, once for each distinct node, at any depth.
/// `combine(node, results)` receives a `std::span<Result>` in the order of `children(node)`, and may move from it.
/// If `known(node)` returns a result, and not `std::nullopt`, the node's children are not visited. It is asked
/// at each place where the node stands.
template <class Result, class Known, class Combine>
Result fold(const Node& root, const Known& known, const Combine& combine) {
  return std::move(detail::folder<Result>(known, combine).run(root));
}

template <class Result, class Combine>
Result fold(const Node& root, const Combine& combine) {
  return fold<Result>(root, detail::no_shortcut, combine);
}

}  // namespace congru::reflect
