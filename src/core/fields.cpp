// Copies of nodes and values with other children.
#include <fmt/format.h>

#include <algorithm>
#include <congru/core/fields.hpp>
#include <congru/core/stack.hpp>
#include <functional>

#include "core/boxes.hpp"
#include "core/unsealed.hpp"

namespace congru::detail {
namespace {

using NewChildren = Stack<NewChild, 8>;

void require_fit(const FieldType& ref, const Node* old, const Ref<>& node) {
  if (!node || (old && &type_of(*old) == &type_of(*node)) || accepts(ref, type_of(*node))) return;
  throw Error(fmt::format("a {} cannot stand in this field", type_of(*node).name));
}

/// Puts new children into one holder, whose children they count.
class NestedEdit {
 public:
  explicit NestedEdit(std::span<NewChild> children) : children_(children) {}

  void store(const FieldType& type, void* value) {
    if (skip_unchanged(type, value)) return;
    if (type.kind == Kind::ref) {
      store_node(type, value, std::move(children_.front().node));
      children_ = children_.subspan(1);
      ++passed_;
    } else if (type.edit) {
      type.edit(value, [&](void* element) { store(element_type(type), element); });
    } else {
      each_part(type, value, [&](const FieldType& part, const void* at) { store(part, const_cast<void*>(at)); });
    }
  }

  /// Whether each fits its place. This stands for `store`.
  bool fits(const FieldType& type, const void* value) {
    if (skip_unchanged(type, value)) return true;
    bool does_fit = true;
    if (type.kind == Kind::ref) {
      does_fit = !children_.front().node || accepts(type, type_of(*children_.front().node));
      children_ = children_.subspan(1);
      ++passed_;
    } else {
      each_part(type, value, [&](const FieldType& part, const void* at) { does_fit &= fits(part, at); });
    }
    return does_fit;
  }

 private:
  bool skip_unchanged(const FieldType& type, const void* value) {
    if (children_.empty()) return true;
    std::size_t end = passed_;
    each_child(type, value, [&](Child /*child*/) { ++end; });
    if (children_.front().position.index < end) return false;
    passed_ = end;
    return true;
  }

