// Field values, to and from Python, by their descriptions.
#pragma once

#include <congru/core/value.hpp>

#include "errors.hpp"

namespace congru::python {

/// What a `FieldType` does not say of a value in Python. It has a part for each of that one's.
struct Notes {
  /// For a C++ type, whose enums and structs get classes of their own.
  static Notes of(const FieldType& type);

  /// Which part of a record stands at that place in a tuple, or in its struct's constructor.
  [[nodiscard]] std::size_t part_at(std::size_t place) const { return order.empty() ? place : order[place]; }

  bool may_be_none = true;  ///< Of a handle.
  bool is_map = false;
  bool is_value = false;  ///< It is laid out as a `Value`, so it may hold a container.
  bool is_dtype = false;  ///< An element type, which is its name in Python.
  nb::object cls = {};    ///< Of an enum or a struct. For an enum, `members` maps numbers to members, and back.
  nb::object members = {};
  std::vector<Notes> parts = {};
  std::vector<std::size_t> order = {};     ///< Of a struct: its parts, in the order of its constructor.
  std::vector<const NodeType*> only = {};  ///< Of a handle for a union of classes: those classes.
};

struct Layout {
  FieldType type;
  Notes notes;
};

/// From the nested tuples that `_annotations.py` makes.
Layout parse_layout(nb::handle spec);

/// The notes of a field, or of any part of one, for `read_any`. Both must last.
void remember_notes(const FieldType& type, const Notes& notes);

/// What Python calls a C++ type.
std::string annotation_of(const FieldType& type, const Notes& notes);

nb::object read(const FieldType& type, const Notes& notes, const void* value);
nb::object read_any(AnyView value);

/// Returns what is wrong, such as `not str`, or nothing.
[[nodiscard]] std::optional<std::string> write(const FieldType& type, const Notes& notes, void* value,
                                               nb::handle given);

/// For a C++ type. A mismatch is a TypeError about `what`.
template <class T>
T from_python(nb::handle given, std::string_view what) {
  static const Notes& notes = *new Notes(Notes::of(field_type<T>()));
  T value{};
  if (const auto wrong = write(field_type<T>(), notes, &value, given))
    fail_type(std::string(what) + " has the wrong type: " + *wrong);
  return value;
}

}  // namespace congru::python
