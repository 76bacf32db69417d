// Memory for values whose layout is known only as data.
#pragma once

#include <congru/core/fields.hpp>

namespace congru::detail {

/// Gives a parsed layout its sizes, offsets and functions. All its text becomes `String`.
void give_storage(FieldType& layout);

/// For a type that has been given storage, and will not move again.
void construct_generic(const FieldType& type, void* value) noexcept;
void destroy_generic(const FieldType& type, void* value) noexcept;

/// Removes the elements of a generic container that `removes`.
void erase_generic(void* container, FunctionRef<bool(const void*)> removes);

}  // namespace congru::detail
