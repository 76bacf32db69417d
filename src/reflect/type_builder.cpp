// A node of a built type is one block of slots: its nearest C++ base, and then each field. A Blueprint has every slot's
// offset and default, so one set of hooks makes, copies and ends the nodes of all such types.
#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/map.hpp>
#include <congru/core/text.hpp>
#include <congru/core/value.hpp>
#include <congru/reflect/type_builder.hpp>

#include "core/generic_storage.hpp"
#include "core/unsealed.hpp"

namespace congru::reflect {
namespace {

using detail::Slot;

void copy_generic(const FieldType& type, void* value, const void* source) {
  detail::construct_generic(type, value);
  try {
    detail::assign(type, value, {type, source}, detail::Enums::by_number);
  } catch (...) {
    detail::destroy_generic(type, value);
    throw;
  }
}

Slot generic_slot(FieldType layout) {
  const auto type = std::make_shared<const FieldType>(std::move(layout));
  void* value = ::operator new(type->size);
  detail::construct_generic(*type, value);
  const auto end = [type](void* held) {
    detail::destroy_generic(*type, held);
    ::operator delete(held);
  };
  return {type->size, alignof(std::uint64_t), std::shared_ptr<const void>(value, end), nullptr, nullptr, 0, type};
}

/// Whether a value of one type may be stored as the other, and nothing is lost.
bool is_alike(const FieldType& a, const FieldType& b) {
  const auto is_alike_part = [](const Field& x, const Field& y) {
    return x.name == y.name && x.role == y.role && is_alike(x.type, y.type);
  };
  return a.kind == b.kind && (!detail::is_scalar(a.kind) || a.size == b.size) && a.is_map == b.is_map &&
         a.is_enum == b.is_enum && a.target == b.target && a.accepts == b.accepts &&
         std::ranges::equal(a.parts, b.parts, is_alike_part);
}

/// Gives a layout its storage, which is that of a C++ type where one fits.
Slot slot_for(FieldType& layout) {
  if (layout.kind == Kind::list && layout.parts.at(0).type.kind == Kind::ref) {
    const NodeType* target = layout.parts[0].type.target;
    layout = field_type<Array<Ref<>>>();
    layout.parts[0].type.target = target;
    return Slot::of(Array<Ref<>>());
  }
  using Shape = Array<std::int64_t>;
  using Attributes = Map<String, Value>;
  // Unlike generic storage, these copy in O(1), so a rebuilt node shares its shape and attributes with the old one.
  if (is_alike(layout, field_type<Shape>())) {
    layout = field_type<Shape>();
    return Slot::of(Shape());
  }
  if (is_alike(layout, field_type<Attributes>())) {
    layout = field_type<Attributes>();
    return Slot::of(Attributes());
  }
  detail::give_storage(layout);
  if (layout.kind == Kind::ref) return Slot::of(Ref<>());
  if (layout.kind == Kind::string) return Slot::of(String());
  return detail::is_scalar(layout.kind) ? Slot::of(std::uint64_t{0}) : generic_slot(layout);
}

/// The `data` of a built type. The first slot is the C++ base.
struct Blueprint {
  static const Blueprint& of(const NodeType& type) { return *static_cast<const Blueprint*>(type.data.get()); }

  /// A slot may need an alignment of 16.
  static std::size_t block_size(std::size_t size) { return (size + 15) / 16 * 16; }

  /// Sorts the slots by the fields that they hold.
  void sort_slots(const FieldType& record) {
    for (const Slot& slot : slots) {
      const auto field = std::ranges::find(record.parts, slot.offset, &Field::offset);
      const bool is_word = field != record.parts.end() && slot.size == sizeof(std::uint64_t);
      const Word word{slot.offset, slot.default_value.get()};
      if (is_word && detail::is_scalar(field->type.kind)) {
        numbers.push_back(word);
      } else if (is_word && field->type.kind == Kind::ref) {
        handles.push_back(word);
      } else if (is_word && field->type.kind == Kind::string) {
        texts.push_back(word);
      } else {
        others.push_back(slot);
      }
    }
  }

  /// Each slot is a copy of the original's, or of its default.
  [[nodiscard]] Node* construct(std::size_t size, const Node* original) const {
    auto* memory = static_cast<std::byte*>(detail::allocate_block(block_size(size)));
    std::size_t done = 0;
    try {
      for (; done < others.size(); ++done) {
        const Slot& slot = others[done];
        const void* source = original ? detail::at(original, slot.offset) : slot.default_value.get();
        slot.layout ? copy_generic(*slot.layout, memory + slot.offset, source)
                    : slot.copy(memory + slot.offset, source);
      }
    } catch (...) {
      destroy_others(memory, size, done);
      throw;
    }
    const auto source = [&](const Word& word) {
      return original ? detail::at(original, word.offset) : word.default_value;
    };
    for (const Word& word : numbers) std::memcpy(memory + word.offset, source(word), sizeof(std::uint64_t));
    for (const Word& word : handles) new (memory + word.offset) Ref<>(detail::node_at(source(word)));
    for (const Word& word : texts) new (memory + word.offset) String(detail::view_as<String>(source(word)));
    return std::launder(reinterpret_cast<Node*>(memory));
  }

