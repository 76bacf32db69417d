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
  std::shared_ptr<const FieldType> layout = {};  ///< Set, in place of the functions, if it is known only as data.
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
  /// The same, for any type. An abstract one may stand below a declared one, whose fields it then passes on.
  TypeBuilder& base(const NodeType& type);

  template <class T>
  TypeBuilder& field(std::string name, T default_value = T()) {
    return add(std::move(name), field_type<T>(), detail::Slot::of(std::move(default_value)));
  }
  /// A field whose type is known only as data: its kinds, the sizes of its scalars, and its targets, enumerators and
  /// names. `set_default` gets the finished type, and an empty value of it.
  TypeBuilder& field(std::string name, FieldType layout, FunctionRef<void(const FieldType&, void*)> set_default);
  /// The last field has no default that a saved node or a rule's replacement could fall back on.
  TypeBuilder& required() {
    type_.fields.parts.back().is_required = true;
    return *this;
  }
  /// A `Ref<>`, or an `Array` of them, that holds only nodes of a type and those derived from it.
  TypeBuilder& node_field(std::string name, const NodeType& target);
  TypeBuilder& list_field(std::string name, const NodeType& target);

  /// Gives the fields their order and roles, as in `CONGRU_NODE`. It lists every field, a base's too. Without it, they
  /// follow the base's, and all count.
  TypeBuilder& line(std::string text);
  /// The same, for its own fields alone. The base's keep their roles, and come first.
  TypeBuilder& own_line(std::string text);
  /// Its commutative fields are so only where that `bool` field holds.
  TypeBuilder& commutes_if(std::string field);

  /// Runs on each new node, after the base's hooks. It may `set` fields, or throw to refuse the node.
  TypeBuilder& prepare(std::function<void(Node&)> hook);

  /// Registers it. Throws if the line does not fit the fields, or the name stands for a different declaration.
  CONGRU_DETAIL_LASTING const NodeType& declare() const { return register_type(finished()); }
  /// As `register_again`.
  CONGRU_DETAIL_LASTING const NodeType& declare_again() const { return register_again(finished()); }

 private:
  TypeBuilder& base(const NodeType& type, detail::Slot slot);
  TypeBuilder& add(std::string name, FieldType type, detail::Slot slot);

  [[nodiscard]] NodeType finished() const;

  NodeType type_;
  std::vector<detail::Slot> slots_;
  std::vector<std::function<void(Node&)>> hooks_;
  std::string line_;
  bool is_own_line_ = false;
  std::string commutes_if_;
};

/// A node with default fields that is never finished, so no handle can hold it. It is memory for values of their types.
[[nodiscard]] std::shared_ptr<Node> draft(const NodeType& type);

/// A plain struct's layout, with the order and the roles that a line gives its fields.
[[nodiscard]] FieldType with_line(const FieldType& record, std::string_view line);

/// A plain struct's layout, for a field whose type is known only as data, with defaults of its own. `set_defaults` gets
/// the finished type, and an empty value of it.
[[nodiscard]] FieldType with_defaults(FieldType record, FunctionRef<void(const FieldType&, void*)> set_defaults);

}  // namespace congru::reflect
