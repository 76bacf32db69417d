// A node's Python object is only a handle. There is at most one for a node, so `is` is identity.
//
// These types are written against the C API, because making an object and reading a field are most of what a pass in
// Python costs. An object refers to no other, so the cycle collector never sees one.
#pragma once

#include <congru/python.hpp>

#include "errors.hpp"

namespace congru::python {

struct Class;

/// The metaclass, and the base of `congru.Node`.
extern PyTypeObject class_type;
extern PyTypeObject handle_type;

struct ClassObject {
  PyHeapTypeObject heap;
  Class* native;  ///< Null until it is first needed.
};

struct NodeObject {
  PyObject head;
  const Node* node;  ///< It holds a count.
};

/// For a node that is new, and so has no object.
nb::object wrap_new(Ref<> node, PyTypeObject* cls);

/// Gives the objects of one class another.
void change_class(PyTypeObject* old, PyTypeObject* cls);

/// A TypeError about `what`, unless it is a node.
const Node& required_node(nb::handle object, std::string_view what);

void bind_objects(nb::module_& module);

}  // namespace congru::python
