#include <fmt/format.h>

#include <map>
#include <mutex>
#include <typeinfo>

#include "core/demangle.hpp"
#include "core/fields.hpp"
#include "core/seed.hpp"

namespace congru {
namespace {

struct Registry {
  std::recursive_mutex mutex;
  std::multimap<std::string, NodeType, std::less<>> types;
  std::multimap<std::string, const NodeType& (*)(), std::less<>> announced;
};

/// Never destroyed: nodes in static objects may outlive any other static.
Registry& registry() {
  static Registry& instance = *new Registry;
  return instance;
}

std::string role_prefix(const Field& field) {
  switch (field.role) {
    case Role::contents:
      return "contents ";
    case Role::ignored:
      return "ignored ";
    case Role::pair:
    case Role::paired:
    case Role::multiset:
      return "commutative ";
    case Role::binder:
      return fmt::format("binds{} ", field.scope);
    default:
      return "";
  }
}

std::string join_parts(const FieldType& type, char separator) {
  std::string text;
  for (const Field& part : type.parts) {
    if (&part != type.parts.data()) text += separator;
    text += role_prefix(part) + part.name + (part.name.empty() ? "" : ":") + signature(part.type);
  }
  return text;
}

/// Shared libraries each describe a type for themselves. It is one type if C++ calls it by one name.
bool same_cpp_type(const NodeType& a, const NodeType& b) {
  return a.probe && b.probe ? typeid(*a.probe) == typeid(*b.probe) : a.probe == b.probe;
}

std::string declaration(const NodeType& type) {
  const std::string probe = type.probe ? detail::demangle(typeid(*type.probe).name()) : "";
  const std::size_t open = probe.find('<') + 1;
  return probe.substr(open, probe.size() - open - 1) + signature(type.fields);
}

}  // namespace

FieldType::FieldType(Kind kind, std::size_t size) noexcept : kind(kind), size(size) {}
FieldType::FieldType(FieldType&&) noexcept = default;
FieldType& FieldType::operator=(FieldType&&) noexcept = default;
FieldType::~FieldType() = default;

Field& FieldType::add(FieldType type, std::size_t offset) {
  holds_nodes |= type.holds_nodes;
  return parts.emplace_back(Field{offset, Role::counted, 0, std::move(type), {}});
}

FieldType detail::describe_record(const Line& line, const void* sample) {
  std::size_t count = 0;
  while (line.members[count].describe) ++count;
  std::vector<const void*> addresses(count + 1);
  line.locate(sample, addresses.data());

  FieldType record(Kind::record, line.struct_size);
  std::string_view names = line.text;
  for (std::size_t i = 0; i < count; ++i) {
    Field& field = record.add(line.members[i].describe(), offset_in(sample, addresses[i]));
    field.role = line.members[i].role;
    field.scope = line.members[i].scope;
    field.name = next_field_name(names);
    if (field.offset >= record.size) throw Error(fmt::format("'{}' in a declaration line is not a field", field.name));
    if (field.role == Role::contents && field.type.holds_nodes)
      throw Error(fmt::format("contents({}) cannot hold nodes", field.name));
  }
  return record;
}

const NodeType& detail::declare(const NodeLine& declaration) {
  NodeType type{{Kind::record, 0}, std::string(declaration.name), declaration.identity, declaration.hooks};
  const std::unique_ptr<Node, decltype(type.hooks.destroy)> sample(type.hooks.create(type, nullptr),
                                                                   type.hooks.destroy);
  type.fields = describe_record(declaration.line, sample.get());
  if (type.identity == Identity::box) type.name = "congru.Box" + signature(type.fields);
  type.probe = declaration.probe();
  return register_type(std::move(type));
}

std::string signature(const FieldType& type) {
  switch (type.kind) {
    case Kind::ref:
      return "ref";
    case Kind::boolean:
      return "bool";
    case Kind::signed_integer:
      return fmt::format("i{}", 8 * type.size);
    case Kind::unsigned_integer:
      return fmt::format("u{}", 8 * type.size);
    case Kind::floating:
      return fmt::format("f{}", 8 * type.size);
    case Kind::string:
    case Kind::std_string:
      return "string";
    case Kind::bytes:
      return "bytes";
    case Kind::record:
      return '{' + join_parts(type, ',') + '}';
    case Kind::choice:
      return '(' + join_parts(type, '|') + ')';
    case Kind::list:
      return '[' + join_parts(type, ',') + ']';
    case Kind::unordered:
      return '<' + join_parts(type, ',') + '>';
  }
  return {};
}

const NodeType& register_type(NodeType type) {
  const std::scoped_lock lock(registry().mutex);
  auto& types = registry().types;
  if (const auto found = types.find(type.name); found != types.end()) {
    const NodeType& known = found->second;
    if (same_cpp_type(known, type) && known.identity == type.identity && known.fields.size == type.fields.size &&
        signature(known.fields) == signature(type.fields)) {
      return known;
    }
    throw Error(fmt::format("node type '{}' is declared twice: as {} and as {}", type.name, declaration(known),
                            declaration(type)));
  }
  type.name_hash = hash_combine(detail::process_seed(), hash_value(type.name));
  std::string name = type.name;
  return types.emplace(std::move(name), std::move(type))->second;
}

bool detail::announce(std::string_view name, const NodeType& (*declare)()) {
  const std::scoped_lock lock(registry().mutex);
  registry().announced.emplace(name, declare);
  return true;
}

const NodeType* find_type(std::string_view name) {
  // Declarations run unlocked, since another thread may be inside one and waiting for the lock.
  std::vector<const NodeType& (*)()> declarations;
  {
    const std::scoped_lock lock(registry().mutex);
    const auto [begin, end] = registry().announced.equal_range(name.starts_with("congru.Box") ? "" : name);
    for (auto entry = begin; entry != end; ++entry) declarations.push_back(entry->second);
  }
  for (const auto declare : declarations) declare();

  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().types.find(name);
  return found == registry().types.end() ? nullptr : &found->second;
}

}  // namespace congru
