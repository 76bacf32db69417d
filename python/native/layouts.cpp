#include <algorithm>
#include <congru/attr/types.hpp>
#include <congru/reflect/type_builder.hpp>
#include <numeric>

#include "classes.hpp"

namespace congru::python {
namespace {

bool is_laid_out_as_value(const FieldType& type) {
  return type.kind == Kind::choice && type.parts.size() == field_type<Value>().parts.size() &&
         signature(type) == signature(field_type<Value>());
}

nb::object helper(const char* name) { return nb::module_::import_("congru._annotations").attr(name); }

void note_members(Notes& notes, const FieldType& type, nb::object cls) {
  notes.members = nb::dict();
  for (const auto& [name, bits] : type.enumerators) {
    const nb::object member = cls[to_text(name)];
    notes.members[nb::int_(bits)] = member;
    notes.members[to_text(name)] = nb::int_(bits);
  }
  notes.cls = std::move(cls);
}

Layout parse_scalar(std::string_view name) {
  if (name == "bool") return {field_type<bool>(), {}};
  if (name == "str") return {field_type<String>(), {}};
  if (name == "bytes") return {field_type<Bytes>(), {}};
  if (name == "none") return {field_type<std::monostate>(), {}};
  if (name == "value") return {field_type<Value>(), Notes::of(field_type<Value>())};
  if (name == "dtype") return {field_type<DType>(), Notes::of(field_type<DType>())};
  const DType type = parse_dtype(name);
  const Kind kind = name[0] == 'f' ? Kind::floating : name[0] == 'i' ? Kind::signed_integer : Kind::unsigned_integer;
  return {{kind, bit_width(type) / 8}, {}};
}

Layout parse_enum(nb::handle spec) {
  Layout layout = parse_layout(spec[1]);
  layout.type.is_enum = layout.type.prints_names = true;
  for (const nb::handle entry : spec[3])
    layout.type.enumerators.push_back({from_text(entry[0]), nb::cast<std::uint64_t>(entry[1])});
  note_members(layout.notes, layout.type, spec[2]);
  return layout;
}

/// A field whose default it cannot hold has none.
void set_defaults(Layout& layout, const nb::dict& defaults) {
  std::vector<bool> has_default;
  layout.type = reflect::with_defaults(std::move(layout.type), [&](const FieldType& record, void* value) {
    for (const Field& field : record.parts) {
      const nb::object name = to_text(field.name);
      const Notes& notes = layout.notes.parts[has_default.size()];
      has_default.push_back(defaults.contains(name) &&
                            !write(field.type, notes, static_cast<std::byte*>(value) + field.offset, defaults[name]));
    }
  });
  for (std::size_t i = 0; i < has_default.size(); ++i) layout.type.parts[i].is_required = !has_default[i];
}

Layout parse_struct(nb::handle spec) {
  FieldType record(Kind::record, 0);
  Map<String, Notes> notes;
  for (const nb::handle field : spec[3]) {
    Layout part = parse_layout(field[1]);
    notes.set(record.add(std::move(part.type)).name = from_text(field[0]), std::move(part.notes));
  }
  Layout layout{reflect::with_line(record, from_text(spec[2])), {.cls = spec[1]}};
  const std::vector<Field>& parts = layout.type.parts;
  if (!layout.type.derived.empty()) fail_type("only a node can have derived fields");
  for (const Field& field : parts) layout.notes.parts.push_back(notes.at(field.name));
  for (const Field& field : record.parts)
    layout.notes.order.push_back(
        static_cast<std::size_t>(std::ranges::find(parts, field.name, &Field::name) - parts.begin()));
  set_defaults(layout, to_dict(spec[4]));
  return layout;
}

}  // namespace

Notes Notes::of(const FieldType& type) {
  Notes notes{.is_map = type.is_map, .is_value = is_laid_out_as_value(type)};
  notes.is_dtype = type.label && type.label == field_type<DType>().label;
  for (const Field& part : type.parts) notes.parts.push_back(of(part.type));
  nb::list names;
  if (type.is_enum && !notes.is_dtype) {
    for (const auto& [name, bits] : type.enumerators) names.append(nb::make_tuple(to_text(name), bits));
    note_members(notes, type, helper("enum_class")(nb::tuple(names)));
  } else if (type.kind == Kind::record && !type.parts.empty() && !type.parts[0].name.empty()) {
    notes.order.resize(type.parts.size());
    std::iota(notes.order.begin(), notes.order.end(), 0U);
    std::ranges::sort(notes.order, {}, [&](std::size_t i) { return type.parts[i].offset; });
    for (const std::size_t i : notes.order) names.append(to_text(type.parts[i].name));
    notes.cls = helper("struct_class")(nb::tuple(names));
  }
  return notes;
}

std::string annotation_of(const FieldType& type, const Notes& notes) {
  if (notes.is_dtype) return "an element type's name, such as 'f32'";
  if (notes.is_value) return "a scalar, text, a node, or a list or mapping of those";
  if (type.kind == Kind::ref) return type.accepts ? "a node of the kind that it is for" : "a node";
  if (type.is_enum) return "one of " + from_text(nb::repr(nb::list(notes.cls.attr("__members__"))));
  if (notes.cls) return "a tuple of " + from_text(nb::repr(notes.cls.attr("_fields")));
  return type.kind == Kind::list ? "a sequence, each " + annotation_of(type.parts[0].type, notes.parts[0])
                                 : signature(type);
}

Layout parse_layout(nb::handle spec) {
  if (nb::isinstance<nb::str>(spec)) return parse_scalar(from_text(spec));
  const std::string word = from_text(spec[0]);
  if (word == "enum") return parse_enum(spec);
  if (word == "struct") return parse_struct(spec);
  if (word == "node") {
    Layout layout{field_type<Ref<>>(), {.may_be_none = nb::cast<bool>(spec[2])}};
    layout.type.target = class_at(spec[1]).family;
    for (std::size_t i = 3; i < nb::len(spec); ++i) layout.notes.only.push_back(class_at(spec[i]).family);
    return layout;
  }
  const Kind kind = word == "list"    ? Kind::list
                    : word == "tuple" ? Kind::record
                    : word == "union" ? Kind::choice
                                      : Kind::unordered;
  Layout layout{{kind, 0}, {.is_map = word == "map"}};
  layout.type.is_map = layout.notes.is_map;
  for (std::size_t i = 1; i < nb::len(spec); ++i) {
    Layout part = parse_layout(spec[i]);
    layout.type.add(std::move(part.type));
    layout.notes.parts.push_back(std::move(part.notes));
  }
  return layout;
}

}  // namespace congru::python
