// The operators take what those of `collections.abc.Set` take, and give their elements in the same order.
#include "container_slots.hpp"
#include "module.hpp"

namespace congru::python {
namespace {

using SetIterator = ItemIterator<Keys, key_object<Key>>;

const Keys& keys_of(nb::handle self) { return SetObject::of(self).items; }

nb::handle set_protocol;

bool is_any_set(nb::handle given) {
  return SetObject::in(given) || PyAnySet_Check(given.ptr()) || nb::isinstance(given, set_protocol);
}

/// Whether `test` holds for each element of any iterable. Those of a `Set` are not hashed again.
template <class Test>
bool all_keys(nb::handle given, const Test& test) {
  if (const auto* set = SetObject::in(given)) return std::ranges::all_of(set->items, test);
  for (const nb::handle element : given) {
    if (!test(Key(element))) return false;
  }
  return true;
}

/// For any set.
bool holds_key(nb::handle set, const Key& key) {
  const auto* own = SetObject::in(set);
  return own ? own->items.contains(key) : checked_truth(PySequence_Contains(set.ptr(), key.object.ptr()));
}

/// Adds the elements of any iterable for which `test` holds.
template <class Test>
void add_keys_if(Keys& keys, nb::handle given, const Test& test) {
  all_keys(given, [&](const Key& key) {
    if (test(key)) keys.insert(key);
    return true;
  });
}

void add_keys(Keys& keys, nb::handle given) {
  add_keys_if(keys, given, [](const Key& /*key*/) { return true; });
}

/// For the result of a change. Two objects for one storage would hide it from the cycle collector.
nb::object changed_set(nb::handle self, Keys&& keys) {
  return keys.same_storage(keys_of(self)) ? nb::borrow(self) : SetObject::make({std::move(keys)});
}

nb::object set_from(nb::handle given) {
  if (SetObject::in(given)) return nb::borrow(given);
  Keys keys;
  add_keys(keys, given);
  return SetObject::make({std::move(keys)});
}

nb::object as_any_set(nb::handle given) { return is_any_set(given) ? nb::borrow(given) : set_from(given); }

nb::object set_add(nb::handle self, nb::handle element) {
  Keys keys = keys_of(self);
  keys.insert(Key(element));
  return changed_set(self, std::move(keys));
}

nb::object set_discard(nb::handle self, nb::handle element) {
  Keys keys = keys_of(self);
  keys.erase(Key(element));
  return changed_set(self, std::move(keys));
}

nb::object set_is_disjoint(nb::handle self, nb::handle other) {
  return nb::bool_(all_keys(other, [&](const Key& key) { return !keys_of(self).contains(key); }));
}

nb::object set_union(nb::handle self, nb::handle other) {
  Keys keys = keys_of(self);
  add_keys(keys, other);
  return changed_set(self, std::move(keys));
}

nb::object set_intersection(nb::handle self, nb::handle other) {
  Keys keys;
  add_keys_if(keys, other, [&](const Key& key) { return keys_of(self).contains(key); });
  return SetObject::make({std::move(keys)});
}

void add_difference(Keys& keys, nb::handle from, nb::handle without) {
  add_keys_if(keys, from, [&](const Key& key) { return !holds_key(without, key); });
}

nb::object set_symmetric_difference(nb::handle self, nb::handle given) {
  const nb::object other = as_any_set(given);
  Keys keys;
  add_difference(keys, self, other);
  add_difference(keys, other, self);
  return SetObject::make({std::move(keys)});
}

bool is_iterable(nb::handle given) { return Py_TYPE(given.ptr())->tp_iter != nullptr; }

/// Python gives an operator's slot the `Set` on either side.
template <nb::object (*operation)(nb::handle self, nb::handle other)>
nb::object on_either_side(nb::handle left, nb::handle right) {
  if (!is_iterable(left) || !is_iterable(right)) return not_implemented();
  return SetObject::in(left) ? operation(left, right) : operation(right, left);
}

nb::object set_difference(nb::handle left, nb::handle right) {
  if (!is_iterable(left) || !is_iterable(right)) return not_implemented();
  Keys keys;
  add_difference(keys, left, as_any_set(right));
  return SetObject::make({std::move(keys)});
}

bool sizes_allow(int comparison, std::size_t part, std::size_t whole) {
  if (comparison == Py_EQ || comparison == Py_NE) return part == whole;
  return comparison == Py_LT || comparison == Py_GT ? part < whole : part <= whole;
}

PyObject* compare_set(PyObject* self, PyObject* other, int op) noexcept {
  return guarded([&]() -> nb::object {
    if (!is_any_set(other)) return not_implemented();
    require_stack();
    const bool is_reversed = op == Py_GT || op == Py_GE;
    const nb::handle part = is_reversed ? other : self;
    const nb::handle whole = is_reversed ? self : other;
    const bool sizes_fit = sizes_allow(op, nb::len(part), nb::len(whole));
    const bool holds = sizes_fit && all_keys(part, [&](const Key& key) { return holds_key(whole, key); });
    return nb::bool_(holds != (op == Py_NE));
  });
}

nb::object frozen_keys(nb::handle self) { return checked(PyFrozenSet_New(self.ptr())); }

}  // namespace

void bind_set(nb::module_& module) {
  set_protocol = protocol("Set");
  SetIterator::define("congru._native.SetIterator");
  static PyMethodDef methods[] = {method<set_add>("add"),
                                  method<set_discard>("discard"),
                                  method<set_is_disjoint>("isdisjoint"),
                                  generic_alias_method(),
                                  {}};
  module.attr("Set") =
      SetObject::define("congru.Set", {{Py_tp_new, slot(new_container<set_from>)},
                                       {Py_tp_iter, slot(unary<SetIterator::over>)},
                                       {Py_tp_hash, slot(hash_as<Hashed<Keys>, frozen_keys>)},
                                       {Py_tp_richcompare, slot(compare_set)},
                                       {Py_tp_methods, methods},
                                       {Py_sq_length, slot(length_of<Keys>)},
                                       {Py_sq_contains, slot(has_key<Keys>)},
                                       {Py_nb_or, slot(binary<on_either_side<set_union>>)},
                                       {Py_nb_and, slot(binary<on_either_side<set_intersection>>)},
                                       {Py_nb_xor, slot(binary<on_either_side<set_symmetric_difference>>)},
                                       {Py_nb_subtract, slot(binary<set_difference>)}});
}

}  // namespace congru::python
