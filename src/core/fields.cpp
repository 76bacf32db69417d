#include <fmt/format.h>

#include <congru/core/fields.hpp>

#include "core/boxes.hpp"

namespace congru::detail {
namespace {

void replace_next(const FieldType& type, void* value, Ref<>*& next) {
  if (!type.holds_nodes) return;
  if (type.kind == Kind::ref) {
    if (node_at(value)) store_node(type, value, std::move(*next++));
  } else if (type.edit) {
    type.edit(value, [&](void* element) { replace_next(element_type(type), element, next); });
  } else {
    each_part(type, value, [&](const FieldType& part, const void* address) {
      replace_next(part, const_cast<void*>(address), next);
    });
  }
}

bool differ(const FieldType& type, const void* value, std::span<const Ref<>> children) {
  bool changed = false;
  auto next = children.begin();
  each_child(type, value, [&](Child child) { changed |= (next++)->get() != child.node; });
  return changed;
}

bool accepts(const FieldType& ref, const Node& node) {
  return (!ref.accepts || ref.accepts(type_of(node))) && (!ref.target || is_a(type_of(node), *ref.target));
}

bool accepts_next(const FieldType& type, const void* value, const Ref<>*& next) {
  if (type.kind == Kind::ref) return !node_at(value) || !*next++ || accepts(type, *next[-1]);
  bool fits = true;
  if (type.holds_nodes)
    each_part(type, value, [&](const FieldType& part, const void* at) { fits &= accepts_next(part, at, next); });
  return fits;
}

bool accepts_all(const Node& node, std::span<const Ref<>> children) {
  const Ref<>* next = children.data();
  return accepts_next(type_of(node).fields, &node, next);
}

}  // namespace

void store_node(const FieldType& type, void* ref, Ref<> node) {
  if (node && !accepts(type, *node)) {
    throw Error(fmt::format("a {} cannot stand in this field", type_of(*node).name));
  }
  const Ref<> previous(Adopt{}, node_at(ref));
  const Node* stored = node.detach();
  std::memcpy(ref, static_cast<const void*>(&stored), sizeof(void*));
}

void replace_children(const FieldType& type, void* value, std::span<Ref<>> children) {
  Ref<>* next = children.data();
  if (differ(type, value, children)) replace_next(type, value, next);
}

Ref<> rebuilt_with(const Node& node, std::span<Ref<>> children) {
  if (!differ(type_of(node).fields, &node, children)) return ref_to(node);
  // A box is known by its layout, so the C++ type that it happens to have must not refuse a node.
  const bool is_too_narrow = type_of(node).identity == Identity::box && !accepts_all(node, children);
  const NodeType& type = is_too_narrow ? generic_box(type_of(node)) : type_of(node);
  return make_node(type, &node, [&](Node& copy) {
    Ref<>* next = children.data();
    for (const Field& field : type.fields.parts) {
      try {
        replace_next(field.type, at(&copy, field), next);
      } catch (const Error& error) {
        throw Error(fmt::format("{}.{}: {}", type.name, field.name, error.what()));
      }
    }
  });
}

}  // namespace congru::detail
