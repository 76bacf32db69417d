#pragma once

#include <congru/structure/equal.hpp>

#include "loops/spelling.hpp"

namespace congru::loops {

/// Writes names and expressions, and keeps the text within what the parser takes.
class Writer {
 public:
  enum class Undeclared : std::uint8_t { refused, written };

  explicit Writer(Undeclared undeclared) : undeclared_(undeclared) {}

  /// Keywords and punctuation, whose brackets count towards the nesting.
  Writer& operator<<(std::string_view syntax);
  Writer& operator<<(const Ref<Expr>& expr);
  /// `[a, b]`.
  Writer& operator<<(const Array<Ref<Expr>>& list);
  Writer& operator<<(const Ref<Buffer>& buffer);
  void write_string(std::string_view text) { text_ += quote(text); }
  void write_name(std::string_view name);
  void write_wildcard(const Node& wildcard, const String& name);
  void new_line();
  /// A closing brace, on a line of its own.
  void close_block();

  void declare_parameter(const Ref<>& parameter, const String& name);
  /// A name for a variable that hides no other. It is reserved, but means the variable only after `bind`.
  String reserve_name(const String& wanted);
  void bind(const Node& variable, String name);
  /// Ends the latest binding.
  void unbind();

  std::string take() && { return std::move(text_); }

 private:
  /// Syntax, and then perhaps an operand that needs brackets below that precedence.
  struct Piece {
    std::string_view syntax;
    const Expr* operand = nullptr;
    int precedence = 0;
  };

  void write_use(const Node& node, const String& name);
  void write_expr(const Expr& expr, int precedence);
  bool write_leaf(const Expr& expr);
  void write_call(const Expr& expr);
  void push_list(std::span<const Ref<Expr>> operands, std::string_view before_first, std::string_view closer);

  Undeclared undeclared_;
  std::string text_;
  std::size_t depth_ = 0;
  std::vector<Piece> pending_;
  Set<const Node*> repeated_;
  Map<const Node*, std::size_t> labels_;

  StructuralSet<Ref<>> parameters_;
  Set<const Node*> known_parameters_;
  Map<const Node*, String> variables_;
  std::vector<std::pair<const Node*, std::optional<String>>> shadowed_;
  Set<String> taken_;
  Map<String, std::size_t> suffixes_;
  Map<const Node*, String> wildcards_;
};

}  // namespace congru::loops
