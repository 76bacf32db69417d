#include <congru/attr/types.hpp>
#include <congru/containers/map.hpp>
#include <congru/core/fields.hpp>

#include "containers.hpp"
#include "objects.hpp"
#include "values.hpp"

namespace congru::python {
namespace {

/// Never destroyed, since it holds Python objects.
Map<const FieldType*, const Notes*>& known_notes() {
  static auto& all = *new Map<const FieldType*, const Notes*>();
  return all;
}

/// A term repeats a few short names many times. So the latest are remembered, which also keeps their hashes.
nb::object read_name(std::string_view text, std::uint64_t hash) {
  constexpr std::size_t longest = 64;
  static constinit std::array<PyObject*, 512> latest = {};
  PyObject*& known = latest[hash % latest.size()];
  if (known && ascii_in(known) == text) return nb::borrow(known);
  nb::object made = to_text(text);
  if (text.size() <= longest && PyUnicode_IS_ASCII(made.ptr()))
    nb::handle(std::exchange(known, made.inc_ref().ptr())).dec_ref();
  return made;
}

template <class Text>
nb::object read_name(const Text& text) {
  return read_name(text, hash_value(text));
}

nb::object read_integer(const FieldType& type, const Notes& notes, const void* value) {
  const std::uint64_t bits = detail::scalar_bits(type, value);
  if (notes.is_dtype) return read_name(to_string(static_cast<DType>(bits)));
  if (PyObject* member = notes.members ? PyDict_GetItem(notes.members.ptr(), nb::int_(bits).ptr()) : nullptr)
    return nb::borrow(member);
  if (type.kind == Kind::unsigned_integer) return nb::int_(bits);
  const std::size_t unused = 64 - 8 * type.size;
  return nb::int_(static_cast<std::int64_t>(bits << unused) >> unused);
}

nb::object read_node(const Node* node) {
  if (!node) return nb::none();
  if (type_of(*node).identity != Identity::box) return wrap(*node);
  const Nested level(" while reading nested containers");
  const Field& items = type_of(*node).fields.parts[0];
  return read_any({items.type, detail::at(node, items)});
}

nb::object read_record(const FieldType& type, const Notes& notes, const void* value) {
  if (type.parts.empty()) return nb::none();
  nb::list items;
  nb::dict named;
  for (std::size_t i = 0; i < type.parts.size(); ++i) {
    const Field& field = type.parts[i];
    const nb::object item = read(field.type, notes.parts[i], static_cast<const std::byte*>(value) + field.offset);
    notes.cls ? void(named[read_name(field.name)] = item) : items.append(item);
  }
  return notes.cls ? notes.cls(**named) : nb::tuple(items);
}

nb::object read_list(const FieldType& type, const Notes& notes, const void* value) {
  nb::object items = checked(PyTuple_New(static_cast<Py_ssize_t>(type.count(value))));
  Py_ssize_t next = 0;
  detail::each_element(type, value, [&](const void* element) {
    PyTuple_SET_ITEM(items.ptr(), next++, read(type.parts[0].type, notes.parts[0], element).release().ptr());
  });
  return items;
}

nb::object read_set(const FieldType& type, const Notes& notes, const void* value) {
  Keys keys;
  keys.reserve(type.count(value));
  detail::each_element(
      type, value, [&](const void* element) { keys.insert(Key(read(type.parts[0].type, notes.parts[0], element))); });
  return SetObject::make({std::move(keys)});
}

nb::object read_map(const FieldType& type, const Notes& notes, const void* value) {
  const auto read_part = [&](const void* entry, std::size_t index) {
    const Field& part = detail::element_type(type).parts[index];
    return read(part.type, notes.parts[0].parts[index], detail::at(entry, part));
  };
  Entries entries;
  entries.reserve(type.count(value));
  detail::each_element(type, value, [&](const void* entry) {
    Key key(read_part(entry, 0));
    entries.set(std::move(key), read_part(entry, 1));
  });
  return MapObject::make({std::move(entries)});
}

/// A list in a `Value` is written back with its elements' widest type. So one that is narrower or empty keeps its box.
nb::object read_choice(const FieldType& type, const Notes& notes, const void* value) {
  const FieldType& held = type.parts[type.count(value)].type;
  nb::object result = read(held, notes.parts[type.count(value)], type.data(value));
  if (!notes.is_value || !PyTuple_CheckExact(result.ptr())) return result;
  const FieldType& list = type_of(**static_cast<const Ref<>*>(type.data(value))).fields.parts[0].type;
  if (list.kind != Kind::list || (nb::len(result) != 0 && list.parts[0].type.size >= sizeof(double))) return result;
  Value copy;
  *static_cast<Ref<>*>(field_type<Value>().emplace(&copy, type.count(value))) =
      *static_cast<const Ref<>*>(type.data(value));
  result = nb::module_::import_("congru._annotations").attr("HeldList")(result);
  if (PyObject_GenericSetAttr(result.ptr(), nb::str("_as_held").ptr(), nb::cast(copy).ptr()) != 0)
    throw nb::python_error();
  return result;
}

}  // namespace

void remember_notes(const FieldType& type, const Notes& notes) {
  known_notes().set(&type, &notes);
  for (std::size_t i = 0; i < type.parts.size(); ++i) remember_notes(type.parts[i].type, notes.parts[i]);
}

nb::object read_any(AnyView value) {
  if (const Notes* const* known = known_notes().lookup(value.type)) return read(*value.type, **known, value.data);
  remember_notes(*value.type, *new Notes(Notes::of(*value.type)));
  return read_any(value);
}

nb::object read(const FieldType& type, const Notes& notes, const void* value) {
  switch (type.kind) {
    case Kind::ref:
      return read_node(static_cast<const Ref<>*>(value)->get());
    case Kind::boolean:
      return nb::bool_(*static_cast<const bool*>(value));
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return read_integer(type, notes, value);
    case Kind::floating:
      return nb::float_(type.size == sizeof(float) ? *static_cast<const float*>(value)
                                                   : *static_cast<const double*>(value));
    case Kind::string:
      return read_name(*static_cast<const String*>(value));
    case Kind::std_string:
      return to_text(*static_cast<const std::string*>(value));
    case Kind::bytes:
      return nb::bytes(static_cast<const Bytes*>(value)->data(), static_cast<const Bytes*>(value)->size());
    case Kind::record:
      return read_record(type, notes, value);
    case Kind::choice:
      return read_choice(type, notes, value);
    case Kind::list:
      return read_list(type, notes, value);
    default:
      return notes.is_map ? read_map(type, notes, value) : read_set(type, notes, value);
  }
}

}  // namespace congru::python
