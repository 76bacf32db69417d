#pragma once

#include <congru/core/fields.hpp>

namespace congru::reflect {

/// Reads any value that can be a field, through its description. It borrows the value, and its parts are views too.
/// Asking for what a value does not have is an error.
class View {
 public:
  View(AnyView value) noexcept : value_(value) {}
  /// A node's fields, as a record.
  View(const Node& node) noexcept : value_(type_of(node).fields, &node) {}

  [[nodiscard]] const FieldType& type() const noexcept { return *value_.type; }
  [[nodiscard]] Kind kind() const noexcept { return type().kind; }
  [[nodiscard]] AnyView any() const noexcept { return value_; }

  /// A record's fields, a container's elements, or the one value that a choice holds. Empty for anything else. O(n).
  [[nodiscard]] std::vector<View> parts() const;
  /// A record's field, which may be a derived one.
  [[nodiscard]] View operator[](std::string_view name) const;

  /// A copy as any type of the same shape: a `Ref` to a base, a wider integer, a `std::vector` for an `Array`.
  template <class T>
  [[nodiscard]] T as() const {
    T copy{};
    detail::assign(field_type<T>(), &copy, value_, detail::Enums::by_name);
    return copy;
  }

 private:
  AnyView value_;
};

/// Sets a field of a node that is being made, as in a `prepare` hook, from a value of its shape.
void set(Node& node, std::string_view name, AnyView value);

/// A handle to a node. For a draft, which none can hold, it is to a copy that no hook has seen.
[[nodiscard]] Ref<> held_or_copied(const Node& node);

/// A field's name, and a value of its shape.
struct Argument {
  std::string_view name;
  AnyView value;
};

/// A node of any type. The fields that are not named keep their defaults.
[[nodiscard]] Ref<> make(const NodeType& type, std::span<const Argument> fields);
[[nodiscard]] inline Ref<> make(const NodeType& type, std::initializer_list<Argument> fields = {}) {
  return make(type, std::span(fields));
}

/// A copy of a node, with other values in some fields.
[[nodiscard]] Ref<> with(const Node& node, std::span<const Argument> fields);
[[nodiscard]] inline Ref<> with(const Node& node, std::initializer_list<Argument> fields) {
  return with(node, std::span(fields));
}

}  // namespace congru::reflect
