// From a declaration line to fields with roles, and from those to groups. A new role is an edit to this file.
#include <fmt/format.h>

#include <algorithm>
#include <congru/core/fields.hpp>
#include <congru/core/text.hpp>
#include <set>

namespace congru {
namespace detail {
namespace {

constexpr std::size_t deepest_type = 32;
constexpr std::size_t deepest_role = 16;

class LineReader {
 public:
  LineReader(FieldType& record, std::string_view line, FunctionRef<Field(std::string_view)> field_named)
      : record_(record), line_(line), field_named_(field_named) {
    std::erase(line_, ' ');
  }

  void run() && {
    read_list(0);
    if (next_ != line_.size()) fail("the declaration line has a stray ')'");
  }

 private:
  bool take(char c) { return next_ < line_.size() && line_[next_] == c && ++next_ != 0; }

  void read_list(std::size_t depth) {
    if (depth > deepest_role) fail("the roles of a declaration line nest too deep");
    do {
      const std::size_t start = std::exchange(next_, std::min(line_.find_first_of(",()", next_), line_.size()));
      const std::string_view word = std::string_view(line_).substr(start, next_ - start);
      if (take('(')) {
        const std::size_t first = record_.parts.size();
        read_list(depth + 1);
        if (!take(')')) fail("the declaration line lacks a ')'");
        give_role(word.substr(word.rfind(':') + 1), first);
      } else if (!word.empty()) {
        record_.parts.push_back(field_named_(word));
        record_.parts.back().name = word;
      }
    } while (take(','));
  }

  void give_role(std::string_view word, std::size_t first) {
    const std::span fields = std::span(record_.parts).subspan(first);
    const auto count = static_cast<std::uint32_t>(fields.size());
    const auto give = [&](Field& field, Role role) {
      if (std::exchange(field.role, role) != Role::counted) throw Error(fmt::format("'{}' has two roles", field.name));
    };
    if (word == "ignored" || word == "contents") {
      for (Field& field : fields) give(field, word == "ignored" ? Role::ignored : Role::contents);
    } else if (word == "carried") {
      give_role("ignored", first);
      for (Field& field : fields) field.is_carried = true;
    } else if (word == "added") {
      for (Field& field : fields) field.is_added = true;
    } else if (word == "implied") {
      for (Field& field : fields) field.is_implied = true;
    } else if (word == "assigned" && count == 1) {
      fields[0].is_assigned = true;
    } else if (word == "derived") {
      std::ranges::move(fields, std::back_inserter(record_.derived));
      record_.parts.erase(record_.parts.end() - count, record_.parts.end());
    } else if (word == "commutative" && count == 2) {
      give(fields[0], Role::pair);
      give(fields[1], Role::paired);
    } else if ((word == "commutative" || word == "defines") && count == 1) {
      give(fields[0], word == "defines" ? Role::definition : Role::multiset);
    } else if (word == "binds" && count != 0) {
      give(fields[0], Role::binder);
      fields[0].scope = count - 1;
    } else if (word == "scope" && count != 0) {
      fields[0].scopes.push_back(count);
    } else if (word == "recursive_scope" && count != 0) {
      fields[0].recursive_scopes.push_back(count);
    } else if (!word.empty()) {
      throw Error(fmt::format("{} with {} fields is not a role", quote(word), count));
    }
  }

