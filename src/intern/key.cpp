#include <algorithm>
#include <congru/intern/key.hpp>

namespace congru::detail {
namespace {

bool is_word(const FieldType& type) { return type.kind == Kind::ref || is_scalar(type.kind); }

[[gnu::always_inline]] inline void add_part(KeyDigest& digest, const FieldType& type, const void* value) {
  is_word(type) ? digest.add(scalar_bits(type, value)) : digest.add_described(type, value);
}

[[gnu::always_inline]] inline bool same_part(const FieldType& type, const void* a, const void* b) {
  return is_word(type) ? scalar_bits(type, a) == scalar_bits(type, b) : same_key(type, a, b);
}

}  // namespace

KeyDigest::KeyDigest(const NodeType& type, const Node& node) : KeyDigest(type) {
  for (const Field& field : type.fields.parts) add_part(*this, field.type, at(&node, field));
}

[[gnu::flatten]] void KeyDigest::add_described(const FieldType& type, const void* value) {
  if (type.kind == Kind::string) return add(view_as<String>(value));
  if (type.kind == Kind::std_string) return add(view_as<std::string>(value));
  if (type.kind == Kind::bytes) return add(view_as<Bytes>(value));
  if (type.contents)
    add(type.count(value), type.kind == Kind::choice ? 0 : type.count(value) * element_type(type).size);
  each_part(type, value, [&](const FieldType& part, const void* address) { add_part(*this, part, address); });
}

bool same_key(const FieldType& type, const void* a, const void* b) {
  if (type.kind == Kind::record) {
    for (const Field& field : type.parts) {
      if (!same_part(field.type, at(a, field), at(b, field))) return false;
    }
    return true;
  }
  if (is_leaf(type.kind)) return same_leaf(type, a, b);
  const std::size_t count = type.count(a);
  if (count != type.count(b)) return false;
  if (type.kind == Kind::unordered) {
    return std::ranges::equal(elements_of(type, a), elements_of(type, b),
                              [&](const void* x, const void* y) { return same_part(element_type(type), x, y); });
  }
  const void* x = type.data(a);
  const void* y = type.data(b);
  if (type.kind == Kind::choice) return same_part(type.parts[count].type, x, y);
  for (std::size_t i = 0; i < count && x != y; ++i) {
    if (!same_part(element_type(type), element_at(type, x, i), element_at(type, y, i))) return false;
  }
  return true;
}

}  // namespace congru::detail
