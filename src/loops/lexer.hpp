#pragma once

#include <congru/core/string.hpp>

#include "loops/spelling.hpp"

namespace congru::loops {

struct Token {
  enum class Kind : std::uint8_t { end, word, number, string, symbol };

  Kind kind = Kind::end;
  std::string_view text;  ///< Lies in the source. A string keeps its quotes.
};

/// A cursor over the tokens of a text. It also counts open brackets, and words the errors.
class Lexer {
 public:
  explicit Lexer(std::string_view source);

  [[nodiscard]] const Token& peek() const { return token_; }
  /// Whether the next token is that word or symbol.
  [[nodiscard]] bool at(std::string_view text) const { return token_.text == text; }
  Token take();
  bool accept(std::string_view text) { return at(text) && (take(), true); }
  void expect(std::string_view text);

  /// The position in `words` of the next token, which is then taken.
  template <class Enum>
  std::optional<Enum> accept_one_of(Words words) {
    const auto word = std::ranges::find(words, token_.text);
    if (word == words.end()) return std::nullopt;
    take();
    return static_cast<Enum>(word - words.begin());
  }
  template <class Enum>
  Enum expect_one_of(Words words) {
    const std::optional<Enum> value = accept_one_of<Enum>(words);
    if (!value) fail_expecting_one_of(words);
    return *value;
  }
  DType expect_type() { return element_types[expect_one_of<std::size_t>(type_words)]; }
  String expect_string();
  /// A word that is not reserved, or a string.
  String expect_name();
  /// What a word or a string says.
  [[nodiscard]] String text_of(const Token& token) const;

  [[noreturn]] void fail_expecting(std::string_view expected) const;
  [[noreturn]] void fail_at(const Token& token, std::string_view message) const;

  /// Runs `build`, and puts the token's place in front of any error.
  template <class Build>
  auto located(const Token& token, const Build& build) const {
    try {
      return build();
    } catch (const Error& error) {
      fail_at(token, error.what());
    }
  }

 private:
  void skip_blanks();
  [[nodiscard]] Token scan() const;
  [[noreturn]] void fail_expecting_one_of(Words words) const;

  std::string_view source_;
  std::string_view rest_;
  Token token_;
  std::size_t depth_ = 0;
};

}  // namespace congru::loops
