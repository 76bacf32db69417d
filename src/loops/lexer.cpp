#include "loops/lexer.hpp"

#include <fmt/ranges.h>

#include <congru/loops/text.hpp>

namespace congru::loops {
namespace {

std::size_t number_length(std::string_view text) {
  std::size_t i = 0;
  const auto continues = [&](char c) {
    if (c == '.') return !text.substr(i).starts_with("..");
    return is_word_character(c) || ((c == '+' || c == '-') && (text[i - 1] | ' ') == 'e');
  };
  while (i < text.size() && continues(text[i])) ++i;
  return i;
}

std::size_t symbol_length(std::string_view text) {
  const char first = text[0];
  const char second = text.size() > 1 ? text[1] : ' ';
  if (second == '=' && (first == '=' || first == '!' || first == '<' || first == '>')) return 2;
  if (second == first && (first == '&' || first == '|' || first == '.')) return 2;
  std::size_t length = 1;
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;  // Show a whole character in an error.
  return length;
}

}  // namespace

Lexer::Lexer(std::string_view source) : source_(utf8_body(source)), rest_(source_) {
  if (source.size() > text_size_limit) throw Error("the text is longer than 1 GiB");
  take();
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    const char c = rest_[0];
    if (c == '#') {
      rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_of("\r\n")));
    } else if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
      rest_.remove_prefix(1);
    } else {
      return;
    }
  }
}

Token Lexer::scan() const {
  if (rest_.empty()) return {Token::Kind::end, rest_};
  if (is_digit(rest_[0])) return {Token::Kind::number, rest_.substr(0, number_length(rest_))};
  if (is_word_character(rest_[0]))
    return {Token::Kind::word, {rest_.begin(), std::ranges::find_if_not(rest_, is_word_character)}};
  if (rest_[0] != '"') return {Token::Kind::symbol, rest_.substr(0, symbol_length(rest_))};
  for (std::size_t i = 1; i < rest_.size() && rest_[i] != '\n' && rest_[i] != '\r'; i += rest_[i] == '\\' ? 2U : 1U) {
    if (rest_[i] == '"') return {Token::Kind::string, rest_.substr(0, i + 1)};
  }
  fail_at({Token::Kind::string, rest_}, "expected a closing quote on this line");
}

Token Lexer::take() {
  if (token_.kind == Token::Kind::symbol) {
    const char c = token_.text[0];
    if (c == ')' || c == ']' || c == '}') --depth_;
    if ((c == '(' || c == '[' || c == '{') && ++depth_ > nesting_limit) {
      fail_at(token_, fmt::format("brackets and blocks nest more than {} deep", nesting_limit));
    }
  }
  skip_blanks();
  const Token taken = std::exchange(token_, scan());
  rest_.remove_prefix(token_.text.size());
  return taken;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

String Lexer::expect_string() {
  if (token_.kind != Token::Kind::string) fail_expecting("text in quotes");
  return text_of(take());
}

String Lexer::expect_name() {
  if (token_.kind == Token::Kind::string) return expect_string();
  if (token_.kind != Token::Kind::word || std::ranges::binary_search(reserved_words, token_.text))
    fail_expecting("a name");
  return take().text;
}

String Lexer::text_of(const Token& token) const {
  if (token.kind != Token::Kind::string) return token.text;
  const std::optional<std::string> text = unescape(token.text.substr(1, token.text.size() - 2));
  if (!text) fail_at(token, R"(expected only the escapes \", \\, \n, \r, \t and \xHH in this text)");
  return *text;
}

void Lexer::fail_expecting(std::string_view expected) const {
  const std::string found =
      token_.kind == Token::Kind::end ? "the end" : fmt::format("'{}'", printable(token_.text.substr(0, 40)));
  fail_at(token_, fmt::format("expected {}, found {}", expected, found));
}

void Lexer::fail_expecting_one_of(Words words) const {
  fail_expecting(fmt::format("one of {}", fmt::join(words, ", ")));
}

void Lexer::fail_at(const Token& token, std::string_view message) const {
  std::size_t line = 1;
  std::size_t column = 1;
  char previous = ' ';
  for (const char c : std::string_view(source_.begin(), token.text.begin())) {
    if (c == '\r' || (c == '\n' && previous != '\r')) ++line;
    column = c == '\r' || c == '\n' ? 1 : column + ((c & 0xC0) == 0x80 ? 0 : 1);
    previous = c;
  }
  throw Error(fmt::format("{}:{}: {}", line, column, message));
}

}  // namespace congru::loops
