// Dispatching a node to the first of several typed callbacks.
#pragma once

#include <congru/core/node.hpp>

namespace congru::detail {

template <class F>
struct Callback {
  static_assert(never<F>, "congru: a callback takes a node by const reference, such as const Add& or const Node&");
  using Parameter = Node;
  using Result = void;
};
template <class F>
  requires requires { &F::operator(); }
struct Callback<F> : Callback<decltype(&F::operator())> {};
template <class R, std::derived_from<Node> T>
struct Callback<R (*)(const T&)> {
  using Parameter = T;
  using Result = R;
};
template <class R, class A>
struct Callback<R (*)(A) noexcept> : Callback<R (*)(A)> {};
template <class R, class C, class A, bool no_throw>
struct Callback<R (C::*)(A) noexcept(no_throw)> : Callback<R (*)(A)> {};
template <class R, class C, class A, bool no_throw>
struct Callback<R (C::*)(A) const noexcept(no_throw)> : Callback<R (*)(A)> {};

/// The types that some callback takes.
template <class... Callbacks>
TypeMask types_taken() {
  return (types_under<typename Callback<std::decay_t<Callbacks>>::Parameter>() | ... | 0U);
}

/// What the first callback that takes this kind of node returns. `Result{}` if none does, or if it returns void.
template <class Result, class... Callbacks>
Result dispatch(const Node& node, Callbacks&... callbacks) {
  Result result{};
  const auto attempt = [&]<class F>(F& callback) {
    using Traits = Callback<std::decay_t<F>>;
    using T = typename Traits::Parameter;
    if (!is_a<T>(type_of(node))) return false;
    if constexpr (!std::is_invocable_v<F&, const T&>) {
      return false;  // `Callback` has said what is wrong, and a call would only bury that.
    } else if constexpr (std::is_void_v<typename Traits::Result>) {
      callback(static_cast<const T&>(node));
    } else if constexpr (!std::is_convertible_v<typename Traits::Result, Result>) {
      static_assert(never<F>, "congru: a callback of walk returns a Walk or nothing, and one of rewrite a Ref or null");
    } else {
      result = callback(static_cast<const T&>(node));
    }
    return true;
  };
  (attempt(callbacks) || ...);
  return result;
}

}  // namespace congru::detail
