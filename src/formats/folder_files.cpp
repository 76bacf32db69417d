#include "formats/folder_files.hpp"

#include <algorithm>

#include "formats/output_file.hpp"

namespace congru::formats {
namespace {

/// Whether it is a link to one of the folders that the search has passed through to reach it, or to any around those.
bool leads_back(const fs::directory_entry& entry, int depth) {
  if (std::error_code broken; !entry.is_symlink() || !entry.is_directory(broken)) return false;
  const fs::path target = fs::canonical(entry.path());
  for (fs::path above = entry.path().parent_path(); depth-- >= 0; above = above.parent_path()) {
    const fs::path real = fs::canonical(above);
    if (std::ranges::mismatch(target, real).in1 == target.end()) return true;
  }
  return false;
}

std::set<fs::path> list_files(const fs::path& folder) {
  std::set<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink);
       entry != fs::recursive_directory_iterator(); ++entry) {
    if (entry->path().filename().string().starts_with('.') || leads_back(*entry, entry.depth())) {
      entry.disable_recursion_pending();
    } else if (std::error_code broken; entry->is_regular_file(broken) || !entry->exists(broken)) {
      files.insert(entry->path());
    }
  }
  return files;
}

}  // namespace

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return path != "-" && fs::is_directory(path, absent);
}

std::set<fs::path> files_in(const fs::path& folder) {
  return with_plain_errors([&] { return list_files(folder); });
}

}  // namespace congru::formats
