#pragma once

#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>
#include <congru/core/node.hpp>

namespace congru {

/// A different name for each variable of a term, in the order of `walk`. It is the variable's first text field, or `v`
/// if that is empty or missing. One that is taken, or `reserved`, gets a suffix: `x`, `x_1`, `x_2`. O(n).
[[nodiscard]] Map<Ref<>, String> unique_names(AnyView root, const Set<String>& reserved = {});

}  // namespace congru
