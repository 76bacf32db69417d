#include "loops/parse_expr.hpp"

#include <fmt/format.h>

#include <charconv>
#include <congru/core/text.hpp>

namespace congru::loops {
namespace {

bool read_whole(std::string_view text, std::uint64_t& value, int base = 10) {
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value, base);
  return failure == std::errc() && end == text.end();
}

const BinarySpelling* find_binary(std::string_view text) {
  const auto* found = std::ranges::find_if(
      binary_spellings, [&](const BinarySpelling& s) { return s.text[0] == text[0] && s.text == text; });
  return found == std::end(binary_spellings) ? nullptr : found;
}

BinaryOp op_of(const BinarySpelling* spelling) { return static_cast<BinaryOp>(spelling - binary_spellings); }

}  // namespace

void Names::declare(const String& name, Ref<> node) {
  undo_.emplace_back(name, meanings_.get(name).value_or(nullptr));
  meanings_.set(name, std::move(node));
}

void Names::restore(std::size_t mark) {
  for (; undo_.size() > mark; undo_.pop_back()) meanings_.set(undo_.back().first, undo_.back().second);
}

const Ref<>& Names::meaning(const Lexer& lexer, const Token& name) const {
  const Ref<>* node =
      name.kind == Token::Kind::word ? meanings_.lookup(name.text) : meanings_.lookup(lexer.text_of(name));
  if (!node || !*node)
    lexer.fail_at(name, fmt::format("expected a declared name, found {}", quote(lexer.text_of(name))));
  return *node;
}

Ref<Buffer> Names::buffer(const Lexer& lexer, const Token& name) const {
  const auto* buffer = meaning(lexer, name).as<Buffer>();
  if (!buffer) lexer.fail_at(name, fmt::format("expected a buffer, found the scalar {}", quote(lexer.text_of(name))));
  return ref_to(*buffer);
}

Ref<Expr> ExprParser::parse() {
  labels_.clear();
  for (std::optional<bool> wants_operand = true; wants_operand;) {
    wants_operand = *wants_operand ? read_operand() : read_operator();
  }
  Ref<Expr> result = std::move(operands_.back());
  operands_.pop_back();
  return result;
}

Array<Ref<Expr>> ExprParser::parse_list() {
  Array<Ref<Expr>> list;
  lexer_.expect("[");
  while (!lexer_.accept("]")) {
    if (!list.empty() && !lexer_.accept(",")) lexer_.fail_expecting("',' or ']'");
    list.push_back(parse());
  }
  return list;
}

Ref<Expr> ExprParser::read_number(const Token& token, bool negative) {
  if (token.text == "nan" && lexer_.accept("(")) {
    std::uint64_t bits = 0;
    const std::string_view digits = lexer_.peek().text;
    if (!digits.starts_with("0x") || !read_whole(digits.substr(2), bits, 16) ||
        !std::isnan(std::bit_cast<double>(bits))) {
      lexer_.fail_expecting("the 64 bits of a NaN, in hexadecimal");
    }
    lexer_.take();
    lexer_.expect(")");
    return make<FloatConst>(negative ? -std::bit_cast<double>(bits) : std::bit_cast<double>(bits));
  }
  if (std::ranges::all_of(token.text, is_digit)) {
    if (std::uint64_t size = 0; read_whole(token.text, size) && size < (std::uint64_t{1} << 63U) + (negative ? 1 : 0)) {
      return make<IntConst>(static_cast<std::int64_t>(negative ? -size : size));
    }
  } else if (const std::optional<double> value = parse_double(token.text)) {
    return make<FloatConst>(negative ? -*value : *value);
  }
  lexer_.fail_at(token, fmt::format("expected a number that fits 64 bits, found '{}'", token.text.substr(0, 40)));
}

bool ExprParser::read_operand() {
  const auto at_number = [&] {
    return lexer_.peek().kind == Token::Kind::number || lexer_.at("inf") || lexer_.at("nan");
  };
  const auto done = [&](Ref<Expr> operand) {
    operands_.push_back(std::move(operand));
    return false;
  };
  const Token token = lexer_.peek();
  if (at_number()) return done(read_number(lexer_.take(), false));
  if (lexer_.at("true") || lexer_.at("false")) return done(make<BoolConst>(lexer_.take().text == "true"));
  if (token.kind == Token::Kind::word || token.kind == Token::Kind::string) {
    lexer_.take();
    if (token.kind == Token::Kind::word && lexer_.accept("(")) return open_call(token);
    if (lexer_.accept("[")) return open_list({Open::Kind::index, token}, "]");
    const Ref<>& meaning = names_.meaning(lexer_, token);
    if (const auto* scalar = meaning.as<Expr>()) return done(ref_to(*scalar));
    return done(lexer_.located(token, [&] { return make<Load>(cast<Buffer>(meaning)); }));
  }
  if (lexer_.accept("?")) return done(parse_wildcard<AnyExpr>(token));
  if (lexer_.accept("-") || lexer_.accept("!")) {
    if (token.text == "-" && at_number()) return done(read_number(lexer_.take(), true));
    open_.push_back({Open::Kind::prefix, token, prefix_precedence});
    return true;
  }
  if (lexer_.accept("(")) {
    open_.push_back({Open::Kind::group, token});
    return true;
  }
  if (!lexer_.accept("$")) lexer_.fail_expecting("an expression");
  const Token label = lexer_.take();
  if (!open_.empty() && open_.back().kind == Open::Kind::group && lexer_.accept("=")) {
    open_.back() = {Open::Kind::label, label};
    return true;
  }
  const Ref<Expr>* labelled = labels_.lookup(label.text);
  if (!labelled) lexer_.fail_at(token, "expected a label that this expression has defined");
  return done(*labelled);
}

