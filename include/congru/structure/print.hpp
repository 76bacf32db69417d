#pragma once

#include <congru/core/value.hpp>
#include <iosfwd>

namespace congru {
namespace detail {

template <class T>
concept Printable = is_ref<T> || std::is_same_v<T, Value> || requires(const T& value) { value.is_shared(); };

}  // namespace detail

/// A term on one line, such as `calc.Add(lhs=%0=calc.Var(name="x"), rhs=%0)`. A node that is shared or
/// distinct gets a number in order of appearance, and is written once. Long payloads are abbreviated.
/// With a `limit`, the text is cut after that many bytes, in time that does not depend on the term's depth.
[[nodiscard]] std::string to_string(AnyView root, std::size_t limit);

template <detail::Printable T>
[[nodiscard]] std::string to_string(const T& root) {
  return to_string(root, std::string::npos);
}

/// A term for Graphviz, with one box for each distinct node.
[[nodiscard]] std::string to_dot(AnyView root);

/// Text as a quoted string of the DOT language, to be shown as it is.
[[nodiscard]] std::string dot_string(std::string_view text);

template <class Traits, class T>
  requires(detail::is_ref<T> || std::is_same_v<T, Value>)
auto& operator<<(std::basic_ostream<char, Traits>& out, const T& value) {
  return out << to_string(value);
}

}  // namespace congru
