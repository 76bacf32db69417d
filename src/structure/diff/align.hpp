#pragma once

#include <congru/core/function_ref.hpp>
#include <cstdint>
#include <span>
#include <vector>

namespace congru::detail {

using Anchor = std::pair<std::size_t, std::size_t>;

/// A line of two lists side by side: an index into each, or `absent`.
struct Row {
  static constexpr std::size_t absent = ~std::size_t{0};

  std::size_t left;
  std::size_t right;
  bool is_anchor = false;
};

/// Every element of two lists of those `sizes`, in order. Between anchors they pair by position, except that the longer
/// side passes over those that are not `alike`.
std::vector<Row> rows_around(std::span<const Anchor> anchors, Anchor sizes,
                             FunctionRef<bool(std::size_t, std::size_t)> alike);

/// The same, with equal elements as the anchors. Those have equal keys. They are as many as possible if the lists are
/// within about a thousand edits of each other. Beyond that they are those whose keys are unique, to stay near linear.
std::vector<Row> align(std::span<const std::uint64_t> left, std::span<const std::uint64_t> right,
                       FunctionRef<bool(std::size_t, std::size_t)> equal,
                       FunctionRef<bool(std::size_t, std::size_t)> alike);

}  // namespace congru::detail
