// What the classes of the containers have in common.
#pragma once

#include <algorithm>

#include "containers.hpp"

namespace congru::python {

/// The `tp_new` of a container that is made from one optional argument.
template <nb::object (*make)(nb::handle items)>
PyObject* new_container(PyTypeObject* /*cls*/, PyObject* arguments, PyObject* keywords) noexcept {
  static const char* const names[] = {"items", nullptr};
  PyObject* items = nullptr;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "|O", const_cast<char**>(names), &items) == 0) return nullptr;
  return guarded([&] { return items ? make(items) : make(nb::tuple()); });
}

template <class Items>
Py_ssize_t length_of(PyObject* self) noexcept {
  return std::ssize(Instance<Hashed<Items>>::of(self).items);
}

template <class Items>
int has_key(PyObject* self, PyObject* key) noexcept {
  return guarded(-1, [&] { return Instance<Hashed<Items>>::of(self).items.contains(Key(key)) ? 1 : 0; });
}

/// The `tp_hash` of a container that hashes as the built-in one which `plain` makes of it. It is worked out once.
template <class Value, nb::object (*plain)(nb::handle)>
Py_hash_t hash_as(PyObject* self) noexcept {
  Py_hash_t& hash = Instance<Value>::of(self).hash;
  if (hash != -1) return hash;
  return guarded<Py_hash_t>(-1, [&] {
    const Nested level(" while hashing nested containers");
    hash = PyObject_Hash(plain(self).ptr());
    return hash;
  });
}

inline PyMethodDef generic_alias_method() {
  return {"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, nullptr};
}

/// A class of `collections.abc`. It is never freed.
inline nb::handle protocol(const char* name) {
  return nb::object(nb::module_::import_("collections.abc").attr(name)).release();
}

/// An iterator over a Map or a Set, which yields what `show` makes of each item.
///
/// It holds the container's object, and pointers to the next few items. The library's iterator would take a share of
/// the storage, which would hide the items from the cycle collector.
template <class Items, nb::object (*show)(const typename Items::value_type&)>
class ItemIterator {
 public:
  static void define(const char* name) {
    static PyMethodDef methods[] = {method<length_hint>("__length_hint__"), {}};
    Object::define(
        name, {{Py_tp_iter, slot(PyObject_SelfIter)}, {Py_tp_iternext, slot(unary<next>)}, {Py_tp_methods, methods}});
  }

  static nb::object over(nb::handle container) { return Object::make(ItemIterator(container)); }

  int traverse(visitproc visit, void* arg) const { return visit(container_.ptr(), arg); }

 private:
  using Object = Instance<ItemIterator>;
  using Batch = std::array<const typename Items::value_type*, 16>;

  explicit ItemIterator(nb::handle container) : container_(nb::borrow(container)), remaining_(items().size()) {
    fetch(items().begin());
  }

  [[nodiscard]] const Items& items() const { return Instance<Hashed<Items>>::of(container_).items; }

  void fetch(typename Items::iterator from) {
    const auto end = items().end();
    std::size_t count = 0;
    for (; count < batch_.size() && from != end; ++from) batch_[count++] = &*from;
    place_ = 0;
    if (count < batch_.size()) remaining_ = std::min(remaining_, count);
  }

  /// Null at the end.
  static nb::object next(nb::handle object) {
    ItemIterator& self = Object::of(object);
    if (self.remaining_ != 0 && self.place_ == self.batch_.size()) {
      auto last = self.items().find(key_of(*self.batch_.back()));
      self.fetch(std::move(++last));
    }
    if (self.remaining_ == 0) return {};
    --self.remaining_;
    return show(*self.batch_[self.place_++]);
  }

  static nb::object length_hint(nb::handle object) { return nb::int_(Object::of(object).remaining_); }

  nb::object container_;
  std::size_t remaining_;
  std::size_t place_ = 0;
  Batch batch_ = {};
};

template <class Item>
nb::object key_object(const Item& item) {
  return key_of(item).object;
}

}  // namespace congru::python
