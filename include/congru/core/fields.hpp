// Reading and editing values through their descriptions.
#pragma once

#include <congru/core/node.hpp>
#include <cstring>
#include <span>

namespace congru::detail {

using FieldGroup = FieldType::Group;

inline const void* at(const void* record, std::size_t offset) { return static_cast<const std::byte*>(record) + offset; }
inline void* at(void* record, std::size_t offset) { return static_cast<std::byte*>(record) + offset; }
inline const void* at(const void* record, const Field& field) { return at(record, field.offset); }
inline void* at(void* record, const Field& field) { return at(record, field.offset); }

/// The groups of a record, and of a second that it is held against.
inline const std::vector<FieldGroup>& groups_of(const FieldType& record, const void* value,
                                                const void* other = nullptr) {
  if (!record.commutes) [[likely]]
    return record.groups;
  const bool commutes = record.commutes(view_as<Node>(value)) && (!other || record.commutes(view_as<Node>(other)));
  return commutes ? record.groups : record.ordered_groups;
}

/// A `Ref` of any type is one pointer to `Node`.
inline const Node* node_at(const void* ref) {
  const Node* node = nullptr;
  std::memcpy(static_cast<void*>(&node), ref, sizeof(void*));
  return node;
}

/// Whether a node of that type may stand in a `ref` field.
inline bool accepts(const FieldType& ref, const NodeType& type) {
  return (!ref.accepts || ref.accepts(type)) && (!ref.target || is_a(type, *ref.target));
}

/// Stores a node in a `ref` field, and throws if the field cannot hold its type.
void store_node(const FieldType& type, void* ref, Ref<> node);

/// Begins a node of a run-time type in raw memory.
inline Node* start_node(void* memory, const NodeType& type) noexcept {
  Node* node = new (memory) Node();
  const_cast<Header&>(header(*node)).type = &type;
  return node;
}

/// Begins a node of a flat type, with another's bytes. It has no count of their handles.
inline Node* start_flat_copy(void* memory, const Node& node) noexcept {
  std::memcpy(at(memory, sizeof(Node)), at(&node, sizeof(Node)), type_of(node).fields.size - sizeof(Node));
  return start_node(memory, type_of(node));
}

enum class Enums : std::uint8_t { by_name, by_number };

/// Copies a value into one of the same shape. Numbers may differ in type, if they fit exactly. Anything else is an
/// error.
void assign(const FieldType& type, void* value, AnyView source, Enums enums);

/// A boolean, integer or float, zero-extended.
inline std::uint64_t scalar_bits(std::size_t size, const void* value) {
  const auto load = [&](auto bits) -> std::uint64_t {
    std::memcpy(&bits, value, sizeof bits);
    return bits;
  };
  if (size == 8) return load(std::uint64_t{});
  if (size == 4) return load(std::uint32_t{});
  return size == 2 ? load(std::uint16_t{}) : load(std::uint8_t{});
}
inline std::uint64_t scalar_bits(const FieldType& type, const void* value) { return scalar_bits(type.size, value); }

inline std::int64_t signed_value(const FieldType& type, const void* value) {
  const std::size_t unused = 64 - 8 * type.size;
  return static_cast<std::int64_t>(scalar_bits(type, value) << unused) >> unused;
}

inline bool is_scalar(Kind kind) {
  return kind == Kind::boolean || kind == Kind::signed_integer || kind == Kind::unsigned_integer ||
         kind == Kind::floating;
}
inline bool is_text(Kind kind) { return kind == Kind::string || kind == Kind::std_string; }
inline bool is_leaf(Kind kind) { return is_scalar(kind) || is_text(kind) || kind == Kind::bytes; }
inline bool is_container(Kind kind) { return kind == Kind::list || kind == Kind::unordered; }

inline std::string_view text_of(const FieldType& type, const void* value) {
  return type.kind == Kind::string ? view_as<String>(value).view() : view_as<std::string>(value);
}

inline std::uint64_t leaf_hash(const FieldType& type, const void* value) {
  if (is_scalar(type.kind)) return scalar_bits(type, value);
  if (type.kind == Kind::string) return hash_value(view_as<String>(value));
  return type.kind == Kind::bytes ? view_as<Bytes>(value).hash() : hash_value(view_as<std::string>(value));
}

inline bool same_leaf(const FieldType& type, const void* a, const void* b) {
  if (is_scalar(type.kind)) return scalar_bits(type, a) == scalar_bits(type, b);
  return type.kind == Kind::bytes ? view_as<Bytes>(a) == view_as<Bytes>(b) : text_of(type, a) == text_of(type, b);
}

/// What a choice holds.
inline AnyView held_by(const FieldType& choice, const void* value) {
  const FieldType& part = choice.parts[choice.count(value)].type;
  return {part, choice.data(value)};
}

inline const FieldType& element_type(const FieldType& container) { return container.parts[0].type; }

inline const void* element_at(const FieldType& list, const void* first, std::size_t index) {
  return static_cast<const std::byte*>(first) + index * element_type(list).size;
}

/// Calls `f` with the address of each element of a list, map or set.
template <class F>
void each_element(const FieldType& type, const void* value, const F& f) {
  if (type.kind == Kind::unordered) return type.each(value, f);
  const void* first = type.data(value);
  for (std::size_t i = 0, count = type.count(value); i < count; ++i) f(element_at(type, first, i));
}

inline std::vector<const void*> elements_of(const FieldType& type, const void* value) {
  std::vector<const void*> elements;
  elements.reserve(type.count(value));
  each_element(type, value, [&](const void* element) { elements.push_back(element); });
  return elements;
}

/// Calls `f(type, address)` for each direct part of a record, choice or container.
template <class F>
void each_part(const FieldType& type, const void* value, const F& f) {
  if (type.kind == Kind::record) {
    for (const Field& field : type.parts) f(field.type, at(value, field));
  } else if (type.kind == Kind::choice) {
    const AnyView held = held_by(type, value);
    f(*held.type, held.data);
  } else {
    each_element(type, value, [&](const void* element) { f(element_type(type), element); });
  }
}

/// A node as a parent holds it.
struct Child {
  const Node* node;
  /// Held through storage that other containers share, so a count of one does not mean one parent.
  bool in_shared_storage;

