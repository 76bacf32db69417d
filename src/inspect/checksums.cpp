#include <fmt/format.h>

#include <algorithm>
#include <congru/formats/files.hpp>

#include "formats/format_table.hpp"
#include "structure/stored/sha256.hpp"

namespace congru::formats {
namespace {

constexpr std::size_t digest_length = 64;

/// In the order of `HashForm`.
constexpr std::string_view tags[] = {"CONGRU", "CONGRU-STRUCTURE", "CONGRU-WEIGHTS"};
constexpr std::string_view form_names[] = {"the default digest", "the --structure digest", "the --weights digest"};

bool is_digest(std::string_view text) {
  return text.size() == digest_length && text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

/// `DIGEST  PATH`, or `TAG (PATH) = DIGEST`.
std::optional<Checksum> split_line(std::string_view line) {
  if (line.size() >= digest_length + 2 && is_digest(line.substr(0, digest_length))) {
    const std::string_view rest = line.substr(digest_length);
    if (rest[0] != ' ' && rest[0] != '\t') return std::nullopt;
    return Checksum{std::string(line.substr(0, digest_length)),
                    std::string(rest.substr(rest.starts_with("  ") || rest.starts_with(" *") ? 2 : 1))};
  }
  const std::size_t open = line.find(" (");
  const std::size_t close = line.rfind(") = ");
  if (close == std::string_view::npos || open >= close || !is_digest(line.substr(close + 4))) return std::nullopt;
  Checksum checksum{std::string(line.substr(close + 4)), std::string(line.substr(open + 2, close - open - 2))};
  checksum.offset = close + 4;
  if (const auto* tag = std::ranges::find(tags, line.substr(0, open)); tag != std::end(tags))
    checksum.form = static_cast<graph::HashForm>(tag - tags);
  return checksum.form || line.substr(0, open) == "SHA256" ? std::optional(checksum) : std::nullopt;
}

std::optional<Checksum> parse_line(std::string_view line) {
  const bool is_escaped = line.starts_with('\\');
  std::optional<Checksum> checksum = split_line(line.substr(is_escaped ? 1 : 0));
  if (!checksum) return checksum;
  if (is_escaped) ++checksum->offset;
  for (char& digit : checksum->digest) digit |= ' ';
  if (is_escaped) checksum->path = unescape(checksum->path).value_or("");
  return checksum->path.empty() || checksum->path.find('\0') != std::string::npos ? std::nullopt : checksum;
}

}  // namespace

std::string Checksum::line() const {
  std::string escaped;
  for (const char c : path) escaped += c == '\\' ? "\\\\" : c == '\n' ? "\\n" : c == '\r' ? "\\r" : std::string(1, c);
  const std::string_view start = escaped == path ? "" : "\\";
  return form ? fmt::format("{}{} ({}) = {}", start, tags[static_cast<std::size_t>(*form)], escaped, digest)
              : fmt::format("{}{}  {}", start, digest, escaped);
}

std::string explain_mismatch(const Checksum& listed, graph::HashForm form) {
  if (listed.form || is_pipe(listed.path)) return {};
  for (const auto other : {graph::HashForm::full, graph::HashForm::structure, graph::HashForm::weights}) {
    try {
      if (other != form && verify(listed, other) != Verdict::different)
        return std::string(form_names[static_cast<std::size_t>(other)]);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the file has no digest of that form.
    }
  }
  const bool is_of_bytes = Fingerprint{detail::sha256(open_model(listed.path).bytes())}.hex() == listed.digest;
  return is_of_bytes ? "the SHA-256 of its bytes, for sha256sum --check" : "";
}

std::vector<Checksum> parse_checksums(std::string_view text) {
  const char* const start = text.data();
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
    checksum->start = static_cast<std::size_t>(line.data() - start);
    checksum->offset += checksum->start;
    checksums.push_back(*checksum);
  }
  if (checksums.empty()) throw Error("it lists no checksums");
  return checksums;
}

}  // namespace congru::formats
