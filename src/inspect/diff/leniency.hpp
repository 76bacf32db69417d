#pragma once

#include <algorithm>
#include <congru/core/text.hpp>
#include <congru/graph/diff.hpp>

namespace congru::graph {

/// What a diff has been asked to overlook.
struct Leniency {
  [[nodiscard]] bool ignores(std::string_view name) const {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_glob(pattern, name); });
  }

  Tolerance tolerance;
  const std::vector<std::string>& patterns;
};

}  // namespace congru::graph
