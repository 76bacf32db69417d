#pragma once

#include <cmath>
#include <congru/containers/array.hpp>
#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>
#include <congru/core/value.hpp>
#include <ranges>

namespace congru {

/// Specialise this to let `to` convert between numbers and your constant nodes:
///
///     template <> struct congru::Boxing<IntImm> {
///       static Ref<IntImm> box(std::int64_t value) { return make<IntImm>(value); }
///       static std::int64_t unbox(const IntImm& node) { return node.value; }
///     };
///
/// For a base class with several kinds of constant, take and return a `Value`.
template <class T>
struct Boxing;

template <class To, class From>
To to(From&& from);

namespace detail {

template <class T>
concept Boxed =
    is_ref<T> && requires(const typename T::element_type& node) { Boxing<typename T::element_type>::unbox(node); };

[[noreturn]] void fail_number(const std::string& value, const char* mangled_target);
[[noreturn]] void fail_element(std::size_t index, const Error& cause);
[[noreturn]] void fail_length(std::size_t wanted);
std::string number_text(long double value);

template <class To, class From>
bool fits(From from) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return std::cmp_greater_equal(+from, +Limits::min()) && std::cmp_less_equal(+from, +Limits::max());
  } else if constexpr (std::is_integral_v<To>) {
    // Both bounds are powers of two, and so exact.
    return from >= static_cast<From>(Limits::min()) && from < std::ldexp(From{1}, Limits::digits) &&
           std::trunc(from) == from;
  } else if constexpr (std::is_integral_v<From>) {
    const auto converted = static_cast<To>(from);
    return fits<From>(converted) && static_cast<From>(converted) == from;
  } else {
    const auto converted = static_cast<To>(from);
    return std::isinf(converted) == std::isinf(from) && (converted == 0) == (from == 0);
  }
}

template <class To, class From>
To convert_number(From from) {
  if (fits<To>(from)) return static_cast<To>(from);
  fail_number(std::is_integral_v<From> ? std::to_string(+from) : number_text(static_cast<long double>(from)),
              typeid(To).name());
}

template <class To>
To convert_value(const Value& from) {
  if constexpr (std::is_arithmetic_v<To> || Boxed<To>) {
    if (const auto number = from.get<std::int64_t>()) return to<To>(*number);
    if (const auto number = from.get<double>()) return to<To>(*number);
    if (const auto truth = from.get<bool>()) return to<To>(*truth);
    if constexpr (Boxed<To>) return from.as<To>();
    return to<To>(from.as<double>());
  } else if constexpr (RangeLike<To> && !TextLike<To>) {
    if constexpr (Boxable<To>) {
      if (auto same = from.get<To>()) return *std::move(same);
    }
    if constexpr (requires { typename To::mapped_type; }) {
      return to<To>(from.as<Map<String, Value>>());
    } else {
      return to<To>(from.as<Array<Value>>());
    }
  } else {
    return from.as<To>();
  }
}

template <class To, class From>
To convert_range(From&& from) {
  using Element = typename ElementOf<To>::type;
  To result{};
  if constexpr (requires { result.reserve(std::ranges::size(from)); }) result.reserve(std::ranges::size(from));
  std::size_t index = 0;
  for (auto&& item : from) {
    try {
      const std::ranges::range_value_t<From>& plain = item;  // Sees through vector<bool>'s proxies.
      auto element = to<Element>(plain);
      if constexpr (TupleLike<To>) {
        if (index == result.size()) fail_length(result.size());
        result[index] = std::move(element);
      } else if constexpr (requires { result.push_back(element); }) {
        result.push_back(std::move(element));
      } else if constexpr (requires { result.insert_or_assign(element.first, element.second); }) {
        result.insert_or_assign(std::move(element.first), std::move(element.second));
      } else {
        result.insert(std::move(element));
      }
    } catch (const Error& cause) {
      fail_element(index, cause);
    }
    ++index;
  }
  if (TupleLike<To> && index != result.size()) fail_length(result.size());
  return result;
}

}  // namespace detail

/// Converts numbers, constant nodes, `Value`s, and containers of them at any nesting.
///
/// A number that does not fit is an error that names it and its index. Integers convert exactly. A float
/// may round to a narrower float, but not to zero or infinity. A span target views its source.
template <class To, class From>
[[nodiscard]] To to(From&& from) {
  using namespace detail;
  using Source = std::remove_cvref_t<From>;
  if constexpr (std::is_same_v<To, Source>) {
    return std::forward<From>(from);
  } else if constexpr (std::is_arithmetic_v<To> && std::is_arithmetic_v<Source>) {
    return convert_number<To>(from);
  } else if constexpr (std::is_same_v<Source, Value>) {
    return convert_value<To>(from);
  } else if constexpr (is_ref<To> && is_ref<Source>) {
    return cast<typename To::element_type>(std::forward<From>(from));
  } else if constexpr (Boxed<To>) {
    using Box = Boxing<typename To::element_type>;
    return Box::box(to<std::remove_cvref_t<decltype(Box::unbox(*To()))>>(from));
  } else if constexpr (Boxed<Source> && std::is_arithmetic_v<To>) {
    return to<To>(Boxing<typename Source::element_type>::unbox(*from));
  } else if constexpr (std::ranges::view<To> && !TextLike<To>) {
    static_assert(std::ranges::borrowed_range<From>, "congru: a span of a temporary would dangle");
    if (To::extent != std::dynamic_extent && To::extent != std::ranges::size(from)) fail_length(To::extent);
    return To(from);
  } else if constexpr (std::ranges::range<To> && !TextLike<To>) {
    return convert_range<To>(from);
  } else if constexpr (TupleLike<To>) {
    static_assert(std::tuple_size_v<To> == std::tuple_size_v<Source>, "congru: the tuples differ in length");
    return with_indices<std::tuple_size_v<To>>(
        [&](auto... i) { return To{to<std::tuple_element_t<i, To>>(get<i>(from))...}; });
  } else if constexpr (std::is_same_v<To, Value> && !std::is_convertible_v<From, Value>) {
    return to<std::conditional_t<requires { typename Source::mapped_type; }, Map<String, Value>, Array<Value>>>(from);
  } else if constexpr (OptionalLike<To> && OptionalLike<Source>) {
    return from ? To(to<typename To::value_type>(*from)) : To();
  } else if constexpr (OptionalLike<To>) {
    return To(to<typename To::value_type>(from));
  } else {
    return To(std::forward<From>(from));
  }
}

}  // namespace congru
