#pragma once

#include <congru/structure/infix.hpp>

namespace congru::detail {

/// Stores what arithmetic on a match's holes gives, in a field for a number. Returns false if it has no result, or the
/// result does not fit.
bool store_result(const Captured& match, const Pattern& computed, const FieldType& type, void* value);

}  // namespace congru::detail
