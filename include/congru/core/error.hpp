#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace congru {

/// The base of every error that congru throws. The message says what was wrong, and where.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

// Out of line, so that a check costs its caller one branch.
[[noreturn]] void fail(const char* message);
[[noreturn]] void fail_index(std::size_t index, std::size_t size);
[[noreturn]] void fail_key(const std::string& key);

}  // namespace detail
}  // namespace congru