  std::span<NewChild> children_;
  std::size_t passed_ = 0;
};

/// A box is known by its layout, so the C++ type that it happens to have must not refuse a node.
Unsealed changed_box(const Node& box, std::span<NewChild> children) {
  const Field& items = type_of(box).fields.parts[0];
  if (items.type.reset) {  // The generic box has no such list, so count the children instead.
    const void* first = items.type.data(at(&box, items));
    std::uint32_t element = 0;
    std::uint32_t nulls = 0;
    for (NewChild& child : children) {
      for (; element < child.position.index; ++element)
        nulls += node_at(element_at(items.type, first, element)) ? 0U : 1U;
      child.position.index -= nulls;
    }
  }
  const bool fits = NestedEdit(children).fits(items.type, at(&box, items));
  Unsealed copy = start_draft(fits ? type_of(box) : generic_box(type_of(box)), &box);
  const Field& copied = type_of(*copy).fields.parts[0];
  NestedEdit(children).store(copied.type, at(copy.get(), copied));
  return copy;
}

/// The new list takes no count of an element that it does not keep, which would be two atomic writes.
void store_handles(const FieldType& list, void* value, const void* old_value, std::span<NewChild> children) {
  const Contents old = list.contents(old_value);
  auto* handles = static_cast<Ref<>*>(list.reset(value, old.count));
  auto next = children.begin();
  for (std::size_t i = 0; i < old.count; ++i) {
    const Ref<>& before = static_cast<const Ref<>*>(old.data)[i];
    if (next == children.end() || next->position.index != i) {
      new (handles + i) Ref<>(before);
      continue;
    }
    require_fit(element_type(list), before.get(), next->node);
    new (handles + i) Ref<>(std::move(next->node));
    ++next;
  }
}

/// Nor does a flat copy. Null if a child does not fit, or one is deeper than the node's own fields.
Node* flat_copy(const Node& node, std::span<NewChild> children) {
  const FieldType& fields = type_of(node).fields;
  auto next = children.begin();
  for (std::size_t i = 0; i < fields.holders.size(); ++i) {
    if (fields.holders[i].is != FieldHolder::Is::handle) return nullptr;
    if (next == children.end() || next->position.holder != i) continue;
    if (next->node && !accepts(fields.parts[fields.holders[i].part].type, type_of(*next->node))) return nullptr;
    ++next;
  }
  Node* copy = start_flat_copy(Node::operator new(fields.size), node);
  next = children.begin();
  for (std::size_t i = 0; i < fields.holders.size(); ++i) {
    void* handle = at(copy, fields.holders[i].offset);
    if (next != children.end() && next->position.holder == i) {
      new (handle) Ref<>(std::move(next->node));
      ++next;
    } else if (const Node* kept = node_at(handle)) {
      header(*kept).count.retain();
    }
  }
  return copy;
}

Unsealed changed_draft(const Node& node, std::span<NewChild> children) {
  const NodeType& type = type_of(node);
  if (Node* copy = type.is_flat ? flat_copy(node, children) : nullptr) return {copy, type.hooks.destroy};
  if (type.identity == Identity::box) return changed_box(node, children);
  Unsealed copy = start_draft(type, &node);
  while (!children.empty()) {
    const FieldHolder& holder = type.fields.holders[children[0].position.holder];
    const Field& field = type.fields.parts[holder.part];
    std::size_t count = 1;
    while (count < children.size() && children[count].position.holder == children[0].position.holder) ++count;
    void* value = at(copy.get(), holder.offset);
    try {
      if (holder.is == FieldHolder::Is::handle) {
        store_node(field.type, value, std::move(children[0].node));
      } else if (holder.is == FieldHolder::Is::handles) {
        store_handles(field.type, value, at(&node, holder.offset), children.first(count));
      } else {
        NestedEdit(children.first(count)).store(field.type, value);
      }
    } catch (const Error& error) {
      throw Error(fmt::format("{}.{}: {}", type.name, field.name, error.what()));
    }
    children = children.subspan(count);
  }
  return copy;
}

bool differs(const Ref<>& now, const Node& old, Null null) { return now ? now.get() != &old : null == Null::is_stored; }

}  // namespace

void store_node(const FieldType& type, void* ref, Ref<> node) {
  require_fit(type, node_at(ref), node);
  const Ref<> previous(Adopt{}, node_at(ref));
  const Node* stored = node.detach();
  std::memcpy(ref, static_cast<const void*>(&stored), sizeof(void*));
}

Ref<> changed_copy(const Node& node, std::span<NewChild> children) {
  return finish_draft(changed_draft(node, children), &node);
}

void replace_children(const FieldType& type, void* value, std::span<NewChild> children) {
  NestedEdit(children).store(type, value);
}

Unsealed changed_draft(const Node& node, std::span<Ref<>> children, Null null) {
  NewChildren changed;
  Ref<>* next = children.data();
  const auto skips = [&](const FieldHolder& /*holder*/, std::size_t boxes) {
    const bool stays =
        null == Null::is_unchanged && std::none_of(next, next + boxes, std::mem_fn(&Ref<>::operator bool));
    if (stays) next += boxes;
    return stays;
  };
  each_held(node, skips, [&](Child child, Position position) {
    Ref<>& now = *next++;
    if (differs(now, *child.node, null)) changed.push({position, std::move(now)});
  });
  return changed.empty() ? Unsealed(nullptr, nullptr) : changed_draft(node, changed.from(0));
}

Ref<> changed_copy(const Node& node, std::span<Ref<>> children, Null null) {
  Unsealed draft = changed_draft(node, children, null);
  return draft ? finish_draft(std::move(draft), &node) : nullptr;
}

void replace_children(const FieldType& type, void* value, std::span<Ref<>> changes) {
  NewChildren changed;
  std::uint32_t index = 0;
  each_child(type, value, [&](Child child) {
    if (differs(changes[index], *child.node, Null::is_unchanged)) changed.push({{0, index}, std::move(changes[index])});
    ++index;
  });
  replace_children(type, value, changed.from(0));
}

}  // namespace congru::detail
