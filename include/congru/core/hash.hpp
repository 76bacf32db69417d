#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

namespace congru {

/// Folds `value` into `state`. The order of values matters.
[[nodiscard]] constexpr std::uint64_t hash_combine(std::uint64_t state, std::uint64_t value) noexcept {
  const __uint128_t product = static_cast<__uint128_t>(std::rotl(state, 23) ^ value) * 0x9E3779B97F4A7C15U;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

/// XXH3, seeded per process.
[[nodiscard]] std::uint64_t hash_bytes(const void* data, std::size_t size) noexcept;

namespace detail {

inline constexpr std::uint64_t hash_start = 0x243F6A8885A308D3U;

// Standard types are recognised by their interfaces, so that this header need not include theirs.
template <class T>
concept TextLike = std::is_convertible_v<const T&, std::string_view> && !std::is_null_pointer_v<T>;
template <class T>
concept RangeLike = requires(const T& range) { range.begin() != range.end(); };
template <class T>
concept HashedRange = RangeLike<T> && requires { typename T::hasher; };
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept OptionalLike = requires(T optional) {
  optional.has_value();
  optional.reset();
  *optional;
};
template <class T>
concept VariantLike = requires(const T& variant) { variant.valueless_by_exception(); };
template <class T>
concept Float = std::is_same_v<T, float> || std::is_same_v<T, double>;
template <class T>
concept CustomHashed = requires(const T& value) { std::uint64_t{congru_hash(value)}; };

template <class>
inline constexpr bool never = false;

template <Float T>
constexpr auto bits_of(T value) noexcept {
  return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value);
}

/// Calls `f` with the indices of a tuple's elements, as compile-time constants.
template <std::size_t size, class F>
constexpr decltype(auto) with_indices(const F& f) {
  return [&]<std::size_t... i>(std::index_sequence<i...>) -> decltype(auto) {
    return f(std::integral_constant<std::size_t, i>{}...);
  }(std::make_index_sequence<size>{});
}

}  // namespace detail

/// Hashes scalars, text, pairs, tuples, optionals, variants and ranges. Floats hash by their bits, and
/// all text types alike. Results differ between processes, so never store them.
///
/// Another type joins in by a function that argument-dependent lookup finds, and `==`:
///
///     friend std::uint64_t congru_hash(const Point& p) { return hash_value(std::pair{p.x, p.y}); }
template <class T>
[[nodiscard]] constexpr std::uint64_t hash_value(const T& value) {
  using namespace detail;
  if constexpr (CustomHashed<T>) {
    return congru_hash(value);
  } else if constexpr (TextLike<T>) {
    const std::string_view text = value;
    return hash_bytes(text.data(), text.size());
  } else if constexpr (Float<T>) {
    return hash_value(bits_of(value));
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    // One round would crowd keys that are evenly spaced, as an allocator's addresses are.
    return hash_combine(0, hash_combine(hash_start, static_cast<std::uint64_t>(value)));
  } else if constexpr (std::is_pointer_v<T>) {
    return hash_value(reinterpret_cast<std::uintptr_t>(value));
  } else if constexpr (OptionalLike<T>) {
    return value.has_value() ? hash_combine(hash_start + 1, hash_value(*value)) : hash_start;
  } else if constexpr (VariantLike<T>) {
    return hash_combine(hash_value(value.index()), visit([](const auto& v) { return hash_value(v); }, value));
  } else if constexpr (RangeLike<T>) {
    std::uint64_t state = hash_start;
    std::uint64_t count = 0;
    for (const auto& element : value) {
      // libc++ gives the elements of a `std::vector<bool>` as proxies.
      constexpr bool is_bit = requires { requires std::is_same_v<typename T::value_type, bool>; };
      using Element = std::conditional_t<is_bit, bool, decltype(element)>;
      const std::uint64_t hash = hash_value(static_cast<Element>(element));
      state = HashedRange<T> ? state + hash_combine(hash_start, hash) : hash_combine(state, hash);
      ++count;
    }
    return hash_combine(state, count);
  } else if constexpr (TupleLike<T>) {
    return with_indices<std::tuple_size_v<T>>([&](auto... i) {
      std::uint64_t state = hash_start;
      ((state = hash_combine(state, hash_value(get<i>(value)))), ...);
      return hash_combine(state, sizeof...(i));
    });
  } else {
    static_assert(std::is_empty_v<T>, "congru: cannot hash this type; define congru_hash(const T&) beside it");
    return hash_start;
  }
}

/// `hash_value` as a functor, for congru's containers and the standard ones.
struct Hash {
  using is_transparent = void;
  using is_avalanching = void;  ///< Tells a table that the result needs no further mixing.

  template <class T>
  constexpr std::size_t operator()(const T& value) const {
    return hash_value(value);
  }
};

/// The equality that agrees with `Hash`: `==`, except that floats compare by their bits at any depth.
struct Equal {
  using is_transparent = void;

  template <class T, class U>
  constexpr bool operator()(const T& a, const U& b) const {
    using namespace detail;
    if constexpr (TextLike<T> && TextLike<U> && !CustomHashed<T>) {
      return std::string_view(a) == std::string_view(b);
    } else if constexpr (std::is_same_v<T, U> && !CustomHashed<T>) {
      return same(a, b);
    } else {
      return a == b;
    }
  }

 private:
  template <class T>
  constexpr bool same(const T& a, const T& b) const {
    using namespace detail;
    if constexpr (Float<T>) {
      return bits_of(a) == bits_of(b);
    } else if constexpr (OptionalLike<T>) {
      return a.has_value() == b.has_value() && (!a.has_value() || (*this)(*a, *b));
    } else if constexpr (VariantLike<T>) {
      const auto same_alternative = [this]<class A, class B>(const A& x, const B& y) {
        if constexpr (std::is_same_v<A, B>) return (*this)(x, y);
        return false;
      };
      return a.index() == b.index() && visit(same_alternative, a, b);
    } else if constexpr (HashedRange<T>) {
      for (const auto& element : a) {
        const auto twin = b.find(key_of<T>(element));
        if (twin == b.end() || !(*this)(element, *twin)) return false;
      }
      return a.size() == b.size();
    } else if constexpr (RangeLike<T>) {
      auto other = b.begin();
      for (const auto& element : a) {
        if (other == b.end() || !(*this)(element, *other)) return false;
        ++other;
      }
      return other == b.end();
    } else if constexpr (TupleLike<T>) {
      return with_indices<std::tuple_size_v<T>>([&](auto... i) { return ((*this)(get<i>(a), get<i>(b)) && ...); });
    } else {
      return a == b;
    }
  }

  template <class Range, class Element>
  static constexpr const auto& key_of(const Element& element) {
    if constexpr (requires { typename Range::mapped_type; }) {
      return element.first;
    } else {
      return element;
    }
  }
};

}  // namespace congru
