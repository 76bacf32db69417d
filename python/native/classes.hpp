// Python classes and node types.
//
// Each class stands for an abstract type, its family, which is what a field or a callback asks for. A declared class
// also has a type for its own nodes, just below that. So a class can be a field's type before it is declared itself,
// and can be declared again while the fields that name it stay as they are. A class for a C++ type has that one for
// both.
#pragma once

#include <congru/containers/map.hpp>
#include <vector>

#include "objects.hpp"
#include "values.hpp"

namespace congru::python {

/// A field, as a class shows it.
struct Member {
  const NodeType* owner;
  const Field* field;
  Notes notes;
  nb::object name;
  std::string annotation;
  std::size_t index = 0;  ///< Among its class's members.
  bool is_required = false;
  bool is_derived = false;
  PyGetSetDef accessor = {};
};

/// It lasts as long as the process, as the types do.
struct Class {
  [[nodiscard]] const Member* member(nb::handle name) const;

  PyTypeObject* cls;
  const NodeType* family;            ///< Null for `congru.Node`.
  const NodeType* type = nullptr;    ///< Null unless it is declared.
  std::vector<Member> members = {};  ///< The positional ones in order, then the carried ones, then the derived ones.
  std::size_t settable = 0;          ///< How many may be given by position.
  std::size_t required = 0;          ///< The last that is required comes before this place.
};

/// A TypeError unless it is a class of nodes.
Class& class_at(nb::handle cls);
/// The same, and one whose declaration was waiting for a name is declared now. An abstract class is a TypeError.
Class& declared_class_at(nb::handle cls);
/// For a C++ type, it makes the class at first need.
Class& class_of(const NodeType& type);
/// How many types have a class.
std::size_t class_count();

/// Gives a class a type, and its fields as attributes. Those that `own` lacks are described from the type alone.
void give_type(Class& native, const NodeType& type, Map<String, Member> own);
/// Makes a class take over all that another stood for.
void succeed(nb::handle cls, Class& native, const Map<String, Member>& own);

/// Sets a field of a node that is being made.
void set_member(const Class& native, const Member& member, Node& node, nb::handle value);
/// Sets fields by name. `with_derived` lets it set those too.
void set_members(const Class& native, Node& node, const nb::dict& values, bool with_derived = false);

/// A class's `tp_vectorcall`.
PyObject* construct(PyObject* cls, PyObject* const* arguments, std::size_t flagged_count, PyObject* keywords) noexcept;

void bind_classes(nb::module_& module);
void bind_declaration(nb::module_& module);

}  // namespace congru::python
