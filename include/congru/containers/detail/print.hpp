#pragma once

#include <congru/core/hash.hpp>
#include <congru/core/text.hpp>
#include <iosfwd>

namespace congru::detail {

/// Writes any element of a container. The stream is a parameter so that <ostream> need not be included.
template <class Stream, class T>
void print_element(Stream& out, const T& value) {
  const char* separator = "";
  if constexpr (TextLike<T>) {
    out << quote(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    out << (value ? "true" : "false");
  } else if constexpr (std::is_integral_v<T>) {
    out << +value;
  } else if constexpr (RangeLike<T>) {
    out << (HashedRange<T> ? '{' : '[');
    for (const auto& element : value) {
      out << std::exchange(separator, ", ");
      if constexpr (requires { typename T::mapped_type; }) {
        print_element(out, element.first);
        print_element(out << ": ", element.second);
      } else {
        print_element(out, element);
      }
    }
    out << (HashedRange<T> ? '}' : ']');
  } else if constexpr (TupleLike<T>) {
    out << '(';
    with_indices<std::tuple_size_v<T>>(
        [&](auto... i) { (print_element(out << std::exchange(separator, ", "), get<i>(value)), ...); });
    out << ')';
  } else if constexpr (OptionalLike<T>) {
    if (value.has_value()) return print_element(out, *value);
    out << "none";
  } else if constexpr (VariantLike<T>) {
    visit([&](const auto& held) { print_element(out, held); }, value);
  } else {
    out << value;
  }
}

}  // namespace congru::detail
