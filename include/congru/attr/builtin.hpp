// The small attributes that an IR needs beside strings and tensors.
#pragma once

#include <congru/attr/attr.hpp>
#include <congru/attr/element.hpp>
#include <congru/containers/map.hpp>

namespace congru {

struct BoolAttr : Attr {
  bool value = false;
  CONGRU_NODE("congru.BoolAttr", value);

  [[nodiscard]] static Ref<BoolAttr> get(Context& context, bool value) { return context.make<BoolAttr>(value); }
};

struct IntegerAttr : Attr {
  DType type = DType::i64;
  std::int64_t value = 0;  ///< A `u64` from 2^63 up is held by its bits.
  CONGRU_NODE("congru.IntegerAttr", type, value);

  /// A value that does not fit the type is an error.
  template <std::integral T>
  [[nodiscard]] static Ref<IntegerAttr> get(Context& context, DType type, T value) {
    check_fits(type, detail::widen(value));
    return context.make<IntegerAttr>(type, static_cast<std::int64_t>(value));
  }
  void check() const;

 private:
  static void check_fits(DType type, const Element& value);
};

struct FloatAttr : Attr {
  DType type = DType::f64;
  double value = 0;  ///< Rounded to the type.
  CONGRU_NODE("congru.FloatAttr", type, value);

  [[nodiscard]] static Ref<FloatAttr> get(Context& context, DType type, double value) {
    return context.make<FloatAttr>(type, value);
  }
  void canonicalize();
};

struct ArrayAttr : Attr {
  Array<Ref<Attr>> elements;
  CONGRU_NODE("congru.ArrayAttr", elements);

  [[nodiscard]] static Ref<ArrayAttr> get(Context& context, Array<Ref<Attr>> elements) {
    return context.make<ArrayAttr>(std::move(elements));
  }
};

struct DictionaryAttr : Attr {
  Map<String, Ref<Attr>> entries;  ///< Sorted by name, so the order of insertion does not count.
  CONGRU_NODE("congru.DictionaryAttr", entries);

  [[nodiscard]] static Ref<DictionaryAttr> get(Context& context, Map<String, Ref<Attr>> entries) {
    return context.make<DictionaryAttr>(std::move(entries));
  }
  void canonicalize();
};

}  // namespace congru

// clang-format off
#define CONGRU_DETAIL_BUILTIN_NODES(EACH) \
  EACH(BoolAttr) EACH(IntegerAttr) EACH(FloatAttr) EACH(ArrayAttr) EACH(DictionaryAttr)
// clang-format on
CONGRU_DETAIL_BUILTIN_NODES(CONGRU_EXTERN_NODE)
