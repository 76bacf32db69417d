#pragma once

#include <string>

namespace congru::detail {

/// A `typeid` name as the user wrote it.
std::string demangle(const char* name);

}  // namespace congru::detail
