// Showing users' text as text.
#pragma once

#include <string>
#include <string_view>

namespace congru {

/// One line that is safe in a terminal: control characters, direction overrides and invalid UTF-8 become
/// escapes such as `\n` and `\x1b`.
[[nodiscard]] std::string printable(std::string_view text);

/// As `printable`, in double quotes, with quotes and backslashes escaped too. No two texts quote alike.
[[nodiscard]] std::string quote(std::string_view text);

}  // namespace congru
