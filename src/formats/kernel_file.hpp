#pragma once

#include <congru/formats/files.hpp>

#include "formats/input_file.hpp"

namespace congru::formats {

graph::Stats stats_of_kernel(const fs::path& path);
Fingerprint hash_kernel(const fs::path& path);
graph::ModelDiff diff_kernels(const fs::path& a, const fs::path& b, graph::Tolerance tolerance);

}  // namespace congru::formats
