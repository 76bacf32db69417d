// A `Value` holds a container in a box: a node whose name is its layout. Each C++ container has a box type of its own,
// so that reading it back is O(1). Each layout also has a generic one, which needs no C++ type. That is what a saved
// box becomes if the program has no better, and where boxes of two types meet to be compared.
#pragma once

#include <congru/core/fields.hpp>

namespace congru::detail {

inline constexpr std::string_view box_prefix = "congru.Box";

/// Every type that the program declares under a name. Only boxes have several.
std::vector<const NodeType*> types_named(std::string_view name);

inline bool are_boxes_of_one_layout(const NodeType& a, const NodeType& b) {
  return a.identity == Identity::box && b.identity == Identity::box && a.name == b.name;
}

/// For the fields of a box, as `parse_layout` gives them.
const NodeType& generic_box(FieldType layout);
const NodeType& generic_box(const NodeType& box);

/// The same bits in a generic box of the same layout.
Ref<> convert_box(const Node& box, const NodeType& generic);

/// A hash that is the same for boxes that are equal as `Value`s.
inline std::uint64_t box_hash(const Node& box) {
  const Summary& summary = summary_of(box);
  return summary.height == 0 ? summary.known_hash() : summary.blind_hash;
}

/// As `==` of two `Value`s that hold them.
bool boxes_equal(const Node& a, const Node& b);

}  // namespace congru::detail
