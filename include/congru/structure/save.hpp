#pragma once

#include <congru/core/node.hpp>

namespace congru {
namespace detail {

void load(const FieldType& type, void* value, const Bytes& saved);

}  // namespace detail

/// A term, or any value that can be a field, as bytes. They keep sharing, every bit of every float, ignored
/// fields, and which variables and distinct nodes are the same.
[[nodiscard]] std::string save(AnyView root);

/// What `save` was given: a `Ref<T>` if `T` is a node, and otherwise a `T`. Variables and distinct nodes are
/// new objects. Payloads stay in `saved`, so `Bytes::map_file` gives tensors that are mapped and aligned.
/// Fields and enumerators go by name, and a field that was not saved has its default. Input that is cut, corrupt or
/// newer is an error. So is a type, a field that counts, or an enumerator that this program lacks.
template <class T = Node>
[[nodiscard]] auto load(const Bytes& saved) {
  std::conditional_t<std::is_base_of_v<Node, T>, Ref<>, T> value{};
  detail::load(field_type<decltype(value)>(), &value, saved);
  if constexpr (std::is_base_of_v<Node, T>) {
    return cast<T>(std::move(value));
  } else {
    return value;
  }
}

/// The same, but payloads are copied.
template <class T = Node>
[[nodiscard]] auto load(std::string_view saved) {
  return load<T>(Bytes::borrow(std::as_bytes(std::span(saved))));
}

}  // namespace congru
