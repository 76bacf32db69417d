#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace test {

/// A temporary folder, for what takes a path.
class Scratch {
 public:
  Scratch() {
    if (!mkdtemp(folder_.data())) std::abort();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::filesystem::path path(const char* name = "") const { return folder_ + '/' + name; }
  std::filesystem::path write(const char* name, std::string_view content) const {
    std::filesystem::create_directories(path(name).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "congru-test-XXXXXX";
};

}  // namespace test
