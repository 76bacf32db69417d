#pragma once

#include <congru/containers/array.hpp>
#include <congru/structure/callback.hpp>
#include <congru/structure/join.hpp>

namespace congru {

/// A variable, and the term that replaces it.
using Substitution = std::pair<Ref<>, Ref<>>;

namespace detail {

void rewrite(const FieldType& type, void* value, TypeMask wanted, FunctionRef<Ref<>(const Node&)> replace);
void substitute(const FieldType& type, void* value, const Array<Substitution>& substitutions);
void merge_equal(const FieldType& type, void* value, const Join* join);
void freshen(const FieldType& type, void* value);
Ref<> replace_children(const Node& node, std::span<Ref<>> children);

/// A root may be replaced by whatever the callbacks return, so the result is the widest such handle.
template <class T, class... Results>
struct Widest : std::type_identity<T> {};
template <class T, class R, class... Results>
struct Widest<T, R, Results...>
    : Widest<std::conditional_t<is_ref<T> && is_ref<R> && std::is_convertible_v<T, R>, R, T>, Results...> {};

/// Runs an in-place edit on a copy of any value. A handle may come back with another dynamic type.
template <class Result, class T, class Edit>
Result edited(const T& value, const Edit& edit) {
  std::conditional_t<is_ref<T>, Ref<>, T> copy = value;
  edit(field_type<decltype(copy)>(), &copy);
  if constexpr (is_ref<T>) {
    return cast<typename Result::element_type>(std::move(copy));
  } else {
    return copy;
  }
}

}  // namespace detail

/// Rebuilds a term from the bottom up. Each distinct node, with its children already rewritten, goes to the
/// first callback that takes its type. That returns its replacement, or null to keep it.
/// Untouched subterms keep their identity, and sharing is kept. Replacements are not visited again.
/// A replacement that its field cannot hold is an error. Its new nodes take the replaced node's carried fields.
template <class T, class... Callbacks>
[[nodiscard]] auto rewrite(const T& root, Callbacks&&... callbacks) {
  using Result = typename detail::Widest<T, typename detail::Callback<std::decay_t<Callbacks>>::Result...>::type;
  return detail::edited<Result>(root, [&](const FieldType& type, void* value) {
    detail::rewrite(type, value, detail::types_taken<Callbacks...>(),
                    [&](const Node& node) { return detail::dispatch<Ref<>>(node, callbacks...); });
  });
}

/// Replaces the free occurrences of variables, all at once. A binder that would capture a variable of a
/// replacement gets a fresh variable. Untouched subterms keep their identity.
template <class T>
[[nodiscard]] T substitute(const T& root, const Array<Substitution>& substitutions) {
  return detail::edited<T>(root,
                           [&](const FieldType& type, void* value) { detail::substitute(type, value, substitutions); });
}

/// Makes structurally equal subterms one object: the first of them, with its ignored fields. Those that hold a
/// wildcard stay apart.
template <class T>
[[nodiscard]] T merge_equal(const T& root) {
  return detail::edited<T>(root, [](const FieldType& type, void* value) { detail::merge_equal(type, value, nullptr); });
}

/// The same, but each carried field gets the join of the merged nodes' values, in order, leaving out defaults.
/// `join(a, b)` must be associative. A field goes to the first join that takes its type, and is an error if none does.
template <class T, class... Joins>
[[nodiscard]] T merge_equal(const T& root, const Joins&... joins) {
  const auto join_field = [&](Node& node, const Field& field, std::span<const void* const> values) {
    if (!(detail::try_join(joins, node, field, values) || ...))
      throw Error("no join takes the type of " + type_of(node).name + '.' + field.name);
  };
  const detail::Join join(join_field);
  return detail::edited<T>(root, [&](const FieldType& type, void* value) { detail::merge_equal(type, value, &join); });
}

/// The node with other children, which are moved from, in the order of `children(node)`.
/// It is the node itself if none differs.
template <std::derived_from<Node> T>
[[nodiscard]] Ref<T> with_children(const T& node, std::span<Ref<>> children) {
  return cast<T>(detail::replace_children(node, children));
}

}  // namespace congru
