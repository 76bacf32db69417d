#pragma once

#include <congru/containers/array.hpp>
#include <congru/reflect/view.hpp>
#include <functional>

namespace congru::detail {

/// A C++ object inside a node of a run-time type.
struct Slot {
  template <class T>
  static Slot of(T default_value) {
    static_assert(alignof(T) <= alignof(std::max_align_t), "congru: this type needs more alignment than a node has");
    return {sizeof(T), alignof(T), std::make_shared<T>(std::move(default_value)),
            [](void* at, const void* from) { new (at) T(view_as<T>(from)); },
            [](void* at) noexcept { std::destroy_at(static_cast<T*>(at)); }};
  }

  std::size_t size;
  std::size_t alignment;
  std::shared_ptr<const void> default_value;
  void (*copy)(void* at, const void* from);
  void (*destroy)(void* at) noexcept;
  std::size_t offset = 0;
};

}  // namespace congru::detail

namespace congru::reflect {

/// The type of a C++ node or of an abstract base.
template <std::derived_from<Node> T>
[[nodiscard]] const NodeType& class_of() {
  return detail::class_of<T>();
}

/// Declares a node type at run time. Its nodes are as any others, in every algorithm.
///
///     const NodeType& let = TypeBuilder("calc.Let").base<Expr>()
///         .field<Ref<Expr>>("value").field<Ref<Var>>("var").field<Ref<Expr>>("body")
///         .line("value, binds(var, body)").declare();
class TypeBuilder {
 public:
  explicit TypeBuilder(std::string name, Identity identity = Identity::structural);

  /// Its nodes are `T`s, with the fields and the hooks of `T`, and variables if `T` is one. This comes before any
  /// field.
  template <std::derived_from<Node> T>
  TypeBuilder& base() {
    static_assert(detail::DeclaredNode<T> || sizeof(T) == sizeof(Node),
                  "congru: a base with fields needs a CONGRU_NODE line, so that they are known");
    return base(class_of<T>(), detail::Slot::of(T()));
  }
  /// The same, for a type that a TypeBuilder declared.
  TypeBuilder& base(const NodeType& type);

  template <class T>
  TypeBuilder& field(std::string name, T default_value = T()) {
    return add(std::move(name), field_type<T>(), detail::Slot::of(std::move(default_value)));
  }
  /// A `Ref<>`, or an `Array` of them, that holds only nodes of a type and those derived from it.
  TypeBuilder& node_field(std::string name, const NodeType& target);
  TypeBuilder& list_field(std::string name, const NodeType& target);

  /// Gives the fields their order and roles, as in `CONGRU_NODE`. It lists every field, a base's too. Without it, they
  /// follow the base's, and all count.
  TypeBuilder& line(std::string text);

  /// Runs on each new node, after the base's hooks. It may `set` fields, or throw to refuse the node.
  TypeBuilder& prepare(std::function<void(Node&)> hook);

  /// Registers it. Throws if the line does not fit the fields, or the name stands for a different declaration.
  const NodeType& declare() const;

 private:
  TypeBuilder& base(const NodeType& type, detail::Slot slot);
  TypeBuilder& add(std::string name, FieldType type, detail::Slot slot);

  NodeType type_;
  std::vector<detail::Slot> slots_;
  std::vector<std::function<void(Node&)>> hooks_;
  std::string line_;
};

}  // namespace congru::reflect
