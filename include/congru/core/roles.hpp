// The words of a declaration line. They only gather the fields' types and addresses, and catch misuse as the line is
// compiled. The roles themselves are read from its text, by `apply_line`.
#pragma once

#include <congru/core/descriptor.hpp>

namespace congru::detail {

/// Some fields of one object. Every file that sees a node compiles its line, so this stays clear of tuples.
template <class... T>
struct Members {
  static constexpr std::uint32_t size = sizeof...(T);
  const void* addresses[size + 1];
};

template <class... A, class... B>
Members<A..., B...> operator+(const Members<A...>& first, const Members<B...>& second) {
  Members<A..., B...> both;
  __builtin_memcpy(both.addresses, first.addresses, sizeof first.addresses);
  __builtin_memcpy(both.addresses + sizeof...(A), second.addresses, sizeof second.addresses);
  return both;
}

template <class T>
inline constexpr bool is_members = false;
template <class... T>
inline constexpr bool is_members<Members<T...>> = true;

template <class T>
concept ListLike = !TextLike<T> && requires(T list, typename T::value_type element) {
  list.data();
  list.push_back(element);
};

template <class T>
concept Variables = is_ref<T> || (ListLike<T> && is_ref<typename T::value_type>);

template <class T>
Members<T> as_members(const T& field) {
  return {{&field}};
}
template <class... T>
Members<T...> as_members(const Members<T...>& group) {
  return group;
}

/// Flattens bare fields and role groups into one list.
template <class... T>
auto members(const T&... fields) {
  return (Members<>{} + ... + as_members(fields));
}

/// Removes and returns the next field name of a declaration line, passing over the names of roles.
constexpr std::string_view next_field_name(std::string_view& line) {
  while (true) {
    const std::size_t begin = line.find_first_not_of(" ,()");
    if (begin == std::string_view::npos) return {};
    line.remove_prefix(begin);
    const std::string_view word = line.substr(0, line.find_first_of(" ,()"));
    line.remove_prefix(word.size());
    const std::size_t next = line.find_first_not_of(' ');
    if (next == std::string_view::npos || line[next] != '(') return word;
  }
}

constexpr bool repeats_a_field(std::string_view line) {
  for (auto name = next_field_name(line); !name.empty(); name = next_field_name(line)) {
    std::string_view rest = line;
    for (auto other = next_field_name(rest); !other.empty(); other = next_field_name(rest)) {
      if (other == name) return true;
    }
  }
  return false;
}

}  // namespace congru::detail

namespace congru::roles {

/// These fields do not count for structural equality, hash or fingerprint.
template <class... T>
detail::Members<T...> ignored(const T&... fields) {
  static_assert(!(detail::is_members<T> || ...), "congru: ignored() takes fields, not other roles");
  return {{&fields...}};
}

/// These fields are ignored. Where a pass makes a node that has their defaults, it takes those of the node it replaces.
template <class... T>
detail::Members<T...> carried(const T&... fields) {
  static_assert(!(detail::is_members<T> || ...), "congru: carried() takes fields, not other roles");
  return {{&fields...}};
}

/// `canonicalize` sets these fields from the others. They are not compared, walked, printed or saved.
template <class... T>
detail::Members<T...> derived(const T&... fields) {
  static_assert(!(detail::is_members<T> || ...), "congru: derived() takes fields, not other roles");
  return {{&fields...}};
}

/// These fields are a tensor's contents: they count, but a fingerprint can be asked to leave them out.
template <class... T>
detail::Members<T...> contents(const T&... fields) {
  static_assert(!(detail::is_members<T> || ...), "congru: contents() takes fields, not other roles");
  return {{&fields...}};
}

/// These fields, which may have roles, are newer than stored fingerprints. While they hold their defaults, those stay.
template <class... T>
auto added(const T&... fields) {
  return detail::members(fields...);
}

/// These fields count, but not in a fingerprint, since a node above them says the same. They hold no nodes.
template <class... T>
detail::Members<T...> implied(const T&... fields) {
  static_assert(!(detail::is_members<T> || ...), "congru: implied() takes fields, not other roles");
  return {{&fields...}};
}

/// These two fields may swap.
template <class A, class B>
detail::Members<A, B> commutative(const A& first, const B& second) {
  static_assert(std::is_same_v<A, B> && !detail::is_members<A>,
                "congru: commutative(a, b) needs two fields of one type");
  return {{&first, &second}};
}

/// The order of this array's elements does not count.
template <class T>
detail::Members<T> commutative(const T& list) {
  static_assert(detail::ListLike<T>, "congru: commutative(a) needs an array; a pair is commutative(a, b)");
  return {{&list}};
}

/// `variables`, a Ref or an array of Refs, are bound from here to the end of the nearest scope around them.
template <class T>
detail::Members<T> defines(const T& variables) {
  static_assert(detail::Variables<T>, "congru: defines() takes a Ref to a variable, or an array of them");
  return {{&variables}};
}

/// The variable that this struct defines stands for this Ref. With an array, each variable stands for one element.
template <class T>
detail::Members<T> assigned(const T& value) {
  static_assert(detail::Variables<T>, "congru: assigned() takes a Ref, or an array of them");
  return {{&value}};
}

/// What is defined in these fields, at any depth, is bound until the last of them ends. They may have roles.
template <class... T>
auto scope(const T&... fields) {
  static_assert(sizeof...(T) != 0, "congru: scope() needs fields");
  return detail::members(fields...);
}

/// The same, but each of those definitions is visible throughout these fields, before it as well as after it.
template <class... T>
auto recursive_scope(const T&... fields) {
  static_assert(sizeof...(T) != 0, "congru: recursive_scope() needs fields");
  return detail::members(fields...);
}

/// Short for `scope(defines(variables), fields...)`.
template <class T, class... Scope>
auto binds(const T& variables, const Scope&... fields) {
  static_assert(detail::Variables<T>, "congru: binds() first takes a Ref to a variable, or an array of them");
  static_assert(sizeof...(Scope) != 0,
                "congru: binds(x) binds x in nothing; for a sequence write defines(x), and scope() around the list");
  return detail::members(variables, fields...);
}

}  // namespace congru::roles
