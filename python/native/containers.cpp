// The library's containers, holding Python objects. Each change returns a new container, which shares pages with the
// old.
#include "containers.hpp"

#include <algorithm>
#include <congru/containers/array.hpp>
#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>

#include "module.hpp"

namespace congru::python {
namespace {

struct Key {
  explicit Key(nb::handle given) : object(nb::borrow(given)), hash(PyObject_Hash(given.ptr())) {
    if (hash == -1) throw nb::python_error();
  }
  friend bool operator==(const Key& a, const Key& b) {
    return a.hash == b.hash && (a.object.is(b.object) || a.object.equal(b.object));
  }
  friend std::uint64_t congru_hash(const Key& key) { return hash_value(key.hash); }

  nb::object object;
  Py_hash_t hash;
};

/// Frees containers that nest deeply one after another, and not one inside another.
template <class Items>
struct Holder {
  explicit Holder(Items items = {}) : items(std::move(items)) {}
  Holder(const Holder&) = default;
  Holder& operator=(const Holder&) = delete;
  ~Holder() {
    constexpr int deepest = 50;
    static thread_local int depth = 0;
    static thread_local std::vector<Items>* waiting = nullptr;
    if (depth == deepest) {
      waiting->push_back(std::move(items));
      return;
    }
    std::vector<Items> own;
    std::vector<Items>* const outer = std::exchange(waiting, depth++ == 0 ? &own : waiting);
    items = {};
    while (!own.empty()) {
      const Items last = std::move(own.back());
      own.pop_back();
    }
    waiting = outer;
    --depth;
  }

  Items items;
};

using PyMap = Holder<Map<Key, nb::object>>;
using PySet = Holder<Set<Key>>;
using PyArray = Holder<Array<nb::object>>;

template <class F>
void each_object(const Map<Key, nb::object>& items, const F& f) {
  items.each_unshared([&](const auto& entry) { f(entry.first.object), f(entry.second); });
}
template <class F>
void each_object(const Set<Key>& items, const F& f) {
  items.each_unshared([&](const Key& key) { f(key.object); });
}
template <class F>
void each_object(const Array<nb::object>& items, const F& f) {
  if (!items.is_shared()) std::ranges::for_each(items, f);
}

/// A shared page holds one count of each of its objects, however many containers hold it. So it is left out.
template <class Container>
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  int result = 0;
  if (nb::inst_ready(self))
    each_object(nb::inst_ptr<Container>(self)->items,
                [&](nb::handle object) { result = result != 0 ? result : visit(object.ptr(), arg); });
  return result;
}

template <class Container>
auto& items_of(PyObject* self) {
  if (!nb::inst_ready(self)) fail_type("the container has not been initialised");
  return nb::inst_ptr<Container>(self)->items;
}

template <class Container>
int contains(PyObject* self, PyObject* key) {
  return guarded<int>(-1, [&] { return items_of<Container>(self).contains(Key(key)) ? 1 : 0; });
}

[[noreturn]] void fail_key(nb::handle key) {
  PyErr_SetObject(PyExc_KeyError, nb::make_tuple(key).ptr());
  throw nb::python_error();
}

PyObject* subscript(PyObject* self, PyObject* key) {
  return guarded([&] {
    const nb::object* value = items_of<PyMap>(self).lookup(Key(key));
    if (!value) fail_key(key);
    return *value;
  });
}

PyObject* get(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
  return guarded([&] {
    if (count != 1 && count != 2) fail_type("get() takes a key, and perhaps a default");
    const nb::object* value = items_of<PyMap>(self).lookup(Key(arguments[0]));
    return value ? *value : nb::borrow(count == 2 ? arguments[1] : Py_None);
  });
}

Map<Key, nb::object> with_entries(Map<Key, nb::object> items, nb::handle given) {
  for (const nb::handle entry : nb::hasattr(given, "keys") ? given.attr("items")() : nb::borrow(given)) {
    const nb::tuple pair(entry);
    if (pair.size() != 2) throw nb::value_error("an entry of a Map is a key and a value");
    items.set(Key(pair[0]), pair[1]);
  }
  return items;
}

Set<Key> with_keys(Set<Key> items, nb::handle given) {
  for (const nb::handle key : given) items.insert(Key(key));
  return items;
}

template <class Function>
void* slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

void bind_map(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_tp_traverse, slot(traverse<PyMap>)},
                                      {Py_mp_subscript, slot(subscript)},
                                      {Py_sq_contains, slot(contains<PyMap>)},
                                      {}};
  nb::class_<PyMap>(module, "Map", nb::type_slots(slots), nb::is_generic(), nb::is_final())
      .def(
          "__init__", [](PyMap* self, nb::handle given) { new (self) PyMap(with_entries({}, given)); },
          nb::arg("items") = nb::tuple())
      .def("__len__", [](const PyMap& self) { return self.items.size(); })
      .def("__iter__",
           [](const PyMap& self) {
             nb::list keys;
             for (const auto& [key, value] : self.items) keys.append(key.object);
             return nb::iter(keys);
           })
      .def(
          "set",
          [](const PyMap& self, nb::handle key, nb::handle value) {
            PyMap copy = self;
            copy.items.set(Key(key), nb::borrow(value));
            return copy;
          },
          nb::arg().none(), nb::arg().none())
      .def(
          "delete",
          [](const PyMap& self, nb::handle key) {
            PyMap copy = self;
            if (!copy.items.erase(Key(key))) fail_key(key);
            return copy;
          },
          nb::arg().none())
      .def("update", [](const PyMap& self, nb::handle given) { return PyMap(with_entries(self.items, given)); });
  static PyMethodDef method = {"get", reinterpret_cast<PyCFunction>(slot(get)), METH_FASTCALL, nullptr};
  const nb::handle cls = nb::type<PyMap>();
  cls.attr("get") = checked(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(cls.ptr()), &method));
}

