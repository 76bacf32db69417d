#include <fmt/format.h>

#include <algorithm>
#include <congru/core/fields.hpp>
#include <congru/core/text.hpp>
#include <list>
#include <map>
#include <set>
#include <typeindex>

#include "core/boxes.hpp"
#include "core/demangle.hpp"
#include "core/layout.hpp"
#include "core/process_lock.hpp"
#include "core/seed.hpp"

namespace congru {
namespace {

struct Registry {
  std::multimap<std::string, NodeType, std::less<>> types;
  std::multimap<std::string, const NodeType& (*)(), std::less<>> announced;
  std::map<std::type_index, NodeType> abstract_classes;
  std::list<NodeType> abstract_types;
  detail::TypeMask next_bit = 1;
};

/// Needs the ProcessLock. Never destroyed: nodes in static objects may outlive any other static.
Registry& registry() {
  static Registry& instance = *new Registry;
  return instance;
}

/// Shared libraries each describe a type for themselves. It is one type if C++ calls it by one name.
bool same_cpp_type(const NodeType& a, const NodeType& b) {
  return a.cpp_type && b.cpp_type ? *a.cpp_type == *b.cpp_type : a.cpp_type == b.cpp_type;
}

bool is_same_declaration(const NodeType& a, const NodeType& b) {
  return same_cpp_type(a, b) && a.identity == b.identity && a.base == b.base && a.fields.size == b.fields.size &&
         detail::stored_layout(a.fields) == detail::stored_layout(b.fields);
}

std::string declaration(const NodeType& type) { return type.cpp_name + signature(type.fields); }

/// For a type in its final place.
const NodeType& with_lineage(NodeType& type) {
  type.lineage = type.base ? type.base->lineage : std::vector<const NodeType*>();
  type.depth = type.lineage.size();
  type.lineage.push_back(&type);
  for (std::size_t i = 0; i < std::size(type.first_of_lineage); ++i)
    type.first_of_lineage[i] = i <= type.depth ? type.lineage[i] : nullptr;
  type.family_bits = 0;
  for (const NodeType* base : type.lineage) __atomic_fetch_or(&base->family_bits, type.bit, __ATOMIC_RELAXED);
  return type;
}

template <class Work>
auto naming_errors(std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(fmt::format("node type {}: {}", quote(name), error.what()));
  }
}

void check_and_decode(NodeType& type) {
  using detail::fail;
  if (type.name.empty()) fail("it needs a name");
  if (!type.hooks.create || !type.hooks.destroy) fail("it needs the hooks create and destroy");
  if (type.base && (type.base->lineage.empty() || type.base->lineage.back() != type.base ||
                    type.fields.size < type.base->fields.size))
    fail("its base must be a type that the registry gave, and no larger than itself");
  if (type.identity > Identity::box) fail("its identity is unknown");
  if ((type.identity == Identity::box) != type.name.starts_with(std::string(detail::box_prefix) + '{') ||
      (type.identity == Identity::box && (type.fields.parts.size() != 1 || !type.hooks.same_items)))
    fail("boxes, and their names, are for Value alone");
  if (type.fields.kind != Kind::record || type.fields.size < sizeof(Node))
    fail("its fields must be a record after a Node");
  for (const auto* fields : {&type.fields.parts, &type.fields.derived}) {
    for (const Field& field : *fields) {
      if (field.name.empty() || field.offset < sizeof(Node))
        fail("each field needs a name, and a place after the Node");
    }
  }
  if (!type.fields.derived.empty() && !type.hooks.prepare) fail("derived() needs a canonicalize() that sets it");
  type.fields.commutes = type.hooks.commutes;
  detail::decode(type.fields);
  type.is_flat &= type.fields.is_flat;
}

/// Needs the ProcessLock. It takes the name from an earlier type, unless it is a box.
const NodeType& add_type(NodeType type) {
  type.name_hash = hash_combine(detail::process_seed(), hash_value(type.name));
  type.is_in_struct_order = std::ranges::is_sorted(type.fields.parts, {}, &Field::offset);
  type.printable_name = printable(type.name);
  detail::TypeMask& next_bit = registry().next_bit;
  type.bit = type.identity == Identity::box ? 0 : std::exchange(next_bit, std::rotl(next_bit, 1));
  std::string name = type.name;
  auto& types = registry().types;
  const auto place = type.identity == Identity::box ? types.upper_bound(name) : types.lower_bound(name);
  return with_lineage(types.emplace_hint(place, std::move(name), std::move(type))->second);
}

}  // namespace

