#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace congru::graph {

/// What one name has in place of a part of another. Parts end at punctuation.
struct Renaming {
  Renaming(std::string_view old_name, std::string_view new_name);

  /// Null if the name does not have that part there.
  [[nodiscard]] std::optional<std::string> apply(std::string_view name) const;
  /// Such as `* -> model.*` or `*.gamma -> *.weight`.
  [[nodiscard]] std::string text() const;

  std::string_view before, after;
  bool keeps_start, keeps_end;
};

}  // namespace congru::graph
