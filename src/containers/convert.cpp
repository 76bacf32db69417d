#include <fmt/format.h>

#include <congru/containers/convert.hpp>

#include "core/demangle.hpp"

namespace congru::detail {

void fail_number(const std::string& value, const char* mangled_target) {
  throw Error(fmt::format("{} does not fit {}", value, demangle(mangled_target)));
}

void fail_element(std::size_t index, const Error& cause) {
  throw Error(fmt::format("index {}: {}", index, cause.what()));
}

void fail_length(std::size_t wanted) { throw Error(fmt::format("expected exactly {} elements", wanted)); }

std::string number_text(long double value) {
  const auto narrow = static_cast<double>(value);
  return narrow == value ? fmt::format("{}", narrow) : fmt::format("{}", value);
}

}  // namespace congru::detail
