// The library's Map and Set, holding Python objects. Each change returns a new one, which shares pages with the old.
#pragma once

#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>

#include "instance.hpp"

namespace congru::python {

/// A result of the C API, where a negative one means that an error is set.
inline bool checked_truth(int result) {
  if (result < 0) throw nb::python_error();
  return result != 0;
}

/// As the built-in containers compare their elements: an object equals itself.
inline bool same_element(nb::handle a, nb::handle b) {
  return a.is(b) || checked_truth(PyObject_RichCompareBool(a.ptr(), b.ptr(), Py_EQ));
}

struct Key {
  explicit Key(nb::object given) : object(std::move(given)), hash(PyObject_Hash(object.ptr())) {
    if (hash == -1) throw nb::python_error();
  }
  explicit Key(nb::handle given) : Key(nb::borrow(given)) {}
  friend bool operator==(const Key& a, const Key& b) { return a.hash == b.hash && same_element(a.object, b.object); }
  friend std::uint64_t congru_hash(const Key& key) { return hash_value(key.hash); }

  nb::object object;
  Py_hash_t hash;
};

using Entries = Map<Key, nb::object>;
using Entry = Entries::value_type;
using Keys = Set<Key>;

inline const Key& key_of(const Key& key) { return key; }
inline const Key& key_of(const Entry& entry) { return entry.first; }

/// What a `congru.Map` or a `congru.Set` holds.
template <class Items>
struct Hashed {
  /// A shared page holds one count of each of its objects, however many containers hold it. So it is left out.
  int traverse(visitproc visit, void* arg) const {
    int result = 0;
    items.each_unshared([&](const auto& item) {
      if (result == 0) result = visit(key_of(item).object.ptr(), arg);
      if constexpr (std::is_same_v<Items, Entries>) {
        if (result == 0) result = visit(item.second.ptr(), arg);
      }
    });
    return result;
  }

  Items items;
  Py_hash_t hash = -1;  ///< Until it is needed.
};

using MapObject = Instance<Hashed<Entries>>;
using SetObject = Instance<Hashed<Keys>>;

}  // namespace congru::python
