#pragma once

#include <congru/core/function_ref.hpp>
#include <cstdint>
#include <span>
#include <vector>

namespace congru::detail {

using Anchor = std::pair<std::size_t, std::size_t>;

/// Pairs of equal elements of two lists, increasing on both sides. Equal elements have equal keys.
/// They are as many as possible if the lists are within about a thousand edits of each other. Beyond that,
/// elements whose keys are unique are paired, so the time stays near linear.
std::vector<Anchor> align(std::span<const std::uint64_t> left, std::span<const std::uint64_t> right,
                          FunctionRef<bool(std::size_t, std::size_t)> equal);

}  // namespace congru::detail
