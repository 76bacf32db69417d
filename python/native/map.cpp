#include "container_slots.hpp"
#include "module.hpp"

namespace congru::python {
namespace {

const Entries& entries_of(nb::handle self) { return MapObject::of(self).items; }

nb::object value_object(const Entry& entry) { return entry.second; }
nb::object entry_object(const Entry& entry) {
  nb::object pair = checked(PyTuple_New(2));
  PyTuple_SET_ITEM(pair.ptr(), 0, entry.first.object.inc_ref().ptr());
  PyTuple_SET_ITEM(pair.ptr(), 1, entry.second.inc_ref().ptr());
  return pair;
}

using KeyIterator = ItemIterator<Entries, key_object<Entry>>;
using ValueIterator = ItemIterator<Entries, value_object>;
using EntryIterator = ItemIterator<Entries, entry_object>;

/// What `keys()`, `values()` or `items()` gives. `_containers.py` adds the rest of its protocol.
template <class Iterator>
struct MapView {
  using Object = Instance<MapView>;

  static nb::handle define(const char* name) {
    static PyGetSetDef properties[] = {property<mapping>("_mapping"), {}};
    return Object::define(
        name, {{Py_tp_iter, slot(unary<iterate>)}, {Py_sq_length, slot(length)}, {Py_tp_getset, properties}});
  }
  static nb::object of(nb::handle map) { return Object::make({nb::borrow(map)}); }
  static nb::object mapping(nb::handle self) { return Object::of(self).map; }
  static nb::object iterate(nb::handle self) { return Iterator::over(Object::of(self).map); }
  static Py_ssize_t length(PyObject* self) { return std::ssize(entries_of(Object::of(self).map)); }

  int traverse(visitproc visit, void* arg) const { return visit(map.ptr(), arg); }

