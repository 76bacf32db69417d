#include <fmt/format.h>

#include <algorithm>
#include <congru/core/fields.hpp>

#include "core/enumerators.hpp"

namespace congru::detail {
namespace {

bool is_integer(Kind kind) { return kind == Kind::signed_integer || kind == Kind::unsigned_integer; }

bool has_same_shape(const FieldType& a, const FieldType& b) {
  const auto same_name = [](const Field& x, const Field& y) { return x.name == y.name; };
  return (is_text(a.kind) && is_text(b.kind)) || (is_integer(a.kind) && is_integer(b.kind)) ||
         (a.kind == b.kind && std::ranges::equal(a.parts, b.parts, same_name));
}

void assign_integer(const FieldType& type, void* value, AnyView source) {
  const auto number_at = [](const FieldType& of, const void* address) -> __int128_t {
    return of.kind == Kind::signed_integer ? __int128_t{signed_value(of, address)} : scalar_bits(of, address);
  };
  const __int128_t number = number_at(*source.type, source.data);
  std::memcpy(value, &number, type.size);
  if (number_at(type, value) != number) throw Error(fmt::format("{} does not fit a {}", number, signature(type)));
}

void assign_float(const FieldType& type, void* value, AnyView source) {
  if (type.size == source.type->size) return void(std::memcpy(value, source.data, type.size));
  if (type.size == sizeof(double)) return void(*static_cast<double*>(value) = view_as<float>(source.data));
  const double number = view_as<double>(source.data);
  *static_cast<float*>(value) = static_cast<float>(number);
  if (!Equal{}(double{view_as<float>(value)}, number)) throw Error(fmt::format("{} does not fit an f32", number));
}

void assign_parts(const FieldType& type, void* value, AnyView source, Enums enums) {
  const FieldType& from = *source.type;
  if (type.kind == Kind::record) {
    for (std::size_t i = 0; i < type.parts.size(); ++i)
      assign(type.parts[i].type, at(value, type.parts[i]), {from.parts[i].type, at(source.data, from.parts[i])}, enums);
    return;
  }
  const std::size_t count = from.count(source.data);
  if (type.kind == Kind::choice)
    return assign(type.parts[count].type, type.emplace(value, count), held_by(from, source.data), enums);
  type.clear(value);
  each_element(from, source.data, [&](const void* element) {
    type.append(value, [&](void* copy) { assign(element_type(type), copy, {element_type(from), element}, enums); });
  });
  if (type.count(value) != count) fail("two elements would become one");
}

}  // namespace

void assign(const FieldType& type, void* value, AnyView source, Enums enums) {
  const FieldType& from = *source.type;
  if (!has_same_shape(type, from)) throw Error(fmt::format("expected {}, found {}", signature(type), signature(from)));
  if (type.is_enum && from.is_enum && enums == Enums::by_name) {
    const std::uint64_t bits = renumbered(from, type, scalar_bits(from, source.data));
    std::memcpy(value, &bits, type.size);
  } else if (is_integer(type.kind) || type.kind == Kind::boolean) {
    assign_integer(type, value, source);
  } else if (type.kind == Kind::floating) {
    assign_float(type, value, source);
  } else if (type.kind == Kind::ref) {
    store_node(type, value, Ref<>(node_at(source.data)));
  } else if (type.kind == Kind::std_string) {
    *static_cast<std::string*>(value) = text_of(from, source.data);
  } else if (type.kind == Kind::string) {
    *static_cast<String*>(value) =
        from.kind == Kind::string ? view_as<String>(source.data) : String(text_of(from, source.data));
  } else if (type.kind == Kind::bytes) {
    *static_cast<Bytes*>(value) = view_as<Bytes>(source.data);
  } else {
    assign_parts(type, value, source, enums);
  }
}

}  // namespace congru::detail
