#pragma once

#include <congru/loops/stmt.hpp>

#include "formats/input_file.hpp"

namespace congru::formats {

/// Parses a `.loops` file. An error names it.
Ref<loops::Kernel> read_kernel(const InputFile& file);

}  // namespace congru::formats