  FieldType& record_;
  std::string line_;
  std::size_t next_ = 0;
  FunctionRef<Field(std::string_view)> field_named_;
};

/// Saved IR has the name inside the text of a layout.
bool is_usable_name(std::string name) {
  for (std::size_t i = 0; (i = name.find("::")) != std::string::npos;) name.erase(i, 2);
  return name.find_first_of(",:{} ") == std::string::npos && name.find_first_of("([<") != 0;
}

void check_storage(const FieldType& type) {
  const auto require = [](bool holds, const char* what) {
    if (!holds) fail(what);
  };
  switch (type.kind) {
    case Kind::ref:
      return require(type.size == sizeof(Ref<>), "a ref has the size of a Ref");
    case Kind::boolean:
      return require(type.size == 1, "a bool has 1 byte");
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return require(std::has_single_bit(type.size) && type.size <= 8, "an integer has 1, 2, 4 or 8 bytes");
    case Kind::floating:
      return require(type.size == 4 || type.size == 8, "a float has 4 or 8 bytes");
    case Kind::string:
      return require(type.size == sizeof(String), "a string has the size of a String");
    case Kind::std_string:
      return require(type.size == sizeof(std::string), "a std_string has the size of a std::string");
    case Kind::bytes:
      return require(type.size == sizeof(Bytes), "bytes have the size of Bytes");
    case Kind::record:
      return require(type.size != 0 && type.size >> 32U == 0 && !type.contents && !type.edit,
                     "a record has a size below 4 GiB, and no functions");
    case Kind::choice:
      return require(!type.parts.empty() && type.contents && type.emplace,
                     "a choice needs parts, contents and emplace");
    case Kind::list:
    case Kind::unordered:
      break;
  }
  require(is_container(type.kind), "its kind is unknown");
  require(type.parts.size() == 1 && type.contents && type.clear && type.append && type.edit,
          "a container needs one part, contents, clear, append and edit");
  require(!type.is_map || (element_type(type).kind == Kind::record && element_type(type).parts.size() == 2),
          "a map's entry is a record of two parts");
}

void check_places(const FieldType& record) {
  std::set<std::pair<std::size_t, std::size_t>> places;
  std::set<std::string_view> names;
  for (const auto* fields : {&record.parts, &record.derived}) {
    for (const Field& field : *fields) {
      const std::size_t size = field.type.size;
      const std::size_t alignment = field.type.kind == Kind::ref || is_leaf(field.type.kind) ? std::min(size, 8UL) : 1;
      if (field.offset > record.size || size > record.size - field.offset || field.offset % alignment != 0)
        throw Error(fmt::format("{} is not a field: it is misaligned, or lies outside", quote(field.name)));
      const bool is_empty = field.type.kind == Kind::record && field.type.parts.empty();
      if (!is_usable_name(field.name) || (!field.name.empty() && !names.insert(field.name).second))
        throw Error(fmt::format("{} is repeated, or cannot be a field's name", quote(field.name)));
      if (!is_empty && !places.emplace(field.offset, field.offset + size).second) fail("two fields overlap");
    }
  }
  if (std::ranges::adjacent_find(places, [](auto a, auto b) { return a.second > b.first; }) != places.end())
    fail("two fields overlap");
}

/// The group that starts at a field.
FieldGroup::Is group_at(std::span<const Field> fields) {
  const Field& field = fields[0];
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) throw Error(fmt::format("{} {}", quote(field.name), what));
  };
  const Kind kind = field.type.kind;
  require(!field.is_implied || (field.role == Role::counted && !field.type.holds_nodes),
          "is in implied(), so it can neither hold nodes nor have another role");
  switch (field.role) {
    case Role::contents:
      require(!field.type.holds_nodes, "is in contents(), so it cannot hold nodes");
      return FieldGroup::Is::field;
    case Role::counted:
      return FieldGroup::Is::field;
    case Role::ignored:
      return FieldGroup::Is::ignored;
    case Role::multiset:
      require(kind == Kind::list, "is commutative, so it must be a list");
      return FieldGroup::Is::multiset;
    case Role::pair:
      require(fields.size() > 1 && fields[1].role == Role::paired && fields[1].scopes.empty() &&
                  fields[1].recursive_scopes.empty() && fields[1].type.size == field.type.size &&
                  signature(fields[1].type) == signature(field.type),
              "is commutative, so it needs a partner of its own type");
      return FieldGroup::Is::pair;
    case Role::binder:
      require(field.scope < fields.size() &&
                  std::ranges::any_of(
                      fields.subspan(1, field.scope), [](const Field& f) { return f.type.holds_nodes; }),
              "is bound in no field that can use it; for a sequence write defines(), and scope() around the list");
      [[fallthrough]];
    case Role::definition:
      require(kind == Kind::ref || (kind == Kind::list && element_type(field.type).kind == Kind::ref),
              "is bound, so it must be a ref or a list of them");
      return FieldGroup::Is::definition;
    case Role::paired:
      break;
  }
  throw Error(fmt::format("{} has a role that cannot stand there", quote(field.name)));
}

FieldGroup group_of(FieldGroup::Is is, const FieldType& record, std::size_t part) {
  const Field& field = record.parts[part];
  return {is, static_cast<std::uint32_t>(part), static_cast<std::uint32_t>(field.offset), field.type.kind,
          static_cast<std::uint8_t>(field.type.size)};
}

/// If that part holds nodes.
void add_holder(FieldType& record, std::size_t part) {
  using enum FieldHolder::Is;
  const FieldType& type = record.parts[part].type;
  if (!type.holds_nodes) return;
  const FieldHolder::Is is = type.kind == Kind::ref    ? handle
                             : type.reset              ? handles
                             : is_container(type.kind) ? container
                                                       : other;
  record.holders.push_back({is, record.parts[part].role == Role::ignored, static_cast<std::uint32_t>(part),
                            record.parts[part].offset, type.contents});
}

/// The scopes that start at a field, outermost first: how many fields each has, and whether it is recursive.
std::vector<std::pair<std::size_t, bool>> scopes_at(const Field& field) {
  std::vector<std::pair<std::size_t, bool>> scopes;
  scopes.reserve(field.scopes.size() + field.recursive_scopes.size());
  for (const std::uint32_t length : field.scopes) scopes.emplace_back(length, false);
  if (field.role == Role::binder) scopes.emplace_back(field.scope + 1, false);
  for (const std::uint32_t length : field.recursive_scopes) {
    if (std::ranges::count(scopes, std::pair<std::size_t, bool>(length, false)) != 0)
      fail("recursive_scope() has the same fields as scope() or binds(), so one of them would bind nothing");
    scopes.emplace_back(length, true);
  }
  std::ranges::sort(scopes, std::greater());
  return scopes;
}

void decode_groups(FieldType& record) {
  record.groups.clear();
  std::vector<std::size_t> ends{record.parts.size()};  // Of the record, and of each open scope.
  std::vector<std::uint32_t> starts;
  for (std::uint32_t i = 0; i < record.parts.size();) {
    const Field& field = record.parts[i];
    const FieldGroup::Is is = group_at(std::span(record.parts).first(ends.back()).subspan(i));
    const std::uint32_t width = is == FieldGroup::Is::pair ? 2 : 1;
    for (const auto& [length, is_recursive] : scopes_at(field)) {
      if (length < width || i + length > ends.back() || ends.size() > deepest_role) fail("its scopes do not nest");
      ends.push_back(i + length);
      starts.push_back(i);
      record.groups.push_back({.is = FieldGroup::Is::open_scope, .part = i, .is_recursive = is_recursive});
      record.has_scope = true;
    }
    record.groups.push_back(group_of(is, record, i));
    i += width;
    for (; ends.size() > 1 && ends.back() == i; ends.pop_back(), starts.pop_back())
      record.groups.push_back({FieldGroup::Is::close_scope, starts.back()});
  }
}

void decode_ordered_groups(FieldType& record) {
  record.ordered_groups.clear();
  for (const FieldGroup& group : record.groups) {
    const bool is_pair = group.is == FieldGroup::Is::pair;
    record.ordered_groups.push_back(group);
    if (is_pair || group.is == FieldGroup::Is::multiset) record.ordered_groups.back().is = FieldGroup::Is::field;
    if (is_pair) record.ordered_groups.push_back(group_of(FieldGroup::Is::field, record, group.part + 1));
  }
}

void find_assigned(FieldType& record) {
  const auto defines = [](const Field& field) { return field.role == Role::binder || field.role == Role::definition; };
  const auto value = std::ranges::find_if(record.parts, &Field::is_assigned);
  record.assigned = value == record.parts.end() ? -1 : static_cast<std::int32_t>(value - record.parts.begin());
  if (record.assigned < 0) return;
  const FieldType& held = value->type.kind == Kind::list ? element_type(value->type) : value->type;
  if (held.kind != Kind::ref || value->role != Role::counted ||
      std::ranges::count_if(record.parts, &Field::is_assigned) != 1 ||
      std::ranges::count_if(record.parts, defines) != 1 || std::ranges::find_if(record.parts, defines) < value)
    fail("assigned() takes one Ref or array of them, which comes before the line's only definition");
}

void decode_at(FieldType& type, std::size_t depth) {
  if (depth > deepest_type) fail("its types nest too deep");
  check_storage(type);
  type.holds_nodes = type.kind == Kind::ref;
  type.has_scope = type.ignores_nodes = false;
  type.has_carried = std::ranges::any_of(type.parts, &Field::is_carried);
  if (!type.parts.empty() && (type.holds_nodes || is_leaf(type.kind))) fail("only a record or container has parts");
  for (Field& field : type.derived) decode_at(field.type, depth + 1);
  for (Field& part : type.parts) {
    decode_at(part.type, depth + 1);
    type.holds_nodes |= part.type.holds_nodes;
    type.has_scope |= part.type.has_scope && part.role != Role::ignored;
    type.ignores_nodes |= part.type.ignores_nodes || std::ranges::any_of(part.type.holders, &FieldHolder::is_ignored);
    if (part.is_carried && (depth != 0 || part.is_required || !type.defaults))
      throw Error(fmt::format("{} is carried, so it must be a node's own field, with a default", quote(part.name)));
    if (part.is_added && !type.defaults) fail("added() needs a record with defaults");
  }
  type.is_flat |= type.kind == Kind::ref || is_scalar(type.kind);
  if (type.kind != Kind::record) return;
  type.is_flat =
      std::ranges::all_of(type.parts, [](const Field& field) { return field.type.is_flat; }) &&
      std::ranges::all_of(type.derived, [](const Field& f) { return f.type.is_flat && !f.type.holds_nodes; });
  check_places(type);
  type.holders.clear();
  for (std::size_t part = 0; part < type.parts.size(); ++part) add_holder(type, part);
  decode_groups(type);
  if (type.commutes) decode_ordered_groups(type);
  find_assigned(type);
}

}  // namespace

