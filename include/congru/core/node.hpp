// Declaring and creating nodes.
#pragma once

#include <congru/core/describe.hpp>

/// Declares a plain struct that nodes may use as a field. List every field, bare or in a role.
#define CONGRU_FIELDS(...)                         \
  [[nodiscard]] auto congru_fields() const {       \
    using namespace ::congru::roles;               \
    return ::congru::detail::members(__VA_ARGS__); \
  }                                                \
  static constexpr ::std::string_view congru_line = #__VA_ARGS__

#define CONGRU_DETAIL_DECLARE_NODE(identity, name, ...)                                                       \
  void congru_announce() const { (void)::congru::detail::announced<::std::remove_cvref_t<decltype(*this)>>; } \
  static constexpr ::congru::Identity congru_identity = ::congru::Identity::identity;                         \
  static constexpr ::std::string_view congru_name = name;                                                     \
  CONGRU_FIELDS(__VA_ARGS__)

/// Declares a node: a name that is unique in the process, then every field, bare or in a role.
/// A node may also have `void canonicalize()` and `void check() const`. They run, in that order, whenever
/// one is made, rewritten or loaded. A changed copy first gets `void rebuilt_from(const T& original)`. With
/// `std::string congru_text() const`, it prints as that. With `bool congru_commutes() const`, its commutative fields
/// are so only where that holds. Where `bool congru_is_implicit() const` holds, it has its one child's fingerprint.
#define CONGRU_NODE(name, ...) CONGRU_DETAIL_DECLARE_NODE(structural, name, __VA_ARGS__)
/// Declares a variable: equal to itself, and to one that is bound at the corresponding place.
#define CONGRU_VARIABLE(name, ...) CONGRU_DETAIL_DECLARE_NODE(variable, name, __VA_ARGS__)
/// Declares a node that is equal only to itself.
#define CONGRU_DISTINCT(name, ...) CONGRU_DETAIL_DECLARE_NODE(distinct, name, __VA_ARGS__)
/// Declares a node that matches anything when it stands in a pattern, or only what its
/// `bool matches(const Ref<>&) const` accepts.
#define CONGRU_WILDCARD(name, ...) CONGRU_DETAIL_DECLARE_NODE(wildcard, name, __VA_ARGS__)

/// Optional, to speed up the build of a large IR. Every file that sees a node compiles its description, unless
/// the header has the first of these for it and one source file has the second. Write them at global scope.
#define CONGRU_EXTERN_NODE(T)                     \
  namespace congru {                              \
  extern template const NodeType& node_type<T>(); \
  }
#define CONGRU_COMPILE_NODE(T)             \
  namespace congru {                       \
  template const NodeType& node_type<T>(); \
  }

// For a function whose result outlives its temporary arguments. GCC would warn a caller who keeps the reference.
#if __has_cpp_attribute(gnu::no_dangling)
#define CONGRU_DETAIL_LASTING [[gnu::no_dangling]]
#else
#define CONGRU_DETAIL_LASTING
#endif

