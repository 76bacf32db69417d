// An Array holds a tuple. Each change copies all the elements in any case, and so it compares and hashes as one does.
#include "container_slots.hpp"
#include "module.hpp"

namespace congru::python {
namespace {

struct HeldTuple {
  int traverse(visitproc visit, void* arg) const { return visit(tuple.ptr(), arg); }

  nb::object tuple;
  Py_hash_t hash = -1;  ///< Until it is needed.
};

using ArrayObject = Instance<HeldTuple>;

/// For any iterable.
nb::object as_tuple(nb::handle given) {
  const HeldTuple* array = ArrayObject::in(given);
  return array ? array->tuple : checked(PySequence_Tuple(given.ptr()));
}

PyObject* tuple_of(nb::handle self) { return ArrayObject::of(self).tuple.ptr(); }

nb::object array_from(nb::handle given) { return ArrayObject::make({as_tuple(given)}); }

nb::object iterate_array(nb::handle self) { return checked(PyObject_GetIter(tuple_of(self))); }

Py_ssize_t array_length(PyObject* self) noexcept { return PyTuple_GET_SIZE(tuple_of(self)); }

int array_contains(PyObject* self, PyObject* element) noexcept { return PySequence_Contains(tuple_of(self), element); }

PyObject* array_item(PyObject* self, Py_ssize_t index) noexcept {
  return Py_XNewRef(PyTuple_GetItem(tuple_of(self), index));
}

/// A negative index counts from the end.
Py_ssize_t index_in(nb::handle self, nb::handle given) {
  const Py_ssize_t index = PyNumber_AsSsize_t(given.ptr(), PyExc_IndexError);
  if (index == -1 && PyErr_Occurred()) throw nb::python_error();
  const Py_ssize_t length = array_length(self.ptr());
  if (index < -length || index >= length) throw nb::index_error("Array index out of range");
  return index < 0 ? index + length : index;
}

nb::object array_at(nb::handle self, nb::handle index) {
  if (PySlice_Check(index.ptr())) return array_from(checked(PyObject_GetItem(tuple_of(self), index.ptr())));
  return nb::borrow(PyTuple_GET_ITEM(tuple_of(self), index_in(self, index)));
}

nb::object array_concat(nb::handle self, nb::handle given) {
  return array_from(checked(PySequence_Concat(tuple_of(self), as_tuple(given).ptr())));
}

nb::object array_add(nb::handle left, nb::handle right) {
  return ArrayObject::in(left) ? array_concat(left, right) : not_implemented();
}

nb::object array_append(nb::handle self, nb::handle element) {
  return array_concat(self, checked(PyTuple_Pack(1, element.ptr())));
}

nb::object array_set(nb::handle self, Arguments given) {
  if (given.size() != 2) fail_type("set() takes an index and an item");
  const Py_ssize_t changed = index_in(self, given[0]);
  const Py_ssize_t length = array_length(self.ptr());
  nb::object copy = checked(PyTuple_New(length));
  for (Py_ssize_t i = 0; i < length; ++i)
    PyTuple_SET_ITEM(copy.ptr(), i, Py_NewRef(i == changed ? given[1] : PyTuple_GET_ITEM(tuple_of(self), i)));
  return ArrayObject::make({std::move(copy)});
}

PyObject* compare_array(PyObject* self, PyObject* other, int op) noexcept {
  if ((op != Py_EQ && op != Py_NE) || (!ArrayObject::in(other) && !PyTuple_Check(other))) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    require_stack();
    return checked(PyTuple_Type.tp_richcompare(tuple_of(self), as_tuple(other).ptr(), op));
  });
}

}  // namespace

void bind_array(nb::module_& module) {
  static PyMethodDef methods[] = {method<array_append>("append"), method<array_set>("set"), generic_alias_method(), {}};
  static PyGetSetDef properties[] = {property<as_tuple>("_tuple"), {}};
  module.attr("Array") = ArrayObject::define("congru.Array", {{Py_tp_new, slot(new_container<array_from>)},
                                                              {Py_tp_iter, slot(unary<iterate_array>)},
                                                              {Py_tp_hash, slot(hash_as<HeldTuple, as_tuple>)},
                                                              {Py_tp_richcompare, slot(compare_array)},
                                                              {Py_tp_methods, methods},
                                                              {Py_tp_getset, properties},
                                                              {Py_mp_subscript, slot(binary<array_at>)},
                                                              {Py_sq_length, slot(array_length)},
                                                              {Py_sq_item, slot(array_item)},
                                                              {Py_sq_contains, slot(array_contains)},
                                                              {Py_nb_add, slot(binary<array_add>)}});
}

}  // namespace congru::python
