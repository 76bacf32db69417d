#include <fmt/format.h>

#include "loops/spelling.hpp"
#include "loops/typing.hpp"

namespace congru::loops {
namespace {

void require_element_type(DType type) {
  if (std::ranges::find(element_types, type) == std::end(element_types)) {
    throw Error(fmt::format("the loop IR has no element type {}", to_string(type)));
  }
}

std::string_view kind_text(DTypeKind kind) {
  return kind == DTypeKind::boolean ? "a bool" : kind == DTypeKind::floating ? "a float" : "an integer";
}

/// Counts an operand into its parent's facts.
void absorb(Facts& parent, const Facts& operand) {
  constexpr std::uint32_t saturated = 1U << 30U;
  parent.size = std::min(saturated, parent.size + operand.size);
  parent.has_effects |= operand.has_effects;
}

Facts facts_over(const Array<Ref<Expr>>& operands, DType type) {
  require_element_type(type);
  Facts facts{type};
  for (const Ref<Expr>& operand : operands) absorb(facts, facts_of(operand, "an operand"));
  return facts;
}

bool is_constant(const Ref<Expr>& expr) { return expr.as<IntConst>() || expr.as<FloatConst>(); }

/// A float beats an integer, and the wider beats the narrower.
DType promote(DType a, DType b) {
  if (family_of(a) != family_of(b)) return family_of(a) == DTypeKind::floating ? a : b;
  if (a != b && bit_width(a) == bit_width(b)) {
    // Neither f16 nor bf16 holds the other. Integers do as in C.
    return kind_of(a) == DTypeKind::floating ? DType::f32 : kind_of(a) == DTypeKind::unsigned_integer ? a : b;
  }
  return bit_width(a) > bit_width(b) ? a : b;
}

std::optional<DType> common_type(const Ref<Expr>& a, std::optional<DType> x, const Ref<Expr>& b, std::optional<DType> y,
                                 std::string_view op) {
  if (!x || !y) return std::nullopt;
  if (*x == *y) return x;
  if (*x == DType::boolean || *y == DType::boolean) {
    throw Error(fmt::format("'{}' cannot mix {} and {}; cast one of them", op, to_string(*x), to_string(*y)));
  }
  if (family_of(*x) == family_of(*y) && is_constant(a) != is_constant(b)) return is_constant(a) ? y : x;
  return promote(*x, *y);
}

/// Gives a constant the type of the value that it replaced, if the pair would otherwise be computed in another.
void keep_types(Ref<Expr>& a, Ref<Expr>& b, const Ref<Expr>& old_a, const Ref<Expr>& old_b) {
  const auto typed = [](const Ref<Expr>& now, const Ref<Expr>& before) -> Ref<Expr> {
    if (!is_constant(now) || is_constant(before)) return now;
    const std::optional<DType> type = facts_of(*before).type;
    return type && family_of(*type) == family_of(*facts_of(*now).type) ? make<Cast>(now, *type) : now;
  };
  const auto type_of_pair = [](const Ref<Expr>& x, const Ref<Expr>& y) {
    const std::optional<DType> left = facts_of(*x).type;
    const std::optional<DType> right = facts_of(*y).type;
    return left == DType::boolean || right == DType::boolean ? std::nullopt : common_type(x, left, y, right, {});
  };
  if (!a || !b) return;
  Ref<Expr> typed_a = typed(a, old_a);
  Ref<Expr> typed_b = typed(b, old_b);
  if ((typed_a == a && typed_b == b) || type_of_pair(typed_a, typed_b) == type_of_pair(a, b)) return;
  a = std::move(typed_a);
  b = std::move(typed_b);
}

template <class... Nodes>
struct Makers {
  template <class... Operands>
  static Ref<Expr> at(std::size_t index, Operands... operands) {
    static constexpr std::array makers{
        +[](Operands... fields) -> Ref<Expr> { return make<Nodes>(std::move(fields)...); }...};
    return makers.at(index)(std::move(operands)...);
  }
};

}  // namespace

std::string_view to_string(Access access) { return word_for(access, access_words); }

std::string_view to_string(Memory memory) { return word_for(memory, memory_words); }

Facts facts_of(const Expr& expr) {
  if (const auto* binary = as<Binary>(expr)) return binary->facts;
  if (const auto* load = as<Load>(expr)) return load->facts;
  if (as<Var>(expr) || as<IntConst>(expr)) return {DType::i64};
  if (as<FloatConst>(expr)) return {DType::f64};
  if (const auto* param = as<Param>(expr)) return {param->type};
  if (const auto* unary = as<Unary>(expr)) return unary->facts;
  if (as<BoolConst>(expr)) return {DType::boolean};
  if (const auto* choice = as<IfExpr>(expr)) return choice->facts;
  if (const auto* conversion = as<Cast>(expr)) return conversion->facts;
  if (const auto* intrinsic = as<Intrinsic>(expr)) return intrinsic->facts;
  if (const auto* load = as<LoadAtVersion>(expr)) return load->facts;
  return {std::nullopt, 1, true};
}

Facts facts_of(const Ref<Expr>& expr, std::string_view what) {
  if (!expr) throw Error(fmt::format("{} is missing", what));
  return facts_of(*expr);
}

Facts require_kind(const Ref<Expr>& expr, DTypeKind kind, std::string_view what) {
  const Facts facts = facts_of(expr, what);
  if (facts.type && family_of(*facts.type) != kind) {
    throw Error(fmt::format("{} must be {}, not {}", what, kind_text(kind), to_string(*facts.type)));
  }
  return facts;
}

void require_indices(const Ref<Buffer>& buffer, const Array<Ref<Expr>>& indices) {
  if (!buffer) throw Error("a buffer is missing");
  if (indices.size() != buffer->tensor.shape.size()) {
    throw Error(fmt::format("{} has rank {}, but is given {} {}", quote(buffer->name), buffer->tensor.shape.size(),
                            indices.size(), indices.size() == 1 ? "index" : "indices"));
  }
  for (const Ref<Expr>& index : indices) require_kind(index, DTypeKind::signed_integer, "an index");
}

void Buffer::check() const {
  require_element_type(tensor.dtype);
  (void)to_string(access);
  (void)to_string(memory);
  for (const Ref<Expr>& dimension : tensor.shape) require_kind(dimension, DTypeKind::signed_integer, "a dimension");
}

void Param::check() const { require_element_type(type); }

std::optional<DType> Binary::operand_type() const {
  return common_type(lhs, facts_of(*lhs).type, rhs, facts_of(*rhs).type, spelling(op).text);
}

void Binary::rebuilt_from(const Binary& original) { keep_types(lhs, rhs, original.lhs, original.rhs); }

void Binary::derive(BinaryOp own) {
  op = own;
  const Facts left = facts_of(lhs, "an operand");
  const Facts right = facts_of(rhs, "an operand");
  const bool is_logical = op >= BinaryOp::logical_and;
  const bool is_comparison = op >= BinaryOp::eq && !is_logical;
  const bool is_integral = op >= BinaryOp::floor_div && op <= BinaryOp::remainder;
  for (const std::optional<DType>& type : {left.type, right.type}) {
    if (!type || op == BinaryOp::eq || op == BinaryOp::ne) continue;
    if (is_logical != (*type == DType::boolean) || (is_integral && family_of(*type) == DTypeKind::floating)) {
      throw Error(fmt::format("'{}' takes {}, not {}", spelling(op).text,
                              is_logical    ? "bools"
                              : is_integral ? "integers"
                                            : "numbers",
                              to_string(*type)));
    }
  }
  facts = {common_type(lhs, left.type, rhs, right.type, spelling(op).text)};
  if (op == BinaryOp::real_div && facts.type && family_of(*facts.type) != DTypeKind::floating) {
    throw Error("'/' needs a float; integers have floor_div, ceil_div and trunc_div");
  }
  if (is_logical || is_comparison) facts.type = DType::boolean;
  absorb(facts, left);
  absorb(facts, right);
}

void Unary::derive(UnaryOp own) {
  op = own;
  const Facts inner = facts_of(operand, "an operand");
  const bool is_logical = op == UnaryOp::logical_not;
  const bool needs_float = !is_logical && op <= UnaryOp::tanh;
  if (inner.type && (is_logical != (*inner.type == DType::boolean) ||
                     (needs_float && family_of(*inner.type) != DTypeKind::floating))) {
    throw Error(fmt::format("'{}' takes {}, not {}", word_for(op, unary_words),
                            is_logical    ? "a bool"
                            : needs_float ? "a float"
                                          : "a number",
                            to_string(*inner.type)));
  }
  facts = {is_logical ? DType::boolean : inner.type};
  absorb(facts, inner);
}

Ref<Expr> make_binary(BinaryOp op, Ref<Expr> lhs, Ref<Expr> rhs) {
  return Makers<Add, Mul, Min, Max, Sub, RealDiv, FloorDiv, CeilDiv, RoundTowards0Div, Mod, Remainder, EQ, NE, LT, LE,
                GT, GE, LAnd, LOr>::at(static_cast<std::size_t>(op), std::move(lhs), std::move(rhs));
}

Ref<Expr> make_unary(UnaryOp op, Ref<Expr> operand) {
  return Makers<LNot, Sqrt, Exp, Ln, Sigmoid, Sin, Cos, Tan, Tanh, Square, Abs, Floor, Ceil>::at(
      static_cast<std::size_t>(op), std::move(operand));
}

void Load::canonicalize() {
  require_indices(buffer, indices);
  type = type.value_or(buffer->tensor.dtype);
  facts = facts_over(indices, *type);
}

void LoadAtVersion::canonicalize() {
  for (const Ref<Expr>& index : indices) require_kind(index, DTypeKind::signed_integer, "an index");
  facts = facts_over(indices, type);
}

void IfExpr::rebuilt_from(const IfExpr& original) { keep_types(then, otherwise, original.then, original.otherwise); }

void IfExpr::canonicalize() {
  const Facts yes = facts_of(then, "a side of select");
  const Facts no = facts_of(otherwise, "a side of select");
  facts = {common_type(then, yes.type, otherwise, no.type, "select")};
  for (const Facts& operand : {require_kind(condition, DTypeKind::boolean, "a condition"), yes, no})
    absorb(facts, operand);
}

void Cast::canonicalize() { facts = facts_over({operand}, type); }

void Intrinsic::canonicalize() {
  facts = facts_over(arguments, type);
  facts.has_effects |= has_side_effects;
}

}  // namespace congru::loops

namespace congru {

Ref<loops::Expr> Boxing<loops::Expr>::box(const Value& value) {
  if (const auto truth = value.get<bool>()) return make<loops::BoolConst>(*truth);
  if (const auto integer = value.get<std::int64_t>()) return make<loops::IntConst>(*integer);
  return make<loops::FloatConst>(value.as<double>());
}

Value Boxing<loops::Expr>::unbox(const loops::Expr& expr) {
  if (const auto* constant = as<loops::IntConst>(expr)) return constant->value;
  if (const auto* constant = as<loops::FloatConst>(expr)) return constant->value;
  if (const auto* constant = as<loops::BoolConst>(expr)) return constant->value;
  throw Error(fmt::format("expected a constant, found {}", type_of(expr).name));
}

}  // namespace congru

CONGRU_DETAIL_LOOPS_EXPR_NODES(CONGRU_COMPILE_NODE)
