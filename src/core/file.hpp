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

}  // namespace congru::detail
