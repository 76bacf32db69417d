// Reading and editing values through their descriptions.
#pragma once

#include <congru/core/node.hpp>
#include <cstring>
#include <span>

namespace congru::detail {

using FieldGroup = FieldType::Group;
using FieldHolder = FieldType::Holder;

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

[[gnu::always_inline]] inline bool same_leaf(const FieldType& type, const void* a, const void* b) {
  if (type.kind == Kind::string) return view_as<String>(a) == view_as<String>(b);
  if (is_scalar(type.kind)) return scalar_bits(type, a) == scalar_bits(type, b);
  return type.kind == Kind::bytes ? view_as<Bytes>(a) == view_as<Bytes>(b) : text_of(type, a) == text_of(type, b);
}

/// What a choice holds.
inline AnyView held_by(const FieldType& choice, const void* value) {
  const Contents held = choice.contents(value);
  return {choice.parts[held.count].type, held.data};
}

inline const FieldType& element_type(const FieldType& container) { return container.parts[0].type; }

inline const void* element_at(const FieldType& list, const void* first, std::size_t index) {
  return static_cast<const std::byte*>(first) + index * element_type(list).size;
}

/// Calls `f` with the address of each element of a list, map or set.
template <class F>
void each_element(const FieldType& type, const void* value, const Contents& contents, const F& f) {
  if (!contents.data && contents.count != 0) return type.each(value, f);
  const std::size_t size = element_type(type).size;
  for (std::size_t i = 0, count = contents.count; i < count; ++i) f(at(contents.data, i * size));
}
template <class F>
void each_element(const FieldType& type, const void* value, const F& f) {
  each_element(type, value, type.contents(value), f);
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

/// Calls `f(Child)` for each non-null handle in a value, ignored fields included, in declaration order.
template <class F>
void each_child(const FieldType& type, const void* value, const F& f, bool shared = false) {
  if (type.kind == Kind::ref) {
    if (const Node* node = node_at(value)) f(Child{node, shared});
  } else if (!type.holds_nodes) {
    return;
  } else if (type.kind == Kind::record) {
    for (const FieldHolder& holder : type.holders)
      each_child(type.parts[holder.part].type, at(value, holder.offset), f, shared);
  } else if (type.kind == Kind::choice) {
    const AnyView held = held_by(type, value);
    if (held.type->holds_nodes) each_child(*held.type, held.data, f, shared);
  } else {
    const Contents contents = type.contents(value);
    each_element(type, value, contents, [&](const void* element) {
      each_child(element_type(type), element, f, shared || contents.is_shared);
    });
  }
}

/// Where a node holds a child.
struct Position {
  std::uint32_t holder;  ///< Among its type's.
  std::uint32_t index;   ///< In a list of handles, the element's. Elsewhere it counts the holder's children.
};

inline constexpr auto skip_plain_data = [](const FieldHolder& /*holder*/, std::size_t /*boxes*/) { return true; };
inline constexpr auto visit_plain_data = [](const FieldHolder& /*holder*/, std::size_t /*boxes*/) { return false; };

/// Calls `f(Child, Position)` for a node's children, in the same order. At a field that is known to be `PlainData`, it
/// asks `skips(holder, boxes)` whether to leave out those children.
template <class Skips, class F>
[[gnu::always_inline]] inline void each_held(const Node& node, const Skips& skips, const F& f) {
  const FieldType& fields = type_of(node).fields;
  std::uint32_t next = 0;
  for (const FieldHolder& holder : fields.holders) {
    const std::uint32_t number = next++;
    const void* value = at(&node, holder.offset);
    if (holder.is == FieldHolder::Is::handle) {
      if (const Node* child = node_at(value)) f(Child{child, false}, Position{number, 0});
      continue;
    }
    if (holder.is != FieldHolder::Is::other) {
      const Contents contents = holder.contents(value);
      if (holder.is == FieldHolder::Is::handles) {
        for (std::uint32_t i = 0; i < contents.count; ++i) {
          if (const Node* child = node_at(at(contents.data, i * sizeof(Ref<>))))
            f(Child{child, contents.is_shared}, Position{number, i});
        }
        continue;
      }
      const PlainData plain = contents.plain_data();
      if (contents.count == 0 || (plain && (plain.boxes() == 0 || skips(holder, plain.boxes())))) continue;
    }
    std::uint32_t index = 0;
    each_child(fields.parts[holder.part].type, value, [&](Child child) { f(child, Position{number, index++}); });
  }
}

template <class F>
[[gnu::always_inline]] inline void each_child(const Node& node, const F& f) {
  each_held(node, visit_plain_data,
            [&](Child child, Position /*position*/) __attribute__((always_inline)) { f(child); });
}

/// A new child, which may be null, in the place of another.
struct NewChild {
  Position position;
  Ref<> node;
};

/// A copy of the node with those children, which are in order, and are moved from.
Ref<> changed_copy(const Node& node, std::span<NewChild> children);
/// The same for a value of the caller's own, in place. The whole value is one holder, which counts its children.
void replace_children(const FieldType& type, void* value, std::span<NewChild> children);

/// What a null means in a list that has something for each child, in the order of `each_child`.
enum class Null : std::uint8_t { is_unchanged, is_stored };

/// These take such a list. The copy is null if no child differs.
Ref<> changed_copy(const Node& node, std::span<Ref<>> children, Null null);
void replace_children(const FieldType& type, void* value, std::span<Ref<>> changes);

/// The same, with null for an unchanged child. So what a pass leaves alone has no count touched.
inline Ref<> rebuilt_with(const Node& node, std::span<Ref<>> changes) {
  for (const Ref<>& change : changes) {
    if (change) return changed_copy(node, changes, Null::is_unchanged);
  }
  return nullptr;
}

inline const Summary& summary_of(const Node& node) { return header(node).summary; }
/// False proves that the term has no node of those types. O(1).
inline bool may_hold(const Node& term, TypeMask types) { return (summary_of(term).types & types) != 0; }
inline bool is_variable(const Node& node) { return type_of(node).identity == Identity::variable; }

/// Variables and distinct nodes: never merged, and never copied unless their fields change.
inline bool has_identity(const NodeType& type) {
  return type.identity == Identity::variable || type.identity == Identity::distinct;
}

/// What a node would know of itself, if this were its one field. O(the value, short of its nodes).
Summary summarize(const FieldType& type, const void* value);

}  // namespace congru::detail
