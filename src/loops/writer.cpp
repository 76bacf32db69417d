#include "loops/writer.hpp"

#include <fmt/format.h>

#include <congru/loops/text.hpp>
#include <congru/structure/walk.hpp>

namespace congru::loops {
namespace {

/// A larger expression that occurs twice in another is written once, with a label. Otherwise the text of a
/// shared graph could be exponentially long.
constexpr std::uint32_t largest_repeated = 64;

Set<const Node*> large_repeats(const Expr& root) {
  Set<const Node*> seen;
  Set<const Node*> repeated;
  const auto enter = [&](const Node& node) -> std::optional<int> {
    const auto* expr = as<Expr>(node);
    if (!expr || facts_of(*expr).size <= largest_repeated) return 0;
    if (seen.insert(&node)) return std::nullopt;
    repeated.insert(&node);
    return 0;
  };
  fold_tree<int>(root, enter, [](const Node& /*node*/, std::span<int> /*children*/) { return 0; });
  return repeated;
}

}  // namespace

Writer& Writer::operator<<(std::string_view syntax) {
  for (const char c : syntax) {
    if (c == ')' || c == ']' || c == '}') --depth_;
    if ((c == '(' || c == '[' || c == '{') && ++depth_ > nesting_limit && undeclared_ == Undeclared::refused) {
      throw Error(fmt::format("the text would nest more than {} deep", nesting_limit));
    }
    text_ += c;
  }
  if (text_.size() > text_size_limit) throw Error("the text would be longer than 1 GiB");
  return *this;
}

void Writer::new_line() {
  constexpr std::size_t deepest_indent = 40;  // Beyond it, indenting would make the text quadratic.
  text_ += '\n';
  text_.append(2 * std::min(depth_, deepest_indent), ' ');
}

void Writer::close_block() {
  --depth_;
  new_line();
  text_ += '}';
}

void Writer::write_name(std::string_view name) {
  const bool is_plain = is_word(name) && !std::ranges::binary_search(reserved_words, name);
  is_plain ? void(text_ += name) : write_string(name);
}

void Writer::write_wildcard(const Node& wildcard, const String& name) {
  text_ += '?';
  if (name.empty()) return;
  if (!wildcards_.contains(&wildcard)) wildcards_.set(&wildcard, reserve_name(name));
  write_name(wildcards_.at(&wildcard));
}

void Writer::declare_parameter(const Ref<>& parameter, const String& name) {
  parameters_.insert(parameter);
  taken_.insert(name);
}

String Writer::reserve_name(const String& wanted) {
  String name = wanted;
  while (!taken_.insert(name)) {
    const std::size_t suffix = suffixes_.get(wanted).value_or(0) + 1;
    suffixes_.set(wanted, suffix);
    name = fmt::format("{}_{}", wanted.view(), suffix);
  }
  return name;
}

void Writer::bind(const Node& variable, String name) {
  shadowed_.emplace_back(&variable, variables_.get(&variable));
  variables_.set(&variable, std::move(name));
}

void Writer::unbind() {
  const auto [variable, outer] = std::move(shadowed_.back());
  shadowed_.pop_back();
  taken_.erase(variables_.at(variable));
  outer ? variables_.set(variable, *outer) : void(variables_.erase(variable));
}

void Writer::write_use(const Node& node, const String& name) {
  if (const String* bound = variables_.lookup(&node)) return write_name(*bound);
  if (undeclared_ == Undeclared::refused && known_parameters_.insert(&node) && !parameters_.contains(ref_to(node))) {
    throw Error(fmt::format("the kernel uses {} where it is not declared, or is declared otherwise", quote(name)));
  }
  write_name(name);
}

Writer& Writer::operator<<(const Ref<Buffer>& buffer) {
  write_use(*buffer, buffer->name);
  return *this;
}

Writer& Writer::operator<<(const Array<Ref<Expr>>& list) {
  *this << "[";
  for (const Ref<Expr>& element : list) *this << (&element == list.data() ? "" : ", ") << element;
  return *this << "]";
}

Writer& Writer::operator<<(const Ref<Expr>& expr) {
  labels_.clear();
  repeated_ = facts_of(*expr).size > largest_repeated ? large_repeats(*expr) : Set<const Node*>();
  pending_.push_back({"", expr.get()});
  while (!pending_.empty()) {
    const Piece piece = pending_.back();
    pending_.pop_back();
    *this << piece.syntax;
    if (piece.operand) write_expr(*piece.operand, piece.precedence);
  }
  return *this;
}

void Writer::push_list(std::span<const Ref<Expr>> operands, std::string_view before_first, std::string_view closer) {
  pending_.push_back({closer});
  for (std::size_t i = operands.size(); i-- > 0;) pending_.push_back({i == 0 ? before_first : ", ", operands[i].get()});
}

void Writer::write_expr(const Expr& expr, int precedence) {
  if (repeated_.contains(&expr)) {
    if (const std::size_t* label = labels_.lookup(&expr)) return void(text_ += fmt::format("${}", *label));
    *this << fmt::format("(${} = ", labels_.get_or_set(&expr, labels_.size() + 1));
    pending_.push_back({")"});
    precedence = 0;
  }
  const auto* binary = as<Binary>(expr);
  const auto [symbol, own] = binary ? spelling(binary->op) : BinarySpelling{};
  if (own == 0) return write_leaf(expr) ? void() : write_call(expr);
  if (own < precedence) {
    *this << "(";
    pending_.push_back({")"});
  }
  pending_.insert(pending_.end(), {{" ", binary->rhs.get(), own + 1}, {symbol}, {" "}, {"", binary->lhs.get(), own}});
}

bool Writer::write_leaf(const Expr& expr) {
  if (const auto* iterator = as<Var>(expr)) {
    write_use(expr, iterator->name);
  } else if (const auto* scalar = as<Param>(expr)) {
    write_use(expr, scalar->name);
  } else if (const auto* integer = as<IntConst>(expr)) {
    text_ += fmt::format_int(integer->value).c_str();
  } else if (const auto* real = as<FloatConst>(expr)) {
    *this << float_text(real->value);
  } else if (const auto* truth = as<BoolConst>(expr)) {
    text_ += truth->value ? "true" : "false";
  } else if (const auto* any = as<AnyExpr>(expr)) {
    write_wildcard(expr, any->name);
  } else {
    return false;
  }
  return true;
}

void Writer::write_call(const Expr& expr) {
  const auto open_with_text = [&](std::string_view name, DType type, const String& text,
                                  const Array<Ref<Expr>>& operands) {
    *this << name << "(" << to_string(type) << ", ";
    write_string(text);
    push_list(operands, ", ", ")");
  };
  if (const auto* load = as<Load>(expr)) {
    if (const DType type = load->type.value_or(DType{}); type != load->buffer->tensor.dtype) {
      *this << "load(" << to_string(type) << ", ";
      pending_.push_back({")"});
    }
    *this << load->buffer;
    if (!load->indices.empty()) push_list(load->indices, "[", "]");
  } else if (const auto* binary = as<Binary>(expr)) {
    *this << spelling(binary->op).text;
    push_list(std::array{binary->lhs, binary->rhs}, "(", ")");
  } else if (const auto* negation = as<LNot>(expr)) {
    pending_.push_back({"!", negation->operand.get(), prefix_precedence});
  } else if (const auto* unary = as<Unary>(expr)) {
    *this << word_for(unary->op, unary_words);
    push_list({&unary->operand, 1}, "(", ")");
  } else if (const auto* choice = as<IfExpr>(expr)) {
    push_list(std::array{choice->condition, choice->then, choice->otherwise}, "select(", ")");
  } else if (const auto* conversion = as<Cast>(expr)) {
    *this << "cast(" << to_string(conversion->type);
    push_list({&conversion->operand, 1}, ", ", ")");
  } else if (const auto* intrinsic = as<Intrinsic>(expr)) {
    open_with_text(intrinsic->has_side_effects ? "effect" : "intrinsic", intrinsic->type, intrinsic->format,
                   intrinsic->arguments);
  } else if (const auto* taped = as<LoadAtVersion>(expr)) {
    open_with_text("load_at_version", taped->type, taped->tape, taped->indices);
  } else {
    throw Error(fmt::format("{} is not an expression of the loop IR", type_of(expr).name));
  }
}

}  // namespace congru::loops