namespace congru {
namespace detail {

template <class T>
const NodeType& class_of();

/// Converts to the first base of the struct that it initialises, and notes which that is.
struct BaseFinder {
  template <class Base>
  operator Base() const {
    static_assert(std::is_base_of_v<Node, Base>, "congru: a node's first base must be congru::Node, or derive from it");
    if constexpr (!std::is_same_v<Base, Node>) *found = &class_of<Base>();
    return Base();
  }
  const NodeType** found;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
template <class T>
const NodeType* base_of() {
  static_assert(std::is_aggregate_v<T>, "congru: declare a plain struct, with no constructors or private fields");
  const NodeType* base = nullptr;
  (void)T{BaseFinder{&base}};
  return base;
}
#pragma GCC diagnostic pop

template <class T>
concept Canonicalized = requires(T& node) { node.canonicalize(); };
template <class T>
concept Checked = requires(const T& node) { node.check(); };

template <class T>
void prepare(T& node) {
  if constexpr (Canonicalized<T>) node.canonicalize();
  if constexpr (Checked<T>) node.check();
}

struct NodeLine {
  std::string_view name;
  Identity identity;
  Line line;
  NodeHooks hooks;
  const NodeType* (*base)();
  const std::type_info* cpp_type;
  std::size_t alignment;
};

const NodeType& declare(const NodeLine& declaration);

template <class T>
constexpr NodeLine node_line() {
  static_assert(std::is_base_of_v<Node, T>, "congru: a node must derive from congru::Node");
  NodeHooks hooks;
  hooks.create = [](const NodeType& /*type*/, const Node* original) -> Node* {
    return original ? new T(*static_cast<const T*>(original)) : new T();
  };
  hooks.destroy = [](const Node* node) noexcept { delete static_cast<const T*>(node); };
  if constexpr (alignof(T) <= alignof(std::max_align_t) && T::congru_identity != Identity::box) {
    hooks.copy_to = [](void* memory, const void* original) { new (memory) T(view_as<T>(original)); };
    hooks.destroy_at = [](void* memory) noexcept { static_cast<T*>(memory)->~T(); };
  }
  if constexpr (Canonicalized<T> || Checked<T>) hooks.prepare = [](Node& node) { prepare(static_cast<T&>(node)); };
  if constexpr (requires(T& node) { node.rebuilt_from(node); }) {
    hooks.rebuilt_from = [](Node& node, const Node& original) {
      static_cast<T&>(node).rebuilt_from(static_cast<const T&>(original));
    };
  }
  if constexpr (T::congru_identity == Identity::wildcard &&
                requires(const T& t, const Ref<>& node) { t.matches(node); }) {
    hooks.matches = [](const Node& self, const Node& node) {
      return static_cast<const T&>(self).matches(ref_to(node));
    };
  }
  if constexpr (requires(const T& node) { node.congru_text(); }) {
    hooks.text = [](const Node& node) -> std::string { return static_cast<const T&>(node).congru_text(); };
  }
  if constexpr (requires { &T::congru_commutes; }) {
    hooks.commutes = [](const Node& node) -> bool { return static_cast<const T&>(node).congru_commutes(); };
  }
  if constexpr (requires { &T::congru_is_implicit; }) {
    hooks.is_implicit = [](const Node& node) -> bool { return static_cast<const T&>(node).congru_is_implicit(); };
  }
  if constexpr (T::congru_identity == Identity::box) {
    hooks.same_items = [](const Node& a, const Node& b) {
      return static_cast<const T&>(a).items == static_cast<const T&>(b).items;
    };
  }
  return {T::congru_name, T::congru_identity, line_of<T, 0>(), hooks, &base_of<T>, &typeid(T), alignof(T)};
}

/// Tells the registry of a type that `load` may need before anything has made one.
bool announce(std::string_view name, const NodeType& (*declare)());

template <class T>
const NodeType* declare_node();

const NodeType& abstract_class(const std::type_info& cpp_type, const NodeType* base, std::size_t size);

template <class T>
const NodeType* declare_abstract() {
  return &abstract_class(typeid(T), base_of<T>(), sizeof(T));
}

}  // namespace detail

/// The registry's entry for a declared node.
template <class T>
[[nodiscard]] const NodeType& node_type() {
  static_assert(detail::Declared<T>, "congru: this struct has no CONGRU_NODE line of its own");
  return detail::once<&detail::declare_node<T>>();
}

namespace detail {

template <class T>
inline const bool announced = announce(T::congru_name, &node_type<T>);

template <class T>
const NodeType* declare_node() {
  static constexpr NodeLine line = node_line<T>();
  (void)announced<T>;  // A template's members, which do this for other nodes, are only compiled if they are called.
  return &declare(line);
}

template <class T>
concept DeclaredNode = Declared<T> && requires { T::congru_name; };

template <class T>
const NodeType& class_of() {
  if constexpr (DeclaredNode<T>) {
    return node_type<T>();
  } else {
    return once<&declare_abstract<T>>();
  }
}

template <class T>
TypeMask types_under() {
  if constexpr (std::is_same_v<T, Node>) {
    return all_types;
  } else {
    return types_under(&class_of<T>());
  }
}

}  // namespace detail

template <class T>
bool is_a(const NodeType& type) {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, Node>) {
    return true;
  } else {
    return is_a(type, detail::class_of<std::remove_cv_t<T>>());
  }
}

/// Creates a node from its fields, in the order of the struct, a base's first. Trailing fields that are
/// left out keep their defaults.
template <class T, class... Args>
[[nodiscard]] Ref<T> make(Args&&... fields) {
  const NodeType& type = node_type<T>();
  std::unique_ptr<T> node(new T(detail::construct_node<T>(std::forward<Args>(fields)...)));
  detail::prepare(*node);
  return {detail::Adopt{}, seal(type, node.release()).detach()};
}

/// A new node with the same fields as `node`, as `edit(T&)` leaves them.
template <class T, class Edit>
[[nodiscard]] Ref<T> modified(const T& node, const Edit& edit) {
  return {detail::Adopt{}, make_node(type_of(node), &node, [&](Node& copy) { edit(static_cast<T&>(copy)); }).detach()};
}

/// The node as a `T`, or null if it is not one.
template <class T>
[[nodiscard]] const T* as(const Node& node) {
  return is_a<T>(type_of(node)) ? static_cast<const T*>(&node) : nullptr;
}

/// The same node as a `T`. Null stays null, and any other type is an error.
template <class T, class U>
[[nodiscard]] Ref<T> cast(Ref<U> node) {
  if (node && !node.template as<T>()) detail::fail_cast(node.get(), typeid(T).name());
  return {detail::Adopt{}, node.detach()};
}

}  // namespace congru
