#include <fmt/format.h>

#include <algorithm>
#include <congru/formats/files.hpp>

namespace congru::formats {
namespace {

constexpr std::size_t digest_length = 64;

std::optional<Checksum> parse_line(std::string_view line) {
  const bool is_escaped = line.starts_with('\\');
  if (is_escaped) line.remove_prefix(1);
  if (line.size() < digest_length + 2 || line.find_first_not_of("0123456789abcdefABCDEF") != digest_length)
    return std::nullopt;
  Checksum checksum;
  std::ranges::transform(line.substr(0, digest_length), std::back_inserter(checksum.digest),
                         [](char c) { return static_cast<char>(c | ' '); });
  line.remove_prefix(digest_length);
  if (line[0] != ' ' && line[0] != '\t') return std::nullopt;
  line.remove_prefix(line.starts_with("  ") || line.starts_with(" *") ? 2 : 1);
  const std::optional<std::string> path = is_escaped ? unescape(line) : std::string(line);
  if (!path || path->empty() || path->find('\0') != std::string::npos) return std::nullopt;
  checksum.path = *path;
  return checksum;
}

}  // namespace

std::string Checksum::line() const {
  std::string escaped;
  for (const char c : path) escaped += c == '\\' ? "\\\\" : c == '\n' ? "\\n" : c == '\r' ? "\\r" : std::string(1, c);
  return fmt::format("{}{}  {}", escaped == path ? "" : "\\", digest, escaped);
}

std::vector<Checksum> parse_checksums(std::string_view text) {
  text = utf8_body(text);
  std::vector<Checksum> checksums;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
    if (line.empty() || line[0] == '#') continue;
    // Blanks at the end are an editor's, unless a file has them in its name.
    std::optional<Checksum> checksum = parse_line(line);
    const std::string_view trimmed = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (std::error_code absent; trimmed != line && !(checksum && std::filesystem::exists(checksum->path, absent)))
      checksum = parse_line(trimmed);
    if (!checksum) throw Error(fmt::format("line {}: expected 64 hexadecimal digits, two spaces and a path", number));
    checksums.push_back(*checksum);
  }
  if (checksums.empty()) throw Error("it lists no checksums");
  return checksums;
}

}  // namespace congru::formats