bool ExprParser::open_call(const Token& name) {
  Open call{Open::Kind::call, name};
  const bool has_text = name.text == "intrinsic" || name.text == "effect" || name.text == "load_at_version";
  if (!has_text && name.text != "cast" && name.text != "load") return open_list(std::move(call), ")");
  call.type = lexer_.expect_type();
  if (has_text) {
    lexer_.expect(",");
    call.text = lexer_.expect_string();
  }
  if (!lexer_.at(")")) lexer_.expect(",");
  return open_list(std::move(call), ")");
}

bool ExprParser::open_list(Open open, std::string_view closer) {
  open.first_operand = operands_.size();
  open_.push_back(std::move(open));
  if (!lexer_.accept(closer)) return true;
  close();
  return false;
}

std::optional<bool> ExprParser::read_operator() {
  const Token token = lexer_.peek();
  if (const BinarySpelling* infix = token.kind == Token::Kind::symbol ? find_binary(token.text) : nullptr) {
    reduce(infix->precedence);
    open_.push_back({Open::Kind::infix, lexer_.take(), infix->precedence, op_of(infix)});
    return true;
  }
  reduce(1);
  if (open_.empty()) return std::nullopt;
  const Open::Kind kind = open_.back().kind;
  const bool is_list = kind == Open::Kind::index || kind == Open::Kind::call;
  if (is_list && lexer_.accept(",")) return true;
  const std::string_view closer = kind == Open::Kind::index ? "]" : ")";
  if (!lexer_.accept(closer))
    lexer_.fail_expecting(fmt::format("an operator{} or '{}'", is_list ? ", ','" : "", closer));
  close();
  return false;
}

void ExprParser::reduce(int precedence) {
  for (; !open_.empty() && open_.back().precedence >= precedence; open_.pop_back()) {
    const Open& open = open_.back();
    Ref<Expr> last = std::move(operands_.back());
    if (open.kind == Open::Kind::infix) operands_.pop_back();
    operands_.back() = lexer_.located(open.token, [&] {
      if (open.kind == Open::Kind::infix) return make_binary(open.op, std::move(operands_.back()), std::move(last));
      if (open.token.text == "!") return make_unary(UnaryOp::logical_not, std::move(last));
      return make_binary(BinaryOp::mul, make<IntConst>(-1), std::move(last));
    });
  }
}

void ExprParser::close() {
  const Open open = std::move(open_.back());
  open_.pop_back();
  if (open.kind == Open::Kind::label) labels_.set(open.token.text, operands_.back());
  if (open.kind == Open::Kind::label || open.kind == Open::Kind::group) return;

  const auto first = operands_.begin() + static_cast<std::ptrdiff_t>(open.first_operand);
  Array<Ref<Expr>> operands(std::make_move_iterator(first), std::make_move_iterator(operands_.end()));
  operands_.resize(open.first_operand);
  Ref<Buffer> buffer = open.kind == Open::Kind::index ? names_.buffer(lexer_, open.token) : nullptr;
  operands_.push_back(lexer_.located(open.token, [&]() -> Ref<Expr> {
    return buffer ? make<Load>(std::move(buffer), std::move(operands)) : make_call(open, std::move(operands));
  }));
}

Ref<Expr> ExprParser::make_call(const Open& call, Array<Ref<Expr>> operands) {
  const std::string_view name = call.token.text;
  if (name == "intrinsic" || name == "effect")
    return make<Intrinsic>(call.text, std::move(operands), call.type, name == "effect");
  if (name == "load_at_version") return make<LoadAtVersion>(call.text, std::move(operands), call.type);

  const BinarySpelling* binary = find_binary(name);
  const auto* unary = std::ranges::find(unary_words, name);
  if (!binary && unary == std::end(unary_words) && name != "select" && name != "cast" && name != "load") {
    throw Error(fmt::format("expected the name of a function, found '{}'", name));
  }
  const std::size_t count = binary ? 2 : name == "select" ? 3 : 1;
  if (operands.size() != count)
    throw Error(fmt::format("expected {} for {}, found {}",
                            count == 1 ? "1 operand" : fmt::format("{} operands", count), name, operands.size()));
  if (binary) return make_binary(op_of(binary), operands[0], operands[1]);
  if (name == "select") return make<IfExpr>(operands[0], operands[1], operands[2]);
  if (name == "cast") return make<Cast>(operands[0], call.type);
  if (name != "load") return make_unary(static_cast<UnaryOp>(unary - unary_words), operands[0]);
  const auto* load = operands[0].as<Load>();
  if (!load) throw Error("expected an element of a buffer in load");
  return make<Load>(load->buffer, load->indices, call.type);
}

}  // namespace congru::loops
