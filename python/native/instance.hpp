// A final Python class around a C++ value, written against the C API. It is for small objects that a loop makes and
// calls, where nanobind's table of instances and its dispatch would be most of the cost.
#pragma once

#include <span>
#include <vector>

#include "teardown.hpp"

namespace congru::python {

/// The cycle collector knows such a value. It cannot change, so as for a tuple, another member of a cycle breaks that.
template <class T>
concept Traversed = requires(const T& value, visitproc visit) { value.traverse(visit, nullptr); };

template <class Function>
void* slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

template <class T>
class Instance {
 public:
  /// Makes the class, which Python can call only if `slots` has a `tp_new`. The name and the slots' tables must last.
  static nb::handle define(const char* name, std::vector<PyType_Slot> slots) {
    unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION;
    for (const PyType_Slot& one : slots) {
      if (one.slot == Py_tp_new) flags = Py_TPFLAGS_DEFAULT;
    }
    if constexpr (Traversed<T>) {
      flags |= Py_TPFLAGS_HAVE_GC;
      slots.push_back({Py_tp_traverse, slot(traverse)});
    }
    slots.push_back({Py_tp_dealloc, slot(deallocate)});
    slots.push_back({});
    PyType_Spec spec = {name, sizeof(Instance), 0, flags, slots.data()};
    cls = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
    return cls;
  }

  static nb::object make(T&& value) {
    Instance* self = Traversed<T> ? PyObject_GC_New(Instance, cls) : PyObject_New(Instance, cls);
    if (!self) throw nb::python_error();
    new (&self->value_) T(std::move(value));
    if constexpr (Traversed<T>) PyObject_GC_Track(self);
    return nb::steal(&self->head_);
  }

  /// For an object that is known to be of this class.
  static T& of(nb::handle self) { return reinterpret_cast<Instance*>(self.ptr())->value_; }
  /// Null for an object of another class.
  static T* in(nb::handle object) { return Py_TYPE(object.ptr()) == cls ? &of(object) : nullptr; }

 private:
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    return of(self).traverse(visit, arg);
  }

  static void deallocate(PyObject* self) {
    if constexpr (Traversed<T>) {
      PyObject_GC_UnTrack(self);
      tear_down(self, destroy);
    } else {
      destroy(self);
    }
  }

  static void destroy(PyObject* self) {
    std::destroy_at(&of(self));
    cls->tp_free(self);
    Py_DECREF(cls);
  }

  static inline PyTypeObject* cls = nullptr;

  PyObject head_;
  T value_;
};

using Arguments = std::span<PyObject* const>;

/// The slot, the method or the property for a function that takes handles, returns an object, and may throw.
template <nb::object (*function)(nb::handle)>
PyObject* unary(PyObject* self) noexcept {
  return guarded([&] { return function(self); });
}
template <nb::object (*function)(nb::handle, nb::handle)>
PyObject* binary(PyObject* self, PyObject* other) noexcept {
  return guarded([&] { return function(self, other); });
}

template <nb::object (*function)(nb::handle)>
PyMethodDef method(const char* name) {
  return {name, [](PyObject* self, PyObject* /*nothing*/) { return unary<function>(self); }, METH_NOARGS, nullptr};
}
template <nb::object (*function)(nb::handle, nb::handle)>
PyMethodDef method(const char* name) {
  return {name, binary<function>, METH_O, nullptr};
}
template <nb::object (*function)(nb::handle, Arguments)>
PyMethodDef method(const char* name) {
  const auto entry = [](PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
    return guarded([&] { return function(self, {arguments, static_cast<std::size_t>(count)}); });
  };
  return {name, reinterpret_cast<PyCFunction>(slot(+entry)), METH_FASTCALL, nullptr};
}

template <nb::object (*function)(nb::handle)>
PyGetSetDef property(const char* name) {
  return {name, [](PyObject* self, void* /*closure*/) { return unary<function>(self); }, nullptr, nullptr, nullptr};
}

inline nb::object not_implemented() { return nb::borrow(Py_NotImplemented); }

}  // namespace congru::python
