#pragma once

#include <filesystem>
#include <set>

namespace congru::formats {

bool is_folder(const std::filesystem::path& path);

/// At any depth and through links, apart from hidden ones. A broken link is listed too, so that a model whose download
/// failed is an error and not left out.
std::set<std::filesystem::path> files_in(const std::filesystem::path& folder);

}  // namespace congru::formats
