// The base of attributes, and the small ones.
#pragma once

#include <congru/attr/types.hpp>
#include <congru/intern/context.hpp>
#include <optional>

namespace congru {

/// A constant of an IR. Derive from it and write a CONGRU_NODE line to add your own.
struct Attr : Node {};

/// A namespace of names, registered in a Context for as long as that lives.
struct Dialect : Node {
  String name;
  CONGRU_NODE("congru.Dialect", name);

  /// Registers the dialect if it is new.
  static Ref<Dialect> get(Context& context, std::string_view name);
  /// Null if it is not registered.
  [[nodiscard]] static Ref<Dialect> find(const Context& context, std::string_view name);
};

struct TypeAttr : Attr {
  TensorType value;
  CONGRU_NODE("congru.TypeAttr", value);

  [[nodiscard]] static Ref<TypeAttr> get(Context& context, TensorType value) {
    return context.make<TypeAttr>(std::move(value));
  }
  void check() const { (void)value.element_count(); }
};

struct StringAttr : Attr {
  String value;
  Ref<TypeAttr> type;  ///< May be null.
  CONGRU_NODE("congru.StringAttr", value, type);
  using CongruVouches = StringAttr;

  [[nodiscard]] static Ref<StringAttr> get(Context& context, std::string_view value, const Ref<TypeAttr>& type = {}) {
    return context.make<StringAttr>(BorrowedString(value), type);
  }
  [[nodiscard]] CONGRU_DETAIL_LASTING static const StringAttr& get(Context::Scope& scope, std::string_view value,
                                                                   const Ref<TypeAttr>& type = {}) {
    return scope.make<StringAttr>(BorrowedString(value), type);
  }
  /// The longest registered dialect that the text names before a dot, or null. It may have been
  /// registered after this attribute was made.
  [[nodiscard]] Ref<Dialect> dialect(const Context& context) const;
};

/// Wraps another attribute, or nothing, and is equal only to itself.
struct DistinctAttr : Attr {
  Ref<Attr> referenced;
  CONGRU_DISTINCT("congru.DistinctAttr", referenced);

  [[nodiscard]] static Ref<DistinctAttr> create(Ref<Attr> referenced = {}) {
    return make<DistinctAttr>(std::move(referenced));
  }
};

}  // namespace congru

// clang-format off
#define CONGRU_DETAIL_ATTR_NODES(EACH) \
  EACH(Dialect) EACH(TypeAttr) EACH(StringAttr) EACH(DistinctAttr)
// clang-format on
CONGRU_DETAIL_ATTR_NODES(CONGRU_EXTERN_NODE)
