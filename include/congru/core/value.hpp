#pragma once

#include <congru/core/node.hpp>
#include <limits>
#include <optional>

namespace congru {
namespace detail {

template <class T>
concept Boxable = requires(const T& container) { container.is_shared(); };

struct AnyBox : Node {};

/// A container inside a `Value`. Because it is a node, nesting of any depth has cached hashes and is
/// traversed and freed without recursion.
template <class Container>
struct Box : AnyBox {
  Container items;
  CONGRU_DETAIL_DECLARE_NODE(box, "", items);
};

/// Copies the items of a box of another C++ type. Returns false if its layout differs, or an element does not fit.
bool read_box(const Node& box, const NodeType& wanted, void* items);

[[noreturn]] void fail_integer_range(const std::string& value);

}  // namespace detail

/// One of: nothing, a bool, a 64-bit integer, a double, a `String`, a node, or an `Array`, `Map` or `Set`.
/// It takes 16 bytes. Nodes compare by identity, floats by bits, and everything else by content.
/// Values of different kinds are never equal, and a container is known by its layout, as `signature` writes it.
class Value {
 public:
  enum class Kind : std::uint8_t { none, boolean, integer, floating, string, object, container };

  Value() noexcept = default;
  Value(std::nullptr_t) noexcept {}
  template <std::integral T>
  Value(T value) : held_(widen(value)) {}
  template <detail::Float T>
  Value(T value) noexcept : held_(static_cast<double>(value)) {}
  template <detail::TextLike T>
  Value(T text) : held_(String(std::move(text))) {}
  /// A null handle gives none.
  template <class T>
  Value(Ref<T> node) noexcept {
    if (node) held_.emplace<Ref<>>(std::move(node));
  }
  template <detail::Boxable T>
  Value(T container) : Value(make<detail::Box<T>>(std::move(container))) {}

  [[nodiscard]] Kind kind() const noexcept;
  [[nodiscard]] bool is_none() const noexcept { return kind() == Kind::none; }

  /// The value as a `T`, if it is of that kind and fits exactly. O(1), but O(n) for a container of another C++ type.
  template <class T>
  [[nodiscard]] std::optional<T> get() const {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
      if (const T* held = std::get_if<T>(&held_)) return *held;
    } else if constexpr (std::is_integral_v<T>) {
      const auto* held = std::get_if<std::int64_t>(&held_);
      if (held && std::in_range<decltype(+T{})>(*held) && std::cmp_equal(+static_cast<T>(*held), *held)) {
        return static_cast<T>(*held);
      }
    } else if constexpr (std::is_same_v<T, float>) {
      const auto* held = std::get_if<double>(&held_);
      if (held && Equal{}(double{static_cast<float>(*held)}, *held)) return static_cast<float>(*held);
    } else if constexpr (detail::TextLike<T>) {
      if (const auto* held = std::get_if<String>(&held_)) return T(*held);
    } else if constexpr (detail::is_ref<T>) {
      if (is_none()) return T();
      const auto* held = std::get_if<Ref<>>(&held_);
      if (kind() == Kind::object && held->as<typename T::element_type>()) return cast<typename T::element_type>(*held);
    } else {
      static_assert(detail::Boxable<T>, "congru: a Value cannot hold this type");
      const auto* held = std::get_if<Ref<>>(&held_);
      if (const auto* box = held ? held->as<detail::Box<T>>() : nullptr) return box->items;
      if (T items; held && *held && detail::read_box(**held, node_type<detail::Box<T>>(), &items)) return items;
    }
    return std::nullopt;
  }

  template <class T>
  [[nodiscard]] bool is() const {
    return get<T>().has_value();
  }

  /// As `get`, but anything else is an error that names both types.
  template <class T>
  [[nodiscard]] T as() const {
    std::optional<T> result = get<T>();
    if (!result) fail_as(typeid(T).name());
    return *std::move(result);
  }

  friend bool operator==(const Value& a, const Value& b) { return a.equals(b); }
  friend std::uint64_t congru_hash(const std::same_as<Value> auto& value) { return value.hash(); }
  static FieldType congru_describe();

 private:
  template <class T>
  static auto widen(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value;
    } else {
      if (!std::in_range<std::int64_t>(+value)) detail::fail_integer_range(std::to_string(value));
      return static_cast<std::int64_t>(value);
    }
  }

  [[nodiscard]] bool equals(const Value& other) const;
  [[nodiscard]] std::uint64_t hash() const;
  [[noreturn]] void fail_as(const char* mangled_target) const;

  std::variant<std::monostate, bool, std::int64_t, double, String, Ref<>> held_;
};

static_assert(sizeof(Value) == 16);

}  // namespace congru

template <>
struct std::hash<congru::Value> : congru::Hash {};
