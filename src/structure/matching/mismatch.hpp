#pragma once

#include <congru/structure/pattern.hpp>

namespace congru::detail {

/// Matches as `find_match` does, and says which part failed in the way that came furthest. Nothing if none failed, or
/// if the node is not even of the pattern's kind.
std::optional<std::string> first_mismatch(const Pattern& pattern, const Node& node, Surroundings& surroundings,
                                          Accept accept);

}  // namespace congru::detail
