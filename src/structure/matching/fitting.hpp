// How patterns meet the descriptions of fields.
#pragma once

#include <congru/containers/set.hpp>
#include <congru/structure/pattern.hpp>

namespace congru::detail {

/// The part as it will match that field. It is an error if it never could.
Pattern fit(const Pattern& part, const FieldType& field);

/// Counts the `parts`, and then the `derived` fields.
inline const Field& field_at(const FieldType& record, std::size_t index) {
  return index < record.parts.size() ? record.parts[index] : record.derived[index - record.parts.size()];
}
/// Those indices, in the order in which `make` takes the fields.
std::vector<std::size_t> struct_order(const FieldType& record);

inline bool fits_hole(const Pattern::Data& hole, const Node* node) {
  if (!node) return false;
  return hole.node_type ? is_a(type_of(*node), *hole.node_type) : type_of(*node).identity != Identity::box;
}

/// The holes and rests of a pattern, and the nodes that are their own holes.
enum class Holes : std::uint8_t { all, always_taken };
Set<const Pattern::Data*> holes_of(const Pattern& pattern, Holes which);

/// Whether either description can read the other's values.
bool are_stored_alike(const FieldType& a, const FieldType& b);

}  // namespace congru::detail
