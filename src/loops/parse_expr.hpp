#pragma once

#include "loops/lexer.hpp"

namespace congru::loops {

/// What each name in scope means.
class Names {
 public:
  void declare(const String& name, Ref<> node);
  [[nodiscard]] std::size_t mark() const { return undo_.size(); }
  /// Forgets the declarations since the mark.
  void restore(std::size_t mark);

  /// An undeclared name is an error.
  [[nodiscard]] const Ref<>& meaning(const Lexer& lexer, const Token& name) const;
  [[nodiscard]] Ref<Buffer> buffer(const Lexer& lexer, const Token& name) const;

 private:
  Map<String, Ref<>> meanings_;
  std::vector<std::pair<String, Ref<>>> undo_;
};

/// Operator precedence parsing, on stacks of its own.
class ExprParser {
 public:
  ExprParser(Lexer& lexer, const Names& names) : lexer_(lexer), names_(names) {}

  Ref<Expr> parse();
  /// `[a, b]`.
  Array<Ref<Expr>> parse_list();

  /// After a `?`: the wildcard of that name. Each one without a name is new.
  template <class Wildcard>
  Ref<Wildcard> parse_wildcard(const Token& mark) {
    const Token& next = lexer_.peek();
    if (next.text.data() != mark.text.end() || (next.kind != Token::Kind::word && next.kind != Token::Kind::string)) {
      return make<Wildcard>();
    }
    const String name = lexer_.expect_name();
    return lexer_.located(mark, [&] { return cast<Wildcard>(wildcards_.get_or_set(name, make<Wildcard>(name))); });
  }

 private:
  /// An operator or a bracket that waits for its operands.
  struct Open {
    enum class Kind : std::uint8_t { infix, prefix, group, label, index, call };

    Kind kind;
    Token token;
    int precedence = 0;
    BinaryOp op{};
    std::size_t first_operand = 0;
    DType type{};
    String text;
  };

  // Each returns whether an operand comes next.
  bool read_operand();
  bool open_call(const Token& name);
  bool open_list(Open open, std::string_view closer);
  /// Null at the end of the expression.
  std::optional<bool> read_operator();

  Ref<Expr> read_number(const Token& token, bool negative);
  void reduce(int precedence);
  void close();
  static Ref<Expr> make_call(const Open& call, Array<Ref<Expr>> operands);

  Lexer& lexer_;
  const Names& names_;
  std::vector<Open> open_;
  std::vector<Ref<Expr>> operands_;
  Map<String, Ref<Expr>> labels_;
  Map<String, Ref<>> wildcards_;
};

}  // namespace congru::loops
