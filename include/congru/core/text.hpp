// Showing users' text and numbers as text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace congru {

/// One line that is safe in a terminal: control characters, direction overrides and invalid UTF-8 become
/// escapes such as `\n` and `\x1b`.
[[nodiscard]] std::string printable(std::string_view text);

/// As `printable`, in double quotes, with quotes and backslashes escaped too. No two texts quote alike.
[[nodiscard]] std::string quote(std::string_view text);

/// What stood between the quotes before `quote` escaped it. Null if it has any other escape.
[[nodiscard]] std::optional<std::string> unescape(std::string_view text);

/// The shortest text that reads back as the same bits, such as `1.0`, `-inf` or `nan(0x7fc00001)`.
[[nodiscard]] std::string float_text(float value);
[[nodiscard]] std::string float_text(double value);

/// A decimal number, `inf` or `nan`, in any locale. Null if there is more to the text, or it would overflow or round to
/// zero.
[[nodiscard]] std::optional<double> parse_double(std::string_view text);

/// Whether a shell-style pattern matches. A name such as `w[0]` also matches itself.
[[nodiscard]] bool matches_glob(const std::string& pattern, std::string_view name);

/// A text file's bytes without their byte-order mark. UTF-16 is an error that says so.
[[nodiscard]] std::string_view utf8_body(std::string_view file);

}  // namespace congru