  nb::object map;
};

[[noreturn]] void fail_key(nb::handle key) {
  PyErr_SetObject(PyExc_KeyError, nb::make_tuple(key).ptr());
  throw nb::python_error();
}

nb::handle mapping_protocol;

bool is_any_mapping(nb::handle given) {
  return MapObject::in(given) || PyDict_Check(given.ptr()) || nb::isinstance(given, mapping_protocol);
}

/// `given` is a mapping, or pairs.
void add_entries(Entries& entries, nb::handle given) {
  if (const auto* map = MapObject::in(given)) {
    for (const auto& [key, value] : map->items) entries.set(key, value);
  } else if (PyDict_CheckExact(given.ptr())) {
    entries.reserve(nb::len(given));
    for (const auto [key, value] : nb::borrow<nb::dict>(given)) {
      nb::object held = nb::borrow(value);  // Hashing the key may run code that changes the dict.
      entries.set(Key(key), std::move(held));
    }
  } else {
    for (const nb::handle entry : nb::hasattr(given, "keys") ? given.attr("items")() : nb::borrow(given)) {
      const nb::tuple pair(entry);
      if (pair.size() != 2) throw nb::value_error("an entry of a Map is a key and a value");
      entries.set(Key(nb::object(pair[0])), pair[1]);
    }
  }
}

/// For the result of a change. Two objects for one storage would hide it from the cycle collector.
nb::object changed_map(nb::handle self, Entries&& entries) {
  return entries.same_storage(entries_of(self)) ? nb::borrow(self) : MapObject::make({std::move(entries)});
}

nb::object map_from(nb::handle given) {
  if (MapObject::in(given)) return nb::borrow(given);
  Entries entries;
  add_entries(entries, given);
  return MapObject::make({std::move(entries)});
}

nb::object map_at(nb::handle self, nb::handle key) {
  const nb::object* value = entries_of(self).lookup(Key(key));
  if (!value) fail_key(key);
  return *value;
}

nb::object map_get(nb::handle self, Arguments given) {
  if (given.size() != 1 && given.size() != 2) fail_type("get() takes a key, and perhaps a default");
  const nb::object* value = entries_of(self).lookup(Key(given[0]));
  return value ? *value : nb::borrow(given.size() == 2 ? given[1] : Py_None);
}

nb::object map_set(nb::handle self, Arguments given) {
  if (given.size() != 2) fail_type("set() takes a key and a value");
  Entries entries = entries_of(self);
  entries.set(Key(given[0]), nb::borrow(given[1]));
  return changed_map(self, std::move(entries));
}

nb::object map_delete(nb::handle self, nb::handle key) {
  Entries entries = entries_of(self);
  if (!entries.erase(Key(key))) fail_key(key);
  return changed_map(self, std::move(entries));
}

nb::object map_update(nb::handle self, nb::handle given) {
  Entries entries = entries_of(self);
  add_entries(entries, given);
  return changed_map(self, std::move(entries));
}

nb::object map_or(nb::handle left, nb::handle right) {
  return MapObject::in(left) && is_any_mapping(right) ? map_update(left, right) : not_implemented();
}

bool has_entry(const Entries& entries, const Key& key, nb::handle value) {
  const nb::object* own = entries.lookup(key);
  return own && same_element(*own, value);
}

bool equals_mapping(const Entries& entries, nb::handle other) {
  require_stack();
  if (const auto* map = MapObject::in(other)) {
    const auto is_held = [&](const Entry& entry) { return has_entry(entries, entry.first, entry.second); };
    return map->items.size() == entries.size() && std::ranges::all_of(map->items, is_held);
  }
  const nb::dict dict = PyDict_CheckExact(other.ptr()) ? nb::borrow<nb::dict>(other) : to_dict(other.attr("items")());
  if (dict.size() != entries.size()) return false;
  for (const auto [key, value] : dict) {
    const nb::object held = nb::borrow(value);  // Comparing may run code that changes the dict.
    if (!has_entry(entries, Key(key), held)) return false;
  }
  return true;
}

PyObject* compare_map(PyObject* self, PyObject* other, int op) noexcept {
  return guarded([&]() -> nb::object {
    if ((op != Py_EQ && op != Py_NE) || !is_any_mapping(other)) return not_implemented();
    return nb::bool_(equals_mapping(entries_of(self), other) == (op == Py_EQ));
  });
}

nb::object frozen_entries(nb::handle self) { return checked(PyFrozenSet_New(EntryIterator::over(self).ptr())); }

}  // namespace

void bind_map(nb::module_& module) {
  mapping_protocol = protocol("Mapping");
  KeyIterator::define("congru._native.MapKeyIterator");
  ValueIterator::define("congru._native.MapValueIterator");
  EntryIterator::define("congru._native.MapItemIterator");
  module.attr("KeysView") = MapView<KeyIterator>::define("congru._native.KeysView");
  module.attr("ValuesView") = MapView<ValueIterator>::define("congru._native.ValuesView");
  module.attr("ItemsView") = MapView<EntryIterator>::define("congru._native.ItemsView");
  static PyMethodDef methods[] = {method<map_get>("get"),
                                  method<map_set>("set"),
                                  method<map_delete>("delete"),
                                  method<map_update>("update"),
                                  method<MapView<KeyIterator>::of>("keys"),
                                  method<MapView<ValueIterator>::of>("values"),
                                  method<MapView<EntryIterator>::of>("items"),
                                  generic_alias_method(),
                                  {}};
  module.attr("Map") = MapObject::define("congru.Map", {{Py_tp_new, slot(new_container<map_from>)},
                                                        {Py_tp_iter, slot(unary<KeyIterator::over>)},
                                                        {Py_tp_hash, slot(hash_as<Hashed<Entries>, frozen_entries>)},
                                                        {Py_tp_richcompare, slot(compare_map)},
                                                        {Py_tp_methods, methods},
                                                        {Py_mp_subscript, slot(binary<map_at>)},
                                                        {Py_mp_length, slot(length_of<Entries>)},
                                                        {Py_sq_length, slot(length_of<Entries>)},
                                                        {Py_sq_contains, slot(has_key<Entries>)},
                                                        {Py_nb_or, slot(binary<map_or>)}});
}

}  // namespace congru::python
