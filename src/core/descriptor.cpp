#include <fmt/format.h>

#include <congru/core/describe.hpp>

namespace congru {
namespace {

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

}  // namespace congru
