#include "intern/key.hpp"

#include <algorithm>
#include <congru/core/fields.hpp>

#include "core/seed.hpp"

namespace congru::detail {
namespace {

void add_composite(KeyDigest& digest, const FieldType& type, const void* value);

[[gnu::always_inline]] inline void add(KeyDigest& digest, const FieldType& type, const void* value) {
  if (type.kind == Kind::ref || is_scalar(type.kind)) {
    digest.hash = hash_combine(digest.hash, scalar_bits(type, value));
  } else if (is_leaf(type.kind)) {
    digest.hash = hash_combine(digest.hash, leaf_hash(type, value));
    digest.bytes += type.kind == Kind::bytes ? view_as<Bytes>(value).size() : text_of(type, value).size();
  } else {
    add_composite(digest, type, value);
  }
}

void add_composite(KeyDigest& digest, const FieldType& type, const void* value) {
  if (type.count) {
    const std::size_t count = type.count(value);
    digest.hash = hash_combine(digest.hash, count);
    if (type.kind != Kind::choice) digest.bytes += count * element_type(type).size;
  }
  each_part(type, value, [&](const FieldType& part, const void* address) { add(digest, part, address); });
}

bool same_composite(const FieldType& type, const void* a, const void* b);

[[gnu::always_inline]] inline bool same(const FieldType& type, const void* a, const void* b) {
  if (type.kind == Kind::ref || is_scalar(type.kind)) return scalar_bits(type, a) == scalar_bits(type, b);
  return is_leaf(type.kind) ? same_leaf(type, a, b) : same_composite(type, a, b);
}

bool same_composite(const FieldType& type, const void* a, const void* b) {
  if (type.kind == Kind::record) {
    for (const Field& field : type.parts) {
      if (!same(field.type, at(a, field), at(b, field))) return false;
    }
    return true;
  }
  const std::size_t count = type.count(a);
  if (count != type.count(b)) return false;
  if (type.kind == Kind::unordered) {
    return std::ranges::equal(elements_of(type, a), elements_of(type, b),
                              [&](const void* x, const void* y) { return same(element_type(type), x, y); });
  }
  const void* x = type.data(a);
  const void* y = type.data(b);
  if (type.kind == Kind::choice) return same(type.parts[count].type, x, y);
  for (std::size_t i = 0; i < count && x != y; ++i) {
    if (!same(element_type(type), element_at(type, x, i), element_at(type, y, i))) return false;
  }
  return true;
}

}  // namespace

KeyDigest digest_key(const NodeType& type, const Node& node) {
  KeyDigest digest{type.name_hash, type.fields.size};
  for (const Field& field : type.fields.parts) add(digest, field.type, at(&node, field));
  digest.hash = final_hash(hash_combine(digest.hash, 0));
  return digest;
}

bool same_key(const NodeType& type, const Node& a, const Node& b) { return same_composite(type.fields, &a, &b); }

}  // namespace congru::detail
