// The words of a declaration line, and the compile-time checks on it.
#pragma once

#include <congru/core/descriptor.hpp>

namespace congru::detail {

template <class T, Role its_role = Role::counted, std::uint32_t its_scope = 0>
struct Member {
  using Type = T;
  static constexpr Role role = its_role;
  static constexpr std::uint32_t scope = its_scope;
};

/// Some fields of one object. Every file that sees a node compiles its line, so this stays clear of tuples.
template <class... M>
struct Members {
  static constexpr std::uint32_t size = sizeof...(M);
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
template <class... M>
inline constexpr bool is_members<Members<M...>> = true;

template <class T>
concept ListLike = !TextLike<T> && requires(T list, typename T::value_type element) {
  list.data();
  list.push_back(element);
};

template <class T>
Members<Member<T>> as_members(const T& field) {
  return {{&field}};
}
template <class... M>
Members<M...> as_members(const Members<M...>& group) {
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
auto ignored(const T&... fields) {
  static_assert(!(detail::is_members<T> || ...), "congru: ignored() takes fields, not other roles");
  return detail::Members<detail::Member<T, Role::ignored>...>{{&fields...}};
}

/// These fields are a tensor's contents: they count, but a fingerprint can be asked to leave them out.
template <class... T>
auto contents(const T&... fields) {
  static_assert(!(detail::is_members<T> || ...), "congru: contents() takes fields, not other roles");
  return detail::Members<detail::Member<T, Role::contents>...>{{&fields...}};
}

/// These two fields may swap.
template <class A, class B>
auto commutative(const A& first, const B& second) {
  static_assert(std::is_same_v<A, B> && !detail::is_members<A>,
                "congru: commutative(a, b) needs two fields of one type");
  return detail::Members<detail::Member<A, Role::pair>, detail::Member<B, Role::paired>>{{&first, &second}};
}

/// The order of this array's elements does not count.
template <class T>
auto commutative(const T& list) {
  static_assert(detail::ListLike<T>, "congru: commutative(a) needs an array; a pair is commutative(a, b)");
  return detail::Members<detail::Member<T, Role::multiset>>{{&list}};
}

/// `variables`, a Ref or an array of Refs, are bound in the fields that follow, which may have roles.
template <class T, class... Scope>
auto binds(const T& variables, const Scope&... scope) {
  static_assert(
      detail::is_ref<T> || requires { requires detail::ListLike<T> && detail::is_ref<typename T::value_type>; },
      "congru: binds() first takes a Ref to a variable, or an array of them");
  const auto fields = detail::members(scope...);
  using Binder = detail::Member<T, Role::binder, decltype(fields)::size>;
  return detail::Members<Binder>{{&variables}} + fields;
}

}  // namespace congru::roles