const NodeType& detail::declare(const NodeLine& declaration) {
  NodeType type{{Kind::record, 0}, std::string(declaration.name), declaration.identity, declaration.hooks};
  const std::shared_ptr<Node> sample(type.hooks.create(type, nullptr), type.hooks.destroy);
  type.fields = naming_errors(type.name, [&] { return describe_record(declaration.line, sample); });
  if (type.identity == Identity::box) type.name = std::string(box_prefix) + signature(type.fields);
  type.base = declaration.base();
  type.cpp_type = declaration.cpp_type;
  type.is_flat = declaration.alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__;
  type.cpp_name = demangle(declaration.cpp_type->name());
  return register_type(std::move(type));
}

const NodeType& register_type(NodeType type) {
  naming_errors(type.name, [&] { check_and_decode(type); });
  const detail::ProcessLock lock;
  auto& types = registry().types;
  const auto [begin, end] = types.equal_range(type.name);
  for (auto entry = begin; entry != end; ++entry) {
    if (is_same_declaration(entry->second, type)) return entry->second;
    if (type.identity == Identity::box) continue;  // Its name is its layout, which several C++ types may have.
    throw Error(fmt::format("node type '{}' is declared twice: as {} and as {}", type.name, declaration(entry->second),
                            declaration(type)));
  }
  return add_type(std::move(type));
}

const NodeType& register_again(NodeType type) {
  naming_errors(type.name, [&] { check_and_decode(type); });
  const detail::ProcessLock lock;
  if (const NodeType* old = find_type(type.name); old && old->cpp_type)
    throw Error(fmt::format("node type {} is declared in C++ already, as {}", quote(type.name), old->cpp_name));
  return add_type(std::move(type));
}

const NodeType& register_abstract(std::string name, const NodeType* base) {
  NodeType type{
      .fields = {Kind::record, base ? base->fields.size : sizeof(Node)}, .name = std::move(name), .base = base};
  const detail::ProcessLock lock;
  return with_lineage(registry().abstract_types.emplace_back(std::move(type)));
}

std::vector<std::string> type_names() {
  const detail::ProcessLock lock;
  std::set<std::string> names;
  for (const auto& [name, declare] : registry().announced) names.insert(name);
  for (const auto& [name, type] : registry().types) names.insert(name);
  std::erase_if(names, [](const std::string& name) { return name.empty() || name.starts_with(detail::box_prefix); });
  return {names.begin(), names.end()};
}

const NodeType& detail::abstract_class(const std::type_info& cpp_type, const NodeType* base, std::size_t size) {
  const std::string name = demangle(cpp_type.name());
  NodeType type{.fields = {Kind::record, size}, .name = name, .base = base, .cpp_type = &cpp_type, .cpp_name = name};
  const ProcessLock lock;
  const auto [entry, is_new] = registry().abstract_classes.emplace(cpp_type, std::move(type));
  return is_new ? with_lineage(entry->second) : entry->second;
}

bool detail::announce(std::string_view name, const NodeType& (*declare)()) {
  const detail::ProcessLock lock;
  registry().announced.emplace(name, declare);
  return true;
}

std::vector<const NodeType*> detail::types_named(std::string_view name) {
  const ProcessLock lock;
  const auto [begin, end] = registry().announced.equal_range(name.starts_with(box_prefix) ? "" : name);
  for (auto entry = begin; entry != end; ++entry) entry->second();
  std::vector<const NodeType*> found;
  for (auto [entry, last] = registry().types.equal_range(name); entry != last; ++entry) found.push_back(&entry->second);
  return found;
}

const NodeType* find_type(std::string_view name) {
  const std::vector<const NodeType*> found = detail::types_named(name);
  return found.empty() ? nullptr : found.front();
}

}  // namespace congru
