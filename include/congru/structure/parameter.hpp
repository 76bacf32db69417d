#pragma once

#include <type_traits>

namespace congru::detail {

template <class R, class First, class... More>
First& first_parameter(R (*)(First, More...));
template <class R, class C, class First, class... More>
First& first_parameter(R (C::*)(First, More...));
template <class R, class C, class First, class... More>
First& first_parameter(R (C::*)(First, More...) const);

template <class F, class Auto>
constexpr auto call_operator() {
  if constexpr (!std::is_class_v<F>) {
    return std::decay_t<F>();
  } else if constexpr (requires { &F::operator(); }) {
    return &F::operator();
  } else {
    return &F::template operator()<Auto>;
  }
}

/// The type that a function or a lambda takes first. If a later parameter is `auto&`, then `Auto` stands for that.
template <class F, class Auto = void>
using FirstParameter = std::remove_cvref_t<decltype(first_parameter(call_operator<F, Auto>()))>;

}  // namespace congru::detail
