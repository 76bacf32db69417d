#pragma once

#include <congru/core/fields.hpp>
#include <congru/reflect/detail/agenda.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <optional>

namespace congru::detail {

/// For a fold that visits everything.
struct NoShortcut {};

/// With `nothing`, a shared node is visited at each place, unless `shortcut` knows it.
enum class Remembers : std::uint8_t { nothing, shared_nodes };

/// Computes a result for a node from the results for its children, once for each distinct node.
///
/// `shortcut(node)` is asked at each place. It may return a result, and then the children are not visited. Otherwise
/// `combine(node, results)` receives theirs in the order of `each_child`, and may move from them. A shortcut that
/// has the member `skips_plain_data` promises to answer `Result()` for a box of such data, and need not be asked.
template <class Result, Remembers remembers, class Shortcut, class Combine>
class Fold {
 public:
  Fold(Shortcut& shortcut, Combine& combine) : shortcut_(shortcut), combine_(combine) {}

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
    const bool remember = remembers == Remembers::shared_nodes && child.may_recur();
    agenda_.may_call() ? visit(*child.node, remember) : agenda_.defer({child.node, remember, unvisited});
  }

  [[gnu::always_inline]] void visit(const Node& node, bool remember) {
    if constexpr (!std::is_same_v<Shortcut, const NoShortcut>) {
      if (std::optional<Result> result = shortcut_(node)) return results_.push(*std::move(result));
    }
    if constexpr (remembers == Remembers::shared_nodes) {
      if (const std::size_t* known = remember ? places_.lookup(&node) : nullptr) return results_.push(kept_[*known]);
    }
    type_of(node).fields.holds_nodes ? descend(node, remember)
                                     : add(node, remember, combine_(node, std::span<Result>()));
  }

  void descend(const Node& node, bool remember) {
    const std::size_t first_result = results_.size();
    {
      const typename Agenda<Task>::Call call(agenda_);
      // The results would come out of order while the agenda is behind.
      const auto skips = [&](const FieldHolder& /*holder*/, [[maybe_unused]] std::size_t boxes) {
        if constexpr (requires { Shortcut::skips_plain_data; }) {
          if (agenda_.is_behind()) return false;
          for (std::size_t i = 0; i < boxes; ++i) results_.push(Result());
          return true;
        }
        return false;
      };
      each_held(node, skips,
                [this](Child child, Position /*position*/) __attribute__((always_inline)) { visit(child); });
    }
    agenda_.is_behind() ? agenda_.defer({&node, remember, first_result}) : finish({&node, remember, first_result});
  }

  [[gnu::always_inline]] void finish(const Task& task) {
    Result result = combine_(*task.node, results_.from(task.first_result));
    results_.cut_to(task.first_result);
    add(*task.node, task.remember, std::move(result));
  }

  [[gnu::always_inline]] void add(const Node& node, bool remember, Result&& result) {
    if constexpr (remembers == Remembers::shared_nodes) {
      if (remember) keep(node, result);
    }
    results_.push(std::move(result));
  }

  [[gnu::noinline]] void keep(const Node& node, const Result& result) {
    places_[&node] = kept_.size();
    kept_.push(result);
  }

  Shortcut& shortcut_;
  Combine& combine_;
  Agenda<Task> agenda_;
  Stack<Result> results_;
  Stack<Result> kept_;  // For shared nodes.
  Memo<const Node*, std::size_t> places_;
};

/// It borrows the two callables.
template <class Result, Remembers remembers = Remembers::shared_nodes, class Shortcut, class Combine>
Fold<Result, remembers, Shortcut, Combine> folder(Shortcut& shortcut, Combine& combine) {
  return {shortcut, combine};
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
