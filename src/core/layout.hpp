// Layouts as text, and back.
#pragma once

#include <congru/core/descriptor.hpp>

namespace congru::detail {

/// As `signature`, with all that reading a saved value needs: `chars` for a `std::string`, `pair` or `multiset` for
/// `commutative`, and an enum's enumerators, as in `u8<add=0 mul=1>`.
std::string stored_layout(const FieldType& type);

/// Reads either kind of text. The result has no storage: only kinds, sizes of scalars, names, roles and enumerators.
FieldType parse_layout(std::string_view text);

}  // namespace congru::detail