void apply_line(FieldType& record, std::string_view line, FunctionRef<Field(std::string_view)> field_named) {
  LineReader(record, line, field_named).run();
}

void decode(FieldType& type) { decode_at(type, 0); }

const FieldType* keep_decoded(FieldType type) {
  decode(type);
  return new FieldType(std::move(type));
}

FieldType describe_record(const Line& line, const std::shared_ptr<const void>& sample) {
  FieldType record(Kind::record, line.struct_size);
  record.defaults = sample;
  std::size_t count = 0;
  while (line.members[count]) ++count;
  std::vector<const void*> addresses(count + 1);
  line.locate(sample.get(), addresses.data());
  std::size_t next = 0;
  apply_line(record, line.text, [&](std::string_view /*name*/) {
    if (next++ == count) fail("a declaration line may only have fields and roles");
    return Field{.offset = offset_in(sample.get(), addresses[next - 1]), .type = line.members[next - 1]()};
  });
  if (next != count) fail("a declaration line may only have fields and roles");
  return record;
}

}  // namespace detail

FieldType::FieldType(Kind kind, std::size_t size) noexcept : kind(kind), size(size) {}
FieldType::FieldType(const FieldType&) = default;
FieldType::FieldType(FieldType&&) noexcept = default;
FieldType& FieldType::operator=(const FieldType&) = default;
FieldType& FieldType::operator=(FieldType&&) noexcept = default;
FieldType::~FieldType() = default;

Field& FieldType::add(FieldType type, std::size_t offset) {
  holds_nodes |= type.holds_nodes;
  parts.push_back({.offset = offset, .type = std::move(type)});
  if (kind == Kind::record) {
    groups.push_back(detail::group_of(Group::Is::field, *this, parts.size() - 1));
    detail::add_holder(*this, parts.size() - 1);
  }
  return parts.back();
}

}  // namespace congru
