// What interning sees of a node: every field, with children by identity and map entries in their order.
//
// A key is a sequence of values, which come from a node's description, or straight from the arguments of `make`. Then
// no node is built to look for one, and the common kinds of value are read by code compiled for their types.
#pragma once

#include <congru/containers/array.hpp>
#include <congru/core/fields.hpp>

namespace congru::detail {

/// Any text, in place of a `String`.
struct HashedText {
  std::string_view text;
  std::uint64_t hash;
};

template <class T>
concept Word = std::is_integral_v<T> || std::is_enum_v<T> || Float<T> || is_ref<T> || std::is_pointer_v<T>;
/// Its line lists exactly the parts of its description.
template <class T>
concept FullyListed = Declared<T> && T::congru_line.find("derived") == std::string_view::npos;
template <class T>
inline constexpr bool is_array = false;
template <class T>
inline constexpr bool is_array<Array<T>> = true;

template <Word T>
std::uint64_t word_of(const T& value) {
  return scalar_bits(sizeof(T), &value);
}

/// Calls `f` with the fields of a declared struct, in the order of its line.
template <class T, class F>
decltype(auto) with_members(const T& record, const F& f) {
  return [&]<class... M>(const Members<M...>& members) -> decltype(auto) {
    return with_indices<sizeof...(M)>(
        [&](auto... i) -> decltype(auto) { return f(view_as<M>(members.addresses[i])...); });
  }(record.congru_fields());
}

struct KeyDigest {
  KeyDigest() = default;
  explicit KeyDigest(const NodeType& type) : hash(type.name_hash), bytes(type.fields.size) {}
  KeyDigest(const NodeType& type, const Node& node);

  template <class T>
  void add(const T& value) {
    if constexpr (Word<T>) {
      add(word_of(value), 0);
    } else if constexpr (std::is_same_v<T, HashedText>) {
      add(value.hash, value.text.size());
    } else if constexpr (std::is_same_v<T, Bytes> || TextLike<T>) {
      add(hash_value(value), value.size());
    } else if constexpr (FullyListed<T>) {
      with_members(value, [&](const auto&... members) { (add(members), ...); });
    } else if constexpr (is_array<T>) {
      add(value.size(), value.size() * sizeof(typename T::value_type));
      for (const auto& element : value) add(element);
    } else {
      add_described(field_type<T>(), &value);
    }
  }
  void add(std::uint64_t word, std::size_t size) {
    hash = hash_combine(hash, word);
    bytes += size;
  }
  void add_described(const FieldType& type, const void* value);

  std::uint64_t hash = 0;
  std::size_t bytes = 0;  ///< The node's memory, apart from its children.
};

bool same_key(const FieldType& type, const void* a, const void* b);

template <class T, class Value>
bool same_key(const T& field, const Value& value) {
  if constexpr (Word<T>) {
    return word_of(field) == word_of(value);
  } else if constexpr (std::is_same_v<Value, HashedText>) {
    return field == value.text;
  } else if constexpr (std::is_same_v<T, Bytes> || TextLike<T>) {
    return field == value;
  } else if constexpr (FullyListed<T>) {
    return with_members(field, [&](const auto&... a) {
      return with_members(value, [&](const auto&... b) { return (same_key(a, b) && ...); });
    });
  } else if constexpr (is_array<T>) {
    bool same = field.size() == value.size();
    for (std::size_t i = 0; same && i < field.size(); ++i) same = same_key(field.data()[i], value.data()[i]);
    return same;
  } else {
    return same_key(field_type<T>(), &field, &value);
  }
}

template <class Arg>
concept NodeArgument = std::is_base_of_v<Node, Arg>;

/// Whether a field that is set from this argument can be known without setting one.
template <class Arg, class Field>
concept StandsFor = std::is_same_v<Arg, Field> || (is_ref<Field> && (is_ref<Arg> || NodeArgument<Arg>)) ||
                    (std::is_arithmetic_v<Field> && std::is_arithmetic_v<Arg>) ||
                    (std::is_same_v<Field, String> && (TextLike<Arg> || std::is_same_v<Arg, BorrowedString>));

template <class Field, class Arg>
decltype(auto) key_value(const Arg& argument) {
  if constexpr (is_ref<Arg>) {
    return static_cast<const Node*>(node_at(&argument));
  } else if constexpr (NodeArgument<Arg>) {
    return static_cast<const Node*>(&argument);
  } else if constexpr (Word<Field>) {
    return static_cast<Field>(argument);
  } else if constexpr (std::is_same_v<Arg, BorrowedString>) {
    return HashedText{argument.view(), argument.hash()};
  } else if constexpr (std::is_same_v<Field, String>) {
    return HashedText{argument, hash_value(argument)};
  } else {
    return argument;
  }
}

/// The key of the `T` that has exactly these values, in the order of its line. It borrows them.
template <class T, class... Values>
struct Key {
  using Type = T;

  explicit Key(const NodeType& type, Values... given) : values(given...), digest(type) { (digest.add(given), ...); }

  [[gnu::flatten]] bool operator()(const Node& node) const {
    return with_members(static_cast<const T&>(node), [&](const auto&... fields) {
      return std::apply([&](const auto&... wanted) { return (same_key(fields, wanted) && ...); }, values);
    });
  }

  std::tuple<Values...> values;
  KeyDigest digest;
};

template <class... Args, class... M>
constexpr bool stand_for(std::type_identity<Members<M...>> /*fields*/) {
  if constexpr (sizeof...(Args) > sizeof...(M)) {
    return false;
  } else {
    return with_indices<sizeof...(Args)>(
        [](auto... i) { return (StandsFor<Args, std::tuple_element_t<i, std::tuple<M...>>> && ...); });
  }
}

/// For a built-in node whose defaults are constants, and whose `canonicalize` leaves its own results alone.
template <class T>
concept VouchesForArguments = std::is_same_v<typename T::CongruVouches, T>;

template <class T>
using MembersOf = decltype(std::declval<const T&>().congru_fields());

/// Whether a node in the table that has these arguments for its fields is the one wanted. It has passed its `check`
/// already. A default may depend on the other fields, so none may be left out.
template <class T, class... Args>
concept Keyable = FullyListed<T> && T::congru_identity == Identity::structural &&
                  ((!Canonicalized<T> && sizeof...(Args) == MembersOf<T>::size) || VouchesForArguments<T>) &&
                  stand_for<std::remove_cvref_t<Args>...>(std::type_identity<MembersOf<T>>());

template <class T, class... Args>
bool has_key(const NodeType& type, const Args&... arguments) {
  if constexpr (requires { T::congru_may_be_canonical(arguments...); }) {
    if (!T::congru_may_be_canonical(arguments...)) return false;
  }
  return type.is_in_struct_order;
}

template <class T, class... Args>
auto key_of(const NodeType& type, const Args&... arguments) {
  const auto value = [&]<std::size_t i, class Field>(std::integral_constant<std::size_t, i>,
                                                     const Field& left_out) -> decltype(auto) {
    if constexpr (i < sizeof...(Args)) {
      return key_value<Field>(std::get<i>(std::tie(arguments...)));
    } else {
      return key_value<Field>(left_out);
    }
  };
  return with_members(view_as<T>(type.fields.defaults.get()), [&](const auto&... defaults) {
    return with_indices<sizeof...(defaults)>(
        [&](auto... i) { return Key<T, decltype(value(i, defaults))...>(type, value(i, defaults)...); });
  });
}

}  // namespace congru::detail