  void destroy(const void* node, std::size_t size) const noexcept {
    auto* memory = static_cast<std::byte*>(const_cast<void*>(node));
    for (const Word& word : texts) std::destroy_at(reinterpret_cast<String*>(memory + word.offset));
    for (const Word& word : handles) std::destroy_at(reinterpret_cast<Ref<>*>(memory + word.offset));
    destroy_others(memory, size, others.size());
  }

  /// Ends the first `count`, and frees the node.
  void destroy_others(std::byte* memory, std::size_t size, std::size_t count) const noexcept {
    while (count-- != 0) {
      const Slot& slot = others[count];
      slot.layout ? detail::destroy_generic(*slot.layout, memory + slot.offset) : slot.destroy(memory + slot.offset);
    }
    detail::free_block(memory, block_size(size));
  }

  struct Word {
    std::size_t offset;
    const void* default_value;
  };

  std::vector<Slot> slots;
  std::vector<std::function<void(Node&)>> hooks;
  std::size_t commutes_offset = 0;
  // The same slots again. Most are one word, and need no call through a pointer.
  std::vector<Word> numbers = {}, handles = {}, texts = {};
  std::vector<Slot> others = {};
};

Node* create_built(const NodeType& type, const Node* original) {
  return Blueprint::of(type).construct(type.fields.size, original);
}

void destroy_built(const Node* node) noexcept {
  Blueprint::of(type_of(*node)).destroy(node, type_of(*node).fields.size);
}

void prepare_built(Node& node) {
  for (const auto& hook : Blueprint::of(type_of(node)).hooks) hook(node);
}

bool commutes_built(const Node& node) {
  return detail::view_as<bool>(detail::at(&node, Blueprint::of(type_of(node)).commutes_offset));
}

/// The nearest that is not abstract, or null.
const NodeType* declared_base(const NodeType* type) {
  while (type && !type->hooks.create) type = type->base;
  return type;
}

}  // namespace

std::shared_ptr<Node> draft(const NodeType& type) { return detail::start_draft(type, nullptr); }

FieldType with_line(const FieldType& record, std::string_view line) {
  std::vector<const Field*> unlisted;
  for (const auto* fields : {&record.parts, &record.derived}) {
    for (const Field& field : *fields) unlisted.push_back(&field);
  }
  FieldType ordered(Kind::record, record.size);
  detail::apply_line(ordered, line, [&](std::string_view name) {
    const auto found = std::ranges::find(unlisted, name, &Field::name);
    if (found == unlisted.end()) throw Error(fmt::format("its line lists {} twice, or it is not a field", quote(name)));
    Field field{.offset = (*found)->offset, .type = (*found)->type, .is_required = (*found)->is_required};
    unlisted.erase(found);
    return field;
  });
  if (!unlisted.empty()) throw Error(fmt::format("{} is missing from its line", quote(unlisted[0]->name)));
  return ordered;
}

FieldType with_defaults(FieldType record, FunctionRef<void(const FieldType&, void*)> set_defaults) {
  detail::give_storage(record);
  const Slot slot = generic_slot(record);
  set_defaults(record, const_cast<void*>(slot.default_value.get()));
  record.defaults = slot.default_value;
  return record;
}

TypeBuilder::TypeBuilder(std::string name, Identity identity)
    : type_{{Kind::record, sizeof(Node)}, std::move(name), identity}, slots_{Slot::of(Node())} {}

TypeBuilder& TypeBuilder::base(const NodeType& type, Slot slot) {
  if (type_.base || slots_.size() != 1) detail::fail("a type has one base, which comes before its fields");
  if (type_.identity == Identity::structural) type_.identity = type.identity;
  type_.base = &type;
  type_.fields = type.fields;
  type_.hooks = type.hooks;
  slots_ = {std::move(slot)};
  if (type.hooks.prepare && type.hooks.prepare != prepare_built) hooks_.insert(hooks_.begin(), type.hooks.prepare);
  return *this;
}

TypeBuilder& TypeBuilder::base(const NodeType& type) {
  const NodeType* declared = declared_base(&type);
  if (type.fields.size != (declared ? declared->fields.size : sizeof(Node)) ||
      (declared && declared->hooks.create != create_built && !declared->hooks.copy_to))
    throw Error(fmt::format("{} has fields that no line declares, or is over-aligned, so nothing can derive from it",
                            quote(type.name)));
  if (!declared) return base(type, Slot::of(Node()));
  if (declared->hooks.create == create_built) {
    const Blueprint& blueprint = Blueprint::of(*declared);
    base(*declared, blueprint.slots[0]);
    slots_ = blueprint.slots;
    hooks_.insert(hooks_.begin(), blueprint.hooks.begin(), blueprint.hooks.end());
  } else {
    const NodeHooks& hooks = declared->hooks;
    base(*declared, {declared->fields.size, alignof(std::max_align_t), declared->fields.defaults, hooks.copy_to,
                     hooks.destroy_at});
  }
  type_.base = &type;
  return *this;
}

TypeBuilder& TypeBuilder::field(std::string name, FieldType layout,
                                FunctionRef<void(const FieldType&, void*)> set_default) {
  Slot slot = slot_for(layout);
  set_default(layout, const_cast<void*>(slot.default_value.get()));
  return add(std::move(name), std::move(layout), std::move(slot));
}

TypeBuilder& TypeBuilder::add(std::string name, FieldType type, Slot slot) {
  slot.offset = (type_.fields.size + slot.alignment - 1) / slot.alignment * slot.alignment;
  type_.fields.size = slot.offset + slot.size;
  type_.fields.add(std::move(type), slot.offset).name = std::move(name);
  slots_.push_back(std::move(slot));
  return *this;
}

TypeBuilder& TypeBuilder::node_field(std::string name, const NodeType& target) {
  field<Ref<>>(std::move(name));
  type_.fields.parts.back().type.target = &target;
  return *this;
}

TypeBuilder& TypeBuilder::list_field(std::string name, const NodeType& target) {
  field<Array<Ref<>>>(std::move(name));
  type_.fields.parts.back().type.parts[0].type.target = &target;
  return *this;
}

TypeBuilder& TypeBuilder::line(std::string text) {
  line_ = std::move(text);
  return *this;
}

TypeBuilder& TypeBuilder::own_line(std::string text) {
  is_own_line_ = true;
  return line(std::move(text));
}

TypeBuilder& TypeBuilder::commutes_if(std::string field) {
  commutes_if_ = std::move(field);
  return *this;
}

TypeBuilder& TypeBuilder::prepare(std::function<void(Node&)> hook) {
  hooks_.push_back(std::move(hook));
  return *this;
}

NodeType TypeBuilder::finished() const {
  NodeType type = type_;
  const NodeType* inherited = declared_base(type.base);
  std::size_t commutes_offset =
      inherited && inherited->hooks.commutes == commutes_built ? Blueprint::of(*inherited).commutes_offset : 0;
  try {
    if (!commutes_if_.empty()) {
      const auto found = std::ranges::find(type.fields.parts, commutes_if_, &Field::name);
      if (found == type.fields.parts.end() || found->type.kind != Kind::boolean)
        detail::fail("commutes_if needs a bool field");
      commutes_offset = found->offset;
      type.hooks.commutes = commutes_built;
    }
    if (is_own_line_ && inherited) {
      FieldType own(Kind::record, type.fields.size);
      own.parts.assign(type.fields.parts.begin() + std::ssize(inherited->fields.parts), type.fields.parts.end());
      own = with_line(own, line_);
      type.fields.parts = inherited->fields.parts;
      std::ranges::move(own.parts, std::back_inserter(type.fields.parts));
      std::ranges::move(own.derived, std::back_inserter(type.fields.derived));
    } else if (!line_.empty()) {
      type.fields = with_line(type_.fields, line_);
    }
  } catch (const Error& error) {
    throw Error(fmt::format("node type {}: {}", quote(type.name), error.what()));
  }
  const auto blueprint = std::make_shared<Blueprint>(Blueprint{slots_, hooks_, commutes_offset});
  blueprint->sort_slots(type_.fields);
  type.fields.defaults = std::shared_ptr<const void>(
      blueprint->construct(type.fields.size, nullptr),
      [blueprint, size = type.fields.size](const void* node) { blueprint->destroy(node, size); });
  type.data = blueprint;
  type.hooks.create = create_built;
  type.hooks.destroy = destroy_built;
  type.hooks.prepare = hooks_.empty() ? nullptr : prepare_built;
  type.hooks.text = nullptr;  // The base's would hide the new fields.
  type.hooks.copy_to = nullptr;
  return type;
}

}  // namespace congru::reflect
