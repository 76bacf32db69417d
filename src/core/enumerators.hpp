#pragma once

#include <congru/core/descriptor.hpp>

namespace congru::detail {

/// The bits that mean in `to` what those mean in `from`. It goes by name if both are enums. A number without a name
/// stays, if all that have one do. Anything else is an error.
std::uint64_t renumbered(const FieldType& from, const FieldType& to, std::uint64_t bits);

}  // namespace congru::detail