void bind_set(nb::module_& module) {
  static const PyType_Slot slots[] = {
      {Py_tp_traverse, slot(traverse<PySet>)}, {Py_sq_contains, slot(contains<PySet>)}, {}};
  nb::class_<PySet>(module, "Set", nb::type_slots(slots), nb::is_generic(), nb::is_final())
      .def(
          "__init__", [](PySet* self, nb::handle given) { new (self) PySet(with_keys({}, given)); },
          nb::arg("items") = nb::tuple())
      .def("__len__", [](const PySet& self) { return self.items.size(); })
      .def("__iter__",
           [](const PySet& self) {
             nb::list keys;
             for (const Key& key : self.items) keys.append(key.object);
             return nb::iter(keys);
           })
      .def(
          "add", [](const PySet& self, nb::handle key) { return PySet(with_keys(self.items, nb::make_tuple(key))); },
          nb::arg().none())
      .def(
          "discard",
          [](const PySet& self, nb::handle key) {
            PySet copy = self;
            copy.items.erase(Key(key));
            return copy;
          },
          nb::arg().none());
}

PyArray with_elements(PyArray array, nb::handle given) {
  for (const nb::handle item : given) array.items.push_back(nb::borrow(item));
  return array;
}

std::size_t index_in(const PyArray& array, std::ptrdiff_t index) {
  if (index < -std::ssize(array.items) || index >= std::ssize(array.items))
    throw nb::index_error("Array index out of range");
  return static_cast<std::size_t>(index < 0 ? index + std::ssize(array.items) : index);
}

void bind_array(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_tp_traverse, slot(traverse<PyArray>)}, {}};
  nb::class_<PyArray>(module, "Array", nb::type_slots(slots), nb::is_generic(), nb::is_final())
      .def(
          "__init__", [](PyArray* self, nb::handle given) { new (self) PyArray(with_elements(PyArray(), given)); },
          nb::arg("items") = nb::tuple())
      .def("__len__", [](const PyArray& self) { return self.items.size(); })
      .def("__getitem__", [](const PyArray& self, std::ptrdiff_t index) { return self.items[index_in(self, index)]; })
      .def("__getitem__",
           [](const PyArray& self, const nb::slice& range) {
             const auto [start, stop, step, length] = range.compute(self.items.size());
             PyArray part;
             for (std::size_t i = 0; i < length; ++i)
               part.items.push_back(self.items[static_cast<std::size_t>(start + static_cast<Py_ssize_t>(i) * step)]);
             return part;
           })
      .def("__add__", with_elements)
      .def(
          "append", [](const PyArray& self, nb::handle item) { return with_elements(self, nb::make_tuple(item)); },
          nb::arg().none())
      .def(
          "set",
          [](const PyArray& self, std::ptrdiff_t index, nb::handle item) {
            PyArray copy = self;
            copy.items.set(index_in(self, index), nb::borrow(item));
            return copy;
          },
          nb::arg(), nb::arg().none());
}

}  // namespace

nb::object new_map(nb::handle items) { return nb::cast(PyMap(with_entries({}, items))); }

nb::object new_set(nb::handle items) { return nb::cast(PySet(with_keys({}, items))); }

void bind_containers(nb::module_& module) {
  bind_map(module);
  bind_set(module);
  bind_array(module);
}

}  // namespace congru::python
