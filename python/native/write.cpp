#include <algorithm>
#include <cmath>
#include <congru/attr/types.hpp>
#include <congru/containers/map.hpp>
#include <congru/core/fields.hpp>

#include "objects.hpp"
#include "values.hpp"

namespace congru::python {
namespace {

using Wrong = std::optional<std::string>;

Wrong wrong_type(nb::handle given) {
  return std::string("it has ") + (given.is_none() ? "None" : Py_TYPE(given.ptr())->tp_name);
}

bool is_mapping(nb::handle given) {
  return PyDict_Check(given.ptr()) || PyType_HasFeature(Py_TYPE(given.ptr()), Py_TPFLAGS_MAPPING) != 0;
}

bool is_sequence(nb::handle given) {
  PyObject* object = given.ptr();
  if (PyTuple_Check(object) || PyList_Check(object)) return true;
  return !PyUnicode_Check(object) && !PyBytes_Check(object) && !is_mapping(given) && !node_in(given) &&
         (PySequence_Check(object) != 0 || PyIter_Check(object) != 0);
}

Wrong write_node(const FieldType& type, const Notes& notes, void* value, nb::handle given) {
  const Node* node = node_in(given);
  const bool fits =
      node ? (!type.accepts || type.accepts(type_of(*node))) && (!type.target || is_a(type_of(*node), *type.target))
           : given.is_none() && notes.may_be_none;
  const auto is_one = [&](const NodeType* family) { return !family || is_a(type_of(*node), *family); };
  if (!fits || (node && !notes.only.empty() && std::ranges::none_of(notes.only, is_one))) return wrong_type(given);
  *static_cast<Ref<>*>(value) = Ref<>(node);
  return {};
}

Wrong write_integer(const FieldType& type, const Notes& notes, void* value, nb::handle given) {
  std::uint64_t bits = 0;
  if (notes.is_dtype) {
    if (!PyUnicode_Check(given.ptr())) return wrong_type(given);
    bits = static_cast<std::uint64_t>(parse_dtype(from_text(given)));
  } else if (notes.cls) {
    // A member's name will do, since a C++ enum has no name to be imported by.
    const nb::object name = nb::isinstance(given, notes.cls) ? given.attr("_name_") : nb::borrow(given);
    PyObject* number = PyUnicode_Check(name.ptr()) ? PyDict_GetItem(notes.members.ptr(), name.ptr()) : nullptr;
    if (!number) return "it has " + from_text(nb::repr(given));
    bits = PyLong_AsUnsignedLongLong(number);
  } else {
    const bool is_int = PyLong_Check(given.ptr());
    if (!is_int && PyIndex_Check(given.ptr()) == 0) return wrong_type(given);
    const nb::object number = is_int ? nb::borrow(given) : checked(PyNumber_Index(given.ptr()));
    const bool is_signed = type.kind == Kind::signed_integer;
    bits = is_signed ? static_cast<std::uint64_t>(PyLong_AsLongLong(number.ptr()))
                     : PyLong_AsUnsignedLongLong(number.ptr());
    const std::size_t width = 8 * type.size;
    if ((bits == ~std::uint64_t{0} && PyErr_Occurred()) ||
        (width < 64 && (bits + (is_signed ? std::uint64_t{1} << (width - 1) : 0)) >> width != 0)) {
      PyErr_Clear();
      return "the number does not fit " + signature(type);
    }
  }
  if (type.size == sizeof bits) {
    std::memcpy(value, &bits, sizeof bits);  // It compiles to one store.
  } else {
    std::memcpy(value, &bits, type.size);
  }
  return {};
}

Wrong write_float(const FieldType& type, void* value, nb::handle given) {
  const PyNumberMethods* methods = Py_TYPE(given.ptr())->tp_as_number;
  const bool is_complex =
      !PyFloat_Check(given.ptr()) && std::string_view(Py_TYPE(given.ptr())->tp_name).starts_with("numpy.complex");
  if (!methods || !methods->nb_float || is_complex || node_in(given)) return wrong_type(given);
  const double number = PyFloat_AsDouble(given.ptr());
  if (number == -1 && PyErr_Occurred()) {
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
    PyErr_Clear();
    return wrong_type(given);
  }
  if (type.size == sizeof(float) && std::isfinite(number) && std::isinf(static_cast<float>(number)))
    return "the number does not fit f32";
  type.size == sizeof(float) ? void(*static_cast<float*>(value) = static_cast<float>(number))
                             : void(*static_cast<double*>(value) = number);
  return {};
}

Wrong write_text(const FieldType& type, void* value, nb::handle given) {
  if (!PyUnicode_Check(given.ptr())) return wrong_type(given);
  const bool is_ascii = PyUnicode_IS_ASCII(given.ptr());
  const std::string encoded = is_ascii ? std::string() : from_text(given);
  const std::string_view text = is_ascii ? ascii_in(given) : encoded;
  type.kind == Kind::string ? void(*static_cast<String*>(value) = text)
                            : void(*static_cast<std::string*>(value) = text);
  return {};
}

Wrong write_bytes(void* value, nb::handle given) {
  if (!PyBytes_Check(given.ptr()) && !PyByteArray_Check(given.ptr()) && !PyMemoryView_Check(given.ptr()))
    return wrong_type(given);
  const nb::bytes bytes(given);
  *static_cast<Bytes*>(value) = Bytes::copy({static_cast<const std::byte*>(bytes.data()), bytes.size()});
  return {};
}

Wrong write_record(const FieldType& type, const Notes& notes, void* value, nb::handle given) {
  if (type.parts.empty()) return given.is_none() ? Wrong() : wrong_type(given);
  // A subclass would lose its own fields.
  const bool is_named = notes.cls && given.type().is(notes.cls);
  const bool is_tuple = PyTuple_Check(given.ptr()) || PyList_Check(given.ptr());
  if (!is_named && !is_tuple) return wrong_type(given);
  if (!is_named && nb::len(given) != type.parts.size()) return "it has " + std::to_string(nb::len(given)) + " items";
  for (std::size_t place = 0; place < type.parts.size(); ++place) {
    const std::size_t i = notes.part_at(place);
    const Field& field = type.parts[i];
    const nb::object item = is_named ? nb::object(given.attr(field.name.c_str())) : nb::object(given[place]);
    if (Wrong wrong = write(field.type, notes.parts[i], static_cast<std::byte*>(value) + field.offset, item))
      return field.name.empty() ? wrong : "in its " + field.name + ' ' + *wrong;
  }
  return {};
}

/// Here and for a map, it reads a copy, since converting an element may run code that changes the original.
Wrong write_elements(const FieldType& type, const Notes& notes, void* value, const nb::tuple& items) {
  Wrong wrong;
  if (type.reset) {
    auto* handles = static_cast<Ref<>*>(type.reset(value, items.size()));
    for (std::size_t i = 0; i < items.size() && !wrong; ++i)
      wrong = write_node(type.parts[0].type, notes.parts[0], handles + i, items[i]);
    return wrong;
  }
  type.clear(value);
  for (const nb::handle item : items) {
    type.append(value, [&](void* element) { wrong = write(type.parts[0].type, notes.parts[0], element, item); });
    if (wrong) break;
  }
  return wrong;
}

Wrong write_set(const FieldType& type, const Notes& notes, void* value, nb::handle given) {
  if (PyAnySet_CheckExact(given.ptr())) return write_elements(type, notes, value, nb::tuple(given));
  if (!is_sequence(given) && !nb::hasattr(given, "isdisjoint")) return wrong_type(given);
  return write_elements(type, notes, value, nb::tuple(nb::handle(&PyDict_Type).attr("fromkeys")(given)));
}

Wrong write_map(const FieldType& type, const Notes& notes, void* value, nb::handle given) {
  if (!is_mapping(given)) return wrong_type(given);
  const nb::object entries =
      PyDict_CheckExact(given.ptr()) ? checked(PyDict_Copy(given.ptr())) : to_dict(given.attr("items")());
  const auto write_part = [&](void* entry, std::size_t index, nb::handle item) {
    const Field& part = detail::element_type(type).parts[index];
    return write(part.type, notes.parts[0].parts[index], detail::at(entry, part), item);
  };
  type.clear(value);
  Wrong wrong;
  for (const auto pair : nb::borrow<nb::dict>(entries)) {
    type.append(value, [&](void* entry) {
      wrong = write_part(entry, 0, pair.first);
      if (!wrong) wrong = write_part(entry, 1, pair.second);
    });
    if (wrong) break;
  }
  return wrong;
}

/// Whether it is the very kind of that alternative, which then goes before those that it would only convert to.
bool is_exactly(const FieldType& type, const Notes& notes, nb::handle given) {
  if (notes.cls) return nb::isinstance(given, notes.cls);
  if (type.kind == Kind::record && type.parts.empty()) return given.is_none();
  if (type.kind == Kind::boolean) return PyBool_Check(given.ptr());
  if (type.kind == Kind::floating) return PyFloat_Check(given.ptr());
  if (type.kind == Kind::string) return PyUnicode_CheckExact(given.ptr());
  const bool is_integer = type.kind == Kind::signed_integer || type.kind == Kind::unsigned_integer;
  return !is_integer || PyLong_CheckExact(given.ptr());
}

/// A list of one kind of scalar is held as C++ would hold it.
Value boxed(nb::handle given) {
  if (is_mapping(given)) return from_python<Map<String, Value>>(given, "a mapping in a value");
  const auto items = from_python<Array<Value>>(given, "a list in a value");
  const auto as_list_of = [&]<class T>(T /*element*/) {
    if (!std::ranges::all_of(items, &Value::is<T>)) return Value(items);
    return Value(transform(items, [](const Value& item) { return item.as<T>(); }));
  };
  const Value::Kind kind = items.empty() ? Value::Kind::none : items[0].kind();
  if (kind == Value::Kind::integer) return as_list_of(std::int64_t{});
  if (kind == Value::Kind::floating) return as_list_of(double{});
  return kind == Value::Kind::string ? as_list_of(String()) : Value(items);
}

Wrong write_choice(const FieldType& type, const Notes& notes, void* value, nb::handle given) {
  if (notes.is_value && (is_mapping(given) || is_sequence(given))) {
    const Nested level(" while converting nested containers");
    const bool is_held_list =
        !PyTuple_CheckExact(given.ptr()) && PyTuple_Check(given.ptr()) && nb::hasattr(given, "_as_held");
    const Value box = is_held_list ? nb::cast<Value>(given.attr("_as_held")) : boxed(given);
    *static_cast<Ref<>*>(type.emplace(value, type.parts.size() - 1)) =
        *static_cast<const Ref<>*>(field_type<Value>().data(&box));
    return {};
  }
  const nb::object held = PyIter_Check(given.ptr()) != 0 ? nb::tuple(given) : nb::borrow(given);
  for (const bool is_exact : {true, false}) {
    for (std::size_t i = 0; i < type.parts.size(); ++i) {
      const FieldType& part = type.parts[i].type;
      // An integer that is too large must not become a float.
      if (!is_exact && part.kind == Kind::floating && notes.is_value && PyIndex_Check(given.ptr()) != 0) continue;
      if (is_exactly(part, notes.parts[i], held) == is_exact &&
          !write(part, notes.parts[i], type.emplace(value, i), held))
        return {};
    }
  }
  return wrong_type(given);
}

}  // namespace

Wrong write(const FieldType& type, const Notes& notes, void* value, nb::handle given) {
  switch (type.kind) {
    case Kind::ref:
      return write_node(type, notes, value, given);
    case Kind::boolean:
      if (!PyBool_Check(given.ptr()) && !std::string_view(Py_TYPE(given.ptr())->tp_name).starts_with("numpy.bool"))
        return wrong_type(given);
      *static_cast<bool*>(value) = PyObject_IsTrue(given.ptr()) == 1;
      return {};
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return write_integer(type, notes, value, given);
    case Kind::floating:
      return write_float(type, value, given);
    case Kind::string:
    case Kind::std_string:
      return write_text(type, value, given);
    case Kind::bytes:
      return write_bytes(value, given);
    case Kind::record:
      return write_record(type, notes, value, given);
    case Kind::choice:
      return write_choice(type, notes, value, given);
    case Kind::list:
      return is_sequence(given) ? write_elements(type, notes, value, nb::tuple(given)) : wrong_type(given);
    default:
      return notes.is_map ? write_map(type, notes, value, given) : write_set(type, notes, value, given);
  }
}

}  // namespace congru::python
