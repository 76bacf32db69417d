// Joining the carried values of nodes that `merge_equal` makes one.
#pragma once

#include <congru/reflect/view.hpp>
#include <congru/structure/parameter.hpp>

namespace congru::detail {

/// Sets a field of a node that is being made to the join of one or more values of that field.
using Join = FunctionRef<void(Node& node, const Field& field, std::span<const void* const> values)>;

/// Joins the halves and then their results, so that a join which concatenates copies each value O(log n) times.
template <class Read, class F>
auto joined(std::span<const void* const> values, const Read& read, const F& join) -> decltype(read(values[0])) {
  if (values.size() == 1) return read(values[0]);
  const auto left = joined(values.first(values.size() / 2), read, join);
  return join(left, joined(values.subspan(values.size() / 2), read, join));
}

/// Does the work of a `Join`, if the function takes the field's type.
template <class F>
bool try_join(const F& join, Node& node, const Field& field, std::span<const void* const> values) {
  using T = FirstParameter<F>;
  if (signature(field_type<T>()) != signature(field.type)) return false;
  const auto read = [&](const void* value) { return reflect::View(AnyView(field.type, value)).as<T>(); };
  reflect::set(node, field.name, joined(values, read, join));
  return true;
}

}  // namespace congru::detail
