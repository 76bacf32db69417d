#pragma once

#include <unistd.h>

#include <cerrno>
#include <congru/core/error.hpp>
#include <string>
#include <system_error>

namespace congru::detail {

/// Closes a file descriptor.
struct File {
  explicit File(int descriptor) noexcept : descriptor(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor >= 0) close(descriptor);
  }

  int descriptor;
};

/// Reports the system call that just failed on `path`.
[[noreturn]] inline void fail_system(const std::string& path) {
  const int code = errno;
  throw Error(path + ": " + std::generic_category().message(code));
}

inline void write_all(const File& file, std::string_view block, const std::string& path) {
  while (!block.empty()) {
    const ssize_t written = write(file.descriptor, block.data(), block.size());
    if (written < 0 && errno == EFAULT) throw Error(path + ": an input was cut short while it was being copied");
    if (written < 0 && errno != EINTR) fail_system(path);
    if (written > 0) block.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace congru::detail
