#pragma once

#include <congru/containers/array.hpp>
#include <congru/reflect/fold.hpp>
#include <congru/structure/callback.hpp>

namespace congru {

/// What a callback of `walk` may return. Returning nothing means `proceed`.
enum class Walk : std::uint8_t { proceed, skip_children, stop };

namespace detail {

bool walk_before(AnyView root, TypeMask wanted, FunctionRef<Walk(const Node&)> visit);
bool walk_after(AnyView root, TypeMask wanted, FunctionRef<Walk(const Node&)> visit);
Array<Ref<>> introduced_variables(AnyView parameters, const Array<Ref<>>& outer);

/// While one lives, `with_children` on its thread makes one copy of each variable or distinct node, not one a place.
class Copies {
 public:
  Copies() noexcept;
  Copies(const Copies&) = delete;
  Copies& operator=(const Copies&) = delete;
  ~Copies();

  static Ref<> one_for(const Node& original, Ref<> copy);

 private:
  Copies* outer_;
  Memo<const Node*, std::pair<Ref<>, Ref<>>> by_original_;
};

}  // namespace detail

/// Visits each distinct node once, before its children, in the order of the declaration line. Ignored fields
/// are included. A node goes to the first callback whose parameter is its type or a base.
/// Returns false if a callback stopped the walk.
template <class... Callbacks>
bool walk(AnyView root, Callbacks&&... callbacks) {
  return detail::walk_before(root, detail::types_taken<Callbacks...>(),
                             [&](const Node& node) { return detail::dispatch<Walk>(node, callbacks...); });
}

/// As `walk`, but each node comes after its children.
template <class... Callbacks>
bool walk_after(AnyView root, Callbacks&&... callbacks) {
  return detail::walk_after(root, detail::types_taken<Callbacks...>(),
                            [&](const Node& node) { return detail::dispatch<Walk>(node, callbacks...); });
}

/// Computes a result for a term as if it were a tree, for passes in which a node's meaning depends on its place.
/// A shared node is visited at each place, unless the callbacks remember it. Any depth is fine.
///
/// `enter(node)` may return a result, and then the node is done. If it returns `std::nullopt`, the children
/// follow in order, and then `leave(node, results)` receives their results as a `std::span<Result>`.
/// A variable that `with_children` rebuilds stays one object, and it is an error if its places disagree.
template <class Result, class Enter, class Leave>
Result fold_tree(const Node& root, Enter&& enter, Leave&& leave) {
  detail::Copies copies;
  return std::move(detail::folder<Result, detail::Remembers::nothing>(enter, leave).run(root));
}

/// The nodes that a node holds directly, in the order of its declaration line, with repeats.
[[nodiscard]] Array<Ref<>> children(const Node& node);

/// The variables that no binder in the term binds, in order of first appearance.
[[nodiscard]] Array<Ref<>> free_variables(AnyView root);

/// The variables that the parameters' own fields mention, as `n` in `x: Tensor[n]`, in order of first appearance. It
/// leaves out the parameters themselves, and `outer`. A function lists them before its parameters, to bind them too.
template <class T = Node>
[[nodiscard]] Array<Ref<T>> introduced_variables(AnyView parameters, const Array<Ref<>>& outer = {}) {
  Array<Ref<T>> introduced;
  for (const Ref<>& variable : detail::introduced_variables(parameters, outer)) introduced.push_back(cast<T>(variable));
  return introduced;
}

}  // namespace congru
