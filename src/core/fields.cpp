#include <fmt/format.h>

#include <congru/core/fields.hpp>

#include "core/boxes.hpp"
#include "core/unsealed.hpp"

namespace congru::detail {
namespace {

/// The new children of a value, in order.
struct Replacements {
  [[nodiscard]] bool differs(const Node* old) const { return next->get() != old && (*next || null == Null::is_stored); }

  /// Passes over those of a value, unless one differs.
  bool skip_unchanged(const FieldType& type, const void* value) {
    Replacements ahead = *this;
    bool is_changed = false;
    each_child(type, value, [&](Child child) { is_changed |= ahead.differs(child.node), ++ahead.next; });
    if (!is_changed) *this = ahead;
    return !is_changed;
  }

  void store(const FieldType& type, void* value) {
    if (skip_unchanged(type, value)) return;
    if (type.kind == Kind::ref) {
      store_node(type, value, std::move(*next++));
    } else if (type.edit) {
      type.edit(value, [&](void* element) { store(element_type(type), element); });
    } else {
      each_part(type, value, [&](const FieldType& part, const void* at) { store(part, const_cast<void*>(at)); });
    }
  }

  Ref<>* next;
  Null null;
};

bool accepts_next(const FieldType& type, const void* value, const Ref<>*& next) {
  if (type.kind == Kind::ref) return !node_at(value) || !*next++ || accepts(type, type_of(*next[-1]));
  bool fits = true;
  if (type.holds_nodes)
    each_part(type, value, [&](const FieldType& part, const void* at) { fits &= accepts_next(part, at, next); });
  return fits;
}

bool accepts_all(const Node& node, std::span<const Ref<>> children) {
  const Ref<>* next = children.data();
  return accepts_next(type_of(node).fields, &node, next);
}

/// The copy takes no count of a child that it does not keep, which would be two atomic writes. Null if a child does not
/// fit, or is deeper than the node's own fields.
Node* flat_copy(const Node& node, Replacements children) {
  const NodeType& type = type_of(node);
  const Ref<>* next = children.next;
  for (const Field& field : type.fields.parts) {
    if (!field.type.holds_nodes) continue;
    if (field.type.kind != Kind::ref || !accepts_next(field.type, at(&node, field), next)) return nullptr;
  }
  Node* copy = start_flat_copy(Node::operator new(type.fields.size), node);
  for (const std::uint32_t offset : type.fields.handles) {
    const Node* old = node_at(at(&node, offset));
    if (!old) continue;
    *children.next || children.null == Null::is_stored ? void(new (at(copy, offset)) Ref<>(std::move(*children.next)))
                                                       : header(*old).count.retain();
    ++children.next;
  }
  return copy;
}

}  // namespace

void store_node(const FieldType& type, void* ref, Ref<> node) {
  if (node && !accepts(type, type_of(*node))) {
    throw Error(fmt::format("a {} cannot stand in this field", type_of(*node).name));
  }
  const Ref<> previous(Adopt{}, node_at(ref));
  const Node* stored = node.detach();
  std::memcpy(ref, static_cast<const void*>(&stored), sizeof(void*));
}

void replace_children(const FieldType& type, void* value, std::span<Ref<>> changes) {
  Replacements{changes.data(), Null::is_unchanged}.store(type, value);
}

Unsealed changed_draft(const Node& node, std::span<Ref<>> children, Null null) {
  Replacements replacements{children.data(), null};
  bool is_changed = false;
  each_child(node, [&](Child child) { is_changed |= replacements.differs(child.node), ++replacements.next; });
  if (!is_changed) return {nullptr, nullptr};
  replacements.next = children.data();
  if (Node* copy = type_of(node).is_flat ? flat_copy(node, replacements) : nullptr)
    return {copy, type_of(node).hooks.destroy};

  // A box is known by its layout, so the C++ type that it happens to have must not refuse a node.
  const bool is_too_narrow = type_of(node).identity == Identity::box && !accepts_all(node, children);
  const NodeType& type = is_too_narrow ? generic_box(type_of(node)) : type_of(node);
  Unsealed copy = start_draft(type, &node);
  for (const Field& field : type.fields.parts) {
    try {
      replacements.store(field.type, at(copy.get(), field));
    } catch (const Error& error) {
      throw Error(fmt::format("{}.{}: {}", type.name, field.name, error.what()));
    }
  }
  return copy;
}

Ref<> changed_copy(const Node& node, std::span<Ref<>> children, Null null) {
  Unsealed draft = changed_draft(node, children, null);
  return draft ? finish_draft(std::move(draft), &node) : nullptr;
}

}  // namespace congru::detail
