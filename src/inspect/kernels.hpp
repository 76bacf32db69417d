#pragma once

#include <congru/formats/files.hpp>

#include "formats/input_file.hpp"

namespace congru::formats {

graph::Stats stats_of_kernel(const InputFile& file);
Fingerprint hash_kernel(const InputFile& file);
graph::ModelDiff diff_kernels(const InputFile& a, const InputFile& b, graph::Tolerance tolerance);

}  // namespace congru::formats
