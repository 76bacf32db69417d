// Derives the run-time description of a C++ type.
#pragma once

#include <congru/core/bytes.hpp>
#include <congru/core/once.hpp>
#include <congru/core/roles.hpp>
#include <congru/core/string.hpp>
#include <tuple>
#include <variant>

namespace congru::detail {

template <class T, int depth = 0>
[[gnu::cold]] FieldType describe();

template <class Class, class Result>
Class declaring_class(Result (Class::*)() const);

/// Has a declaration line of its own, not just an inherited one.
template <class T>
concept Declared = std::is_same_v<decltype(declaring_class(&T::congru_fields)), T>;

struct AnyField {
  template <class T>
  operator T() const;
};

// Brace elision reaches the fields of base classes, and trailing fields keep their defaults.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"

template <class T, class... Args>
concept NodeOf = requires(Args&&... args) { T{Node{}, std::forward<Args>(args)...}; };

template <class T, class... Args>
T construct_node(Args&&... args) {
  // The compiler's next error says which argument it is.
  static_assert(NodeOf<T, Args...>, "congru: these arguments do not fit the node's fields, in order");
  return T{Node{}, std::forward<Args>(args)...};
}

template <class T, std::size_t... i>
constexpr bool takes_fields(std::index_sequence<i...> /*count*/) {
  if constexpr (std::is_base_of_v<Node, T>) {
    return requires { T{Node{}, (void(i), AnyField{})...}; };
  } else {
    return requires { T{(void(i), AnyField{})...}; };
  }
}

#pragma GCC diagnostic pop

inline std::size_t offset_in(const void* object, const void* member) {
  return static_cast<std::size_t>(static_cast<const std::byte*>(member) - static_cast<const std::byte*>(object));
}

template <class T>
const T& view_as(const void* value) {
  return *static_cast<const T*>(value);
}

using Describe = FieldType (*)();

/// What a declaration line says, as constant data.
struct Line {
  std::string_view text;
  std::size_t struct_size;
  const Describe* members;  ///< Ends with a null.
  void (*locate)(const void* object, const void** addresses);
};

/// The fields of `sample` have their defaults.
FieldType describe_record(const Line& line, const std::shared_ptr<const void>& sample);

template <int depth, class List>
inline constexpr Describe member_types[1] = {};
template <int depth, class... T>
inline constexpr Describe member_types<depth, Members<T...>>[sizeof...(T) + 1] = {&describe<T, depth>...};

template <class T, int depth>
constexpr Line line_of() {
  using List = decltype(std::declval<const T&>().congru_fields());
  static_assert(std::is_aggregate_v<T>, "congru: declare a plain struct, with no constructors or private fields");
  static_assert(!takes_fields<T>(std::make_index_sequence<List::size + 1>{}),
                "congru: a field is missing from the declaration line; list it, in ignored() if it must not count");
  static_assert(!repeats_a_field(T::congru_line), "congru: the declaration line lists a field twice");
  return {T::congru_line, sizeof(T), member_types<depth + 1, List>, [](const void* object, const void** addresses) {
            const List list = view_as<T>(object).congru_fields();
            __builtin_memcpy(static_cast<void*>(addresses), list.addresses, sizeof list.addresses);
          }};
}

template <class T, int depth>
FieldType describe_tuple() {
  const T sample = T();
  FieldType record(Kind::record, sizeof(T));
  with_indices<std::tuple_size_v<T>>([&](auto... i) {
    (record.add(describe<std::remove_const_t<std::tuple_element_t<i, T>>, depth + 1>(),
                offset_in(&sample, &get<i>(sample))),
     ...);
  });
  return record;
}

template <class T, int depth>
FieldType describe_optional() {
  FieldType choice(Kind::choice, sizeof(T));
  choice.cpp_type = &typeid(T);
  choice.is_flat = std::is_trivially_copyable_v<T>;
  choice.add(describe<std::monostate>());
  choice.add(describe<typename T::value_type, depth + 1>());
  choice.contents = [](const void* value) {
    const T& optional = view_as<T>(value);
    return optional ? Contents{&*optional, 1} : Contents{value, 0};
  };
  choice.emplace = [](void* value, std::size_t part) -> void* {
    return part == 0 ? (static_cast<T*>(value)->reset(), value) : &static_cast<T*>(value)->emplace();
  };
  return choice;
}

template <class T, int depth>
FieldType describe_variant() {
  FieldType choice(Kind::choice, sizeof(T));
  choice.cpp_type = &typeid(T);
  with_indices<std::variant_size_v<T>>(
      [&](auto... i) { (choice.add(describe<std::variant_alternative_t<i, T>, depth + 1>()), ...); });
  choice.contents = [](const void* value) {
    const T& variant = view_as<T>(value);
    if (variant.valueless_by_exception()) fail("a variant field has no value");
    return Contents{std::visit([](const auto& held) -> const void* { return &held; }, variant), variant.index()};
  };
  choice.emplace = [](void* value, std::size_t part) {
    void* held = nullptr;
    with_indices<std::variant_size_v<T>>(
        [&](auto... i) { ((part == i ? held = &static_cast<T*>(value)->template emplace<i>() : held), ...); });
    return held;
  };
  return choice;
}

template <class T>
struct ElementOf : std::type_identity<typename T::value_type> {};
template <class T>
  requires requires { typename T::mapped_type; }
struct ElementOf<T> : std::type_identity<std::pair<typename T::key_type, typename T::mapped_type>> {};

template <class T>
void append_element(T& container, typename ElementOf<T>::type element, FieldType::Writer write) {
  write(&element);
  if constexpr (ListLike<T>) {
    container.push_back(std::move(element));
  } else {
    const std::size_t before = container.size();
    container.insert(std::move(element));
    if (container.size() == before && requires { typename T::mapped_type; }) {
      fail("two keys of a map have become one, which would lose an entry");
    }
  }
}

template <class T>
concept ListOfHandles =
    ListLike<T> && is_ref<typename T::value_type> && std::is_constructible_v<T, std::size_t, std::nullptr_t>;

template <class T>
Contents contents_of(const void* value) {
  const T& container = view_as<T>(value);
  if constexpr (requires { container.congru_contents(); }) {
    return container.congru_contents();
  } else {
    Contents contents{nullptr, container.size()};
    if constexpr (ListLike<T>) contents.data = container.data();
    if constexpr (requires { container.is_shared(); }) contents.is_shared = container.is_shared();
    return contents;
  }
}

template <class T, int depth>
FieldType describe_container() {
  FieldType type(ListLike<T> ? Kind::list : Kind::unordered, sizeof(T));
  type.add(describe<typename ElementOf<T>::type, depth + 1>());
  type.contents = contents_of<T>;
  type.cpp_type = &typeid(T);
  type.is_map = requires { typename T::mapped_type; };
  type.clear = [](void* value) { static_cast<T*>(value)->clear(); };
  type.append = [](void* value, FieldType::Writer write) {
    append_element(*static_cast<T*>(value), typename ElementOf<T>::type(), write);
  };
  type.edit = [](void* value, FieldType::Writer write) {
    T edited;
    for (const auto& element : view_as<T>(value)) append_element(edited, element, write);
    *static_cast<T*>(value) = std::move(edited);
  };
  if constexpr (ListOfHandles<T>) {
    type.reset = [](void* value, std::size_t count) -> void* {
      T& list = *static_cast<T*>(value) = T(count, nullptr);
      return const_cast<typename T::value_type*>(list.data());
    };
  } else if constexpr (!ListLike<T>) {
    type.each = [](const void* value, FieldType::Reader read) {
      for (const auto& entry : view_as<T>(value)) read(&entry);
    };
  }
  return type;
}

/// The numbers that are asked for their names: every one of a byte, and else -128 to 1151 and the powers of two.
constexpr std::uint64_t probed_number(std::size_t index) {
  return index < 1152 ? index : index < 1280 ? 1151 - index : std::uint64_t{1} << (index - 1280 + 11);
}
inline constexpr std::size_t probed_numbers = 1280 + 53;

/// The compiler's own text for some values, which has the names of those that are enumerators.
template <auto... values>
const char* spelled_out() {
  return __PRETTY_FUNCTION__;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#if __clang_major__ >= 16 && __clang_major__ < 20
#pragma clang diagnostic ignored "-Wenum-constexpr-conversion"  // Later ones fail the requirement instead.
#endif

/// An enum without a fixed underlying type does not have every number.
template <class T, std::underlying_type_t<T> number>
constexpr auto value_or_zero() {
  if constexpr (requires { typename std::integral_constant<T, static_cast<T>(number)>; }) {
    return static_cast<T>(number);
  } else {
    return 0;
  }
}

template <class T, std::size_t... i>
const char* probe_enum(std::index_sequence<i...> /*indices*/) {
  using Number = std::underlying_type_t<T>;
  if constexpr (requires(Number number) { T{number}; }) {
    return spelled_out<static_cast<T>(static_cast<Number>(probed_number(i)))...>();
  } else {
    return spelled_out<value_or_zero<T, static_cast<Number>(probed_number(i))>()...>();
  }
}

#pragma GCC diagnostic pop

void add_enumerators(FieldType& type, std::string_view spelled);

template <class T>
FieldType describe_enum() {
  FieldType type = describe<std::underlying_type_t<T>>();
  constexpr std::size_t count = std::is_same_v<std::underlying_type_t<T>, bool> ? 2
                                : sizeof(T) == 1                                ? 256
                                                                                : probed_numbers;
  add_enumerators(type, probe_enum<T>(std::make_index_sequence<count>()));
  if constexpr (requires(T value) { std::string(to_string(value)); }) {
    type.label = [](const void* value) { return std::string(to_string(view_as<T>(value))); };
  }
  return type;
}

template <class T, int depth>
FieldType describe() {
  if constexpr (depth > 24) {
    static_assert(never<T>, "congru: a plain struct contains itself; make it a node and hold it by Ref");
  } else if constexpr (is_ref<T>) {
    FieldType type(Kind::ref, sizeof(T));
    if constexpr (!std::is_same_v<T, Ref<>>) type.accepts = &is_a<typename T::element_type>;
    return type;
  } else if constexpr (std::is_same_v<T, bool>) {
    return {Kind::boolean, 1};
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    // The sign of `char` depends on the machine, and fingerprints must not.
    const bool is_signed = std::is_signed_v<T> && !std::is_same_v<T, char>;
    return {is_signed ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  } else if constexpr (std::is_enum_v<T>) {
    return describe_enum<T>();
  } else if constexpr (Float<T>) {
    return {Kind::floating, sizeof(T)};
  } else if constexpr (std::is_same_v<T, String>) {
    return {Kind::string, sizeof(T)};
  } else if constexpr (std::is_same_v<T, std::string>) {
    return {Kind::std_string, sizeof(T)};
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return {Kind::bytes, sizeof(T)};
  } else if constexpr (std::is_same_v<T, std::monostate>) {
    return {Kind::record, sizeof(T)};
  } else if constexpr (requires { T::congru_describe(); }) {
    return T::congru_describe();
  } else if constexpr (std::is_base_of_v<Node, T>) {
    static_assert(never<T>, "congru: a field holds a node by value; hold it by Ref");
  } else if constexpr (Declared<T>) {
    static_assert(!requires { &T::congru_commutes; }, "congru: only a node may have congru_commutes()");
    return describe_record(line_of<T, depth>(), std::make_shared<T>());
  } else if constexpr (OptionalLike<T>) {
    return describe_optional<T, depth>();
  } else if constexpr (VariantLike<T>) {
    return describe_variant<T, depth>();
  } else if constexpr (TupleLike<T>) {
    return describe_tuple<T, depth>();
  } else if constexpr (ListLike<T> || requires { typename T::key_type; }) {
    return describe_container<T, depth>();
  } else {
    static_assert(never<T>, "congru: this type cannot be a field; if it is a plain struct, give it CONGRU_FIELDS");
  }
}

/// It outlives every static object.
const FieldType* keep_decoded(FieldType type);

template <class T>
const FieldType* new_description() {
  return keep_decoded(describe<T>());
}

}  // namespace congru::detail

namespace congru {

/// The description of any type that can be a field.
template <class T>
[[nodiscard]] const FieldType& field_type() {
  return detail::once<&detail::new_description<T>>();
}

/// A borrowed value of any type that can be a field. The algorithms of `structure` take their arguments
/// this way, so they apply to a container or a tuple as they do to a `Ref`.
struct AnyView {
  template <class T>
  AnyView(const T& value) : type(&field_type<T>()), data(&value) {}
  /// Handles compare and print alike whatever their static type.
  template <class T>
  AnyView(const Ref<T>& value) : type(&field_type<Ref<>>()), data(&value) {}
  AnyView(const FieldType& type, const void* data) noexcept : type(&type), data(data) {}

  const FieldType* type;
  const void* data;
};

}  // namespace congru
