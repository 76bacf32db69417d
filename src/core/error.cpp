#include <cxxabi.h>
#include <fmt/format.h>

#include <congru/core/value.hpp>
#include <cstdlib>

#include "core/demangle.hpp"

namespace congru::detail {

std::string demangle(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

void fail(const char* message) { throw Error(message); }

void fail_index(std::size_t index, std::size_t size) {
  throw Error(fmt::format("index {} is out of range for size {}", index, size));
}

void fail_key(const std::string& key) { throw Error(fmt::format("the key {} is not in the Map", key)); }

void fail_cast(const Node* node, const char* mangled_target) {
  throw Error(fmt::format("expected {}, found {}", demangle(mangled_target), type_of(*node).name));
}

void fail_integer_range(const std::string& value) {
  throw Error(fmt::format("{} does not fit a Value's 64-bit signed integer", value));
}

}  // namespace congru::detail