  /// Whether a traversal might reach the node by another path. Only such nodes need remembering.
  [[nodiscard, gnu::always_inline]] bool may_recur() const {
    return in_shared_storage || header(*node).count.is_shared();
  }
};

inline bool shares_storage(const FieldType& type, const void* value) { return type.shares && type.shares(value); }

/// Calls `f(Child)` for each non-null handle in a value, ignored fields included, in declaration order.
template <class F>
void each_child(const FieldType& type, const void* value, const F& f, bool shared = false) {
  if (!type.holds_nodes) return;
  const auto visit = [&](const FieldType& part, const void* address) {
    if (part.kind != Kind::ref) return each_child(part, address, f, shared);
    if (const Node* node = node_at(address)) f(Child{node, shared});
  };
  if (type.kind == Kind::ref) return visit(type, value);
  shared = shared || shares_storage(type, value);
  each_part(type, value, visit);
}

template <class F>
[[gnu::always_inline]] inline void each_child(const Node& node, const F& f) {
  const FieldType& fields = type_of(node).fields;
  if (fields.handles.empty()) return each_child(fields, &node, f);
  for (const std::uint32_t offset : fields.handles) {
    if (const Node* child = node_at(at(&node, offset))) f(Child{child, false});
  }
}

/// What a null means among new children.
enum class Null : std::uint8_t { is_unchanged, is_stored };

/// Gives the non-null handles in a value of the caller's own the `changes`, in the order of `each_child`.
void replace_children(const FieldType& type, void* value, std::span<Ref<>> changes);

/// A copy of the node with other children, which are moved from. Null if none differs.
Ref<> changed_copy(const Node& node, std::span<Ref<>> children, Null null);

/// The same, with null for an unchanged child. So what a pass leaves alone has no count touched.
inline Ref<> rebuilt_with(const Node& node, std::span<Ref<>> changes) {
  for (const Ref<>& change : changes) {
    if (change) return changed_copy(node, changes, Null::is_unchanged);
  }
  return nullptr;
}

inline const Summary& summary_of(const Node& node) { return header(node).summary; }
inline bool is_variable(const Node& node) { return type_of(node).identity == Identity::variable; }

/// Variables and distinct nodes: never merged, and never copied unless their fields change.
inline bool has_identity(const NodeType& type) {
  return type.identity == Identity::variable || type.identity == Identity::distinct;
}

/// What a node would know of itself, if this were its one field. O(the value, short of its nodes).
Summary summarize(const FieldType& type, const void* value);

}  // namespace congru::detail
