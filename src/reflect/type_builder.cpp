#include <fmt/format.h>

#include <algorithm>
#include <congru/core/text.hpp>
#include <congru/reflect/type_builder.hpp>

namespace congru::reflect {
namespace {

using detail::Slot;

/// The `data` of a built type. The first slot is the C++ base.
struct Blueprint {
  static const Blueprint& of(const NodeType& type) { return *static_cast<const Blueprint*>(type.data.get()); }

  /// A slot may need an alignment of 16.
  static std::size_t block_size(std::size_t size) { return (size + 15) / 16 * 16; }

  /// Each slot is a copy of the original's, or of its default.
  [[nodiscard]] Node* construct(std::size_t size, const Node* original) const {
    auto* memory = static_cast<std::byte*>(detail::allocate_block(block_size(size)));
    std::size_t done = 0;
    try {
      for (; done < slots.size(); ++done) {
        const Slot& slot = slots[done];
        slot.copy(memory + slot.offset,
                  original ? reinterpret_cast<const std::byte*>(original) + slot.offset : slot.default_value.get());
      }
    } catch (...) {
      destroy(memory, size, done);
      throw;
    }
    return std::launder(reinterpret_cast<Node*>(memory));
  }

  void destroy(const void* node, std::size_t size, std::size_t count) const noexcept {
    auto* memory = static_cast<std::byte*>(const_cast<void*>(node));
    while (count-- != 0) slots[count].destroy(memory + slots[count].offset);
    detail::free_block(memory, block_size(size));
  }

  std::vector<Slot> slots;
  std::vector<std::function<void(Node&)>> hooks;
};

Node* create_built(const NodeType& type, const Node* original) {
  return Blueprint::of(type).construct(type.fields.size, original);
}

void destroy_built(const Node* node) noexcept {
  const Blueprint& blueprint = Blueprint::of(type_of(*node));
  blueprint.destroy(node, type_of(*node).fields.size, blueprint.slots.size());
}

void prepare_built(Node& node) {
  for (const auto& hook : Blueprint::of(type_of(node)).hooks) hook(node);
}

FieldType in_line_order(const FieldType& record, std::string_view line) {
  std::vector<const Field*> unlisted;
  for (const auto* fields : {&record.parts, &record.derived}) {
    for (const Field& field : *fields) unlisted.push_back(&field);
  }
  FieldType ordered(Kind::record, record.size);
  detail::apply_line(ordered, line, [&](std::string_view name) {
    const auto found = std::ranges::find(unlisted, name, &Field::name);
    if (found == unlisted.end()) throw Error(fmt::format("its line lists {} twice, or it is not a field", quote(name)));
    Field field{.offset = (*found)->offset, .type = (*found)->type};
    unlisted.erase(found);
    return field;
  });
  if (!unlisted.empty()) throw Error(fmt::format("{} is missing from its line", quote(unlisted[0]->name)));
  return ordered;
}

}  // namespace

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
  if (type.hooks.create != create_built)
    throw Error(fmt::format("{} is a C++ type, so derive with base<T>()", quote(type.name)));
  const Blueprint& blueprint = Blueprint::of(type);
  base(type, blueprint.slots[0]);
  slots_ = blueprint.slots;
  hooks_.insert(hooks_.begin(), blueprint.hooks.begin(), blueprint.hooks.end());
  return *this;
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

TypeBuilder& TypeBuilder::prepare(std::function<void(Node&)> hook) {
  hooks_.push_back(std::move(hook));
  return *this;
}

const NodeType& TypeBuilder::declare() const {
  NodeType type = type_;
  try {
    if (!line_.empty()) type.fields = in_line_order(type_.fields, line_);
  } catch (const Error& error) {
    throw Error(fmt::format("node type {}: {}", quote(type.name), error.what()));
  }
  const auto blueprint = std::make_shared<const Blueprint>(Blueprint{slots_, hooks_});
  type.fields.defaults = std::shared_ptr<const void>(blueprint->construct(type.fields.size, nullptr),
                                                     [blueprint, size = type.fields.size](const void* node) {
                                                       blueprint->destroy(node, size, blueprint->slots.size());
                                                     });
  type.data = blueprint;
  type.hooks.create = create_built;
  type.hooks.destroy = destroy_built;
  type.hooks.prepare = hooks_.empty() ? nullptr : prepare_built;
  type.hooks.text = nullptr;  // The base's would hide the new fields.
  return register_type(std::move(type));
}

}  // namespace congru::reflect
