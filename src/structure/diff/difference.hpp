#pragma once

#include <congru/structure/diff.hpp>

namespace congru::detail {

/// Fills in the text and the nodes of two values, either of which may be null. `found` has the nodes around them.
Difference describe_difference(Difference found, const FieldType& type, const void* a, const void* b);

}  // namespace congru::detail
