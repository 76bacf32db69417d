#include <fmt/format.h>
#include <fnmatch.h>

#include <bit>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <congru/core/error.hpp>
#include <congru/core/hash.hpp>
#include <congru/core/text.hpp>
#include <cstdlib>

namespace congru {
namespace {

bool is_shown(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool moves_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return !control && !moves_text && !surrogate && code <= 0x10FFFF;
}

/// The length of the UTF-8 character that starts `text`, or zero if it must be escaped.
std::size_t shown_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return is_shown(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::countl_one(byte) != 1) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  constexpr char32_t smallest[] = {0x80, 0x800, 0x10000};
  return code >= smallest[length - 2] && is_shown(code) ? length : 0;
}

std::string escape(std::string_view text, std::string_view special) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = shown_length(text);
    if (special.find(text[0]) != std::string_view::npos) result += '\\';
    if (length != 0) {
      result += text.substr(0, length);
    } else if (text[0] == '\n' || text[0] == '\t') {
      result += text[0] == '\n' ? "\\n" : "\\t";
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

template <class T>
std::string exact_text(T value) {
  if (std::isnan(value) && !Equal{}(value, std::numeric_limits<T>::quiet_NaN())) {
    return fmt::format("nan({:#x})", detail::bits_of(value));
  }
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".ein") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::string float_text(float value) { return exact_text(value); }

std::string float_text(double value) { return exact_text(value); }

std::string printable(std::string_view text) { return escape(text, ""); }

std::string quote(std::string_view text) { return '"' + escape(text, "\"\\") + '"'; }

std::optional<std::string> unescape(std::string_view text) {
  constexpr std::string_view letters = "\"\\ntr";
  std::string result;
  for (std::size_t slash = text.find('\\'); slash != std::string_view::npos; slash = text.find('\\')) {
    result += text.substr(0, slash);
    const std::string_view escape = text.substr(slash + 1, 3);
    unsigned char byte = 0;
    if (!escape.empty() && letters.find(escape[0]) != std::string_view::npos) {
      result += "\"\\\n\t\r"[letters.find(escape[0])];
      text.remove_prefix(slash + 2);
    } else if (escape.size() == 3 && escape[0] == 'x' &&
               std::from_chars(&escape[1], escape.end(), byte, 16).ptr == escape.end()) {
      result += static_cast<char>(byte);
      text.remove_prefix(slash + 4);
    } else {
      return std::nullopt;
    }
  }
  return result += text;
}

// libc++ has from_chars for floats only from release 20.
std::optional<double> parse_double(std::string_view text) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  if (text.empty() || text.find_first_of("xX(") != std::string_view::npos || text[0] <= '+') return std::nullopt;
  const std::string ended(text);
  char* end = nullptr;
  errno = 0;
  const double value = strtod_l(ended.c_str(), &end, plain);
  return *end != '\0' || (errno == ERANGE && (value == 0 || std::isinf(value))) ? std::nullopt : std::optional(value);
}

bool matches_glob(const std::string& pattern, std::string_view name) {
  return name == pattern || fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

std::string_view utf8_body(std::string_view file) {
  if (file.starts_with("\xFF\xFE") || file.starts_with("\xFE\xFF") ||
      file.substr(0, 2).find('\0') != std::string_view::npos) {
    throw Error("the text is UTF-16; save it as UTF-8");
  }
  return file.substr(file.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace congru
