// For a nanobind module of your own, which links congru::python. Any `Ref`, and a `const` reference to any node, then
// crosses as an object of the congru package. This header alone needs nanobind, so congru.hpp leaves it out.
#pragma once

#include <nanobind/nanobind.h>

#include <congru/core/node.hpp>

namespace congru::python {

/// The one object for that node. It needs the GIL.
[[nodiscard, gnu::visibility("default")]] nanobind::object wrap(const Node& node);

/// Null if the object is no node.
[[nodiscard, gnu::visibility("default")]] const Node* node_in(nanobind::handle object) noexcept;

/// Adds the class of each node whose name starts with `prefix`, and of their bases, to a module.
[[gnu::visibility("default")]] void add_classes(nanobind::handle module, std::string_view prefix);

}  // namespace congru::python

template <class T>
struct nanobind::detail::type_caster<congru::Ref<T>> {
  NB_TYPE_CASTER(congru::Ref<T>, const_name("congru.Node"))

  bool from_python(handle object, auto /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const congru::Node* node = congru::python::node_in(object);
    value = congru::Ref<T>(node ? congru::as<T>(*node) : nullptr);
    return value || object.is_none();
  }
  static handle from_cpp(const congru::Ref<T>& node, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      return (node ? congru::python::wrap(*node) : none()).release();
    } catch (python_error& error) {
      error.restore();
      return {};
    }
  }
};

template <class T>
struct nanobind::detail::type_caster<T, std::enable_if_t<std::is_base_of_v<congru::Node, T>, int>> {
  static constexpr auto Name = const_name("congru.Node");  // NOLINT(readability-identifier-naming): nanobind's.
  template <class>
  using Cast = const T&;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(handle object, auto /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const congru::Node* held = congru::python::node_in(object);
    return (node = held ? congru::as<T>(*held) : nullptr) != nullptr;
  }
  explicit operator const T&() const { return *node; }

  const T* node = nullptr;
};
