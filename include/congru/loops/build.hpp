// Builders that read like the mathematics: `reduce(c[i][j], ReduceOp::add, a[i][k] * b[k][j])`.
#pragma once

#include <congru/loops/stmt.hpp>

namespace congru::loops {

struct Indexed;

/// Whatever can stand for an expression: a node, a number, or a buffer with all its indices.
struct Operand {
  template <std::derived_from<Expr> T>
  Operand(Ref<T> expr) : expr(std::move(expr)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : expr(to<Ref<Expr>>(number)) {}
  Operand(const Indexed& element);

  Ref<Expr> expr;
};

/// A buffer with some of its indices.
struct Indexed {
  [[nodiscard]] Indexed operator[](const Operand& index) const;
  /// Loads the element. A wrong number of indices is an error.
  operator Ref<Expr>() const { return Operand(*this).expr; }

  Ref<Buffer> buffer;
  Array<Ref<Expr>> indices;
};

using Shape = std::vector<Operand>;

[[nodiscard]] Ref<Param> param(String name, DType type = DType::i64);
[[nodiscard]] Indexed buffer_param(String name, Access access, DType dtype, const Shape& shape,
                                   Memory memory = Memory::cpu);
[[nodiscard]] Indexed input(String name, DType dtype, const Shape& shape);
[[nodiscard]] Indexed output(String name, DType dtype, const Shape& shape);

// `==`, `!=`, `&&`, `||` and `!` keep their meaning for handles, so those operators have names.
// clang-format off
inline Ref<Expr> operator+(const Operand& a, const Operand& b) { return make_binary(BinaryOp::add, a.expr, b.expr); }
inline Ref<Expr> operator-(const Operand& a, const Operand& b) { return make_binary(BinaryOp::sub, a.expr, b.expr); }
inline Ref<Expr> operator*(const Operand& a, const Operand& b) { return make_binary(BinaryOp::mul, a.expr, b.expr); }
inline Ref<Expr> operator/(const Operand& a, const Operand& b) { return make_binary(BinaryOp::real_div, a.expr, b.expr); }
inline Ref<Expr> operator%(const Operand& a, const Operand& b) { return make_binary(BinaryOp::mod, a.expr, b.expr); }
inline Ref<Expr> operator<(const Operand& a, const Operand& b) { return make_binary(BinaryOp::lt, a.expr, b.expr); }
inline Ref<Expr> operator<=(const Operand& a, const Operand& b) { return make_binary(BinaryOp::le, a.expr, b.expr); }
inline Ref<Expr> operator>(const Operand& a, const Operand& b) { return make_binary(BinaryOp::gt, a.expr, b.expr); }
inline Ref<Expr> operator>=(const Operand& a, const Operand& b) { return make_binary(BinaryOp::ge, a.expr, b.expr); }
inline Ref<Expr> operator-(const Operand& a) { return Operand(-1) * a; }
inline Ref<Expr> eq(const Operand& a, const Operand& b) { return make_binary(BinaryOp::eq, a.expr, b.expr); }
inline Ref<Expr> ne(const Operand& a, const Operand& b) { return make_binary(BinaryOp::ne, a.expr, b.expr); }
inline Ref<Expr> minimum(const Operand& a, const Operand& b) { return make_binary(BinaryOp::min, a.expr, b.expr); }
inline Ref<Expr> maximum(const Operand& a, const Operand& b) { return make_binary(BinaryOp::max, a.expr, b.expr); }
inline Ref<Expr> floor_div(const Operand& a, const Operand& b) { return make_binary(BinaryOp::floor_div, a.expr, b.expr); }
inline Ref<Expr> ceil_div(const Operand& a, const Operand& b) { return make_binary(BinaryOp::ceil_div, a.expr, b.expr); }
inline Ref<Expr> trunc_div(const Operand& a, const Operand& b) { return make_binary(BinaryOp::round_towards_0_div, a.expr, b.expr); }
inline Ref<Expr> rem(const Operand& a, const Operand& b) { return make_binary(BinaryOp::remainder, a.expr, b.expr); }
inline Ref<Expr> logical_and(const Operand& a, const Operand& b) { return make_binary(BinaryOp::logical_and, a.expr, b.expr); }
inline Ref<Expr> logical_or(const Operand& a, const Operand& b) { return make_binary(BinaryOp::logical_or, a.expr, b.expr); }
inline Ref<Expr> logical_not(const Operand& a) { return make_unary(UnaryOp::logical_not, a.expr); }
inline Ref<Expr> sqrt(const Operand& a) { return make_unary(UnaryOp::sqrt, a.expr); }
inline Ref<Expr> exp(const Operand& a) { return make_unary(UnaryOp::exp, a.expr); }
inline Ref<Expr> ln(const Operand& a) { return make_unary(UnaryOp::ln, a.expr); }
inline Ref<Expr> sigmoid(const Operand& a) { return make_unary(UnaryOp::sigmoid, a.expr); }
inline Ref<Expr> sin(const Operand& a) { return make_unary(UnaryOp::sin, a.expr); }
inline Ref<Expr> cos(const Operand& a) { return make_unary(UnaryOp::cos, a.expr); }
inline Ref<Expr> tan(const Operand& a) { return make_unary(UnaryOp::tan, a.expr); }
inline Ref<Expr> tanh(const Operand& a) { return make_unary(UnaryOp::tanh, a.expr); }
inline Ref<Expr> square(const Operand& a) { return make_unary(UnaryOp::square, a.expr); }
inline Ref<Expr> abs(const Operand& a) { return make_unary(UnaryOp::abs, a.expr); }
inline Ref<Expr> floor(const Operand& a) { return make_unary(UnaryOp::floor, a.expr); }
inline Ref<Expr> ceil(const Operand& a) { return make_unary(UnaryOp::ceil, a.expr); }
// clang-format on

[[nodiscard]] Ref<Expr> select(const Operand& condition, const Operand& then, const Operand& otherwise);
[[nodiscard]] Ref<Expr> convert(DType type, const Operand& operand);

[[nodiscard]] Ref<Stmt> store(const Indexed& element, const Operand& value);
[[nodiscard]] Ref<Stmt> reduce(const Indexed& element, ReduceOp op, const Operand& value);
/// The statements in order. One statement is itself.
[[nodiscard]] Ref<Stmt> block(Array<Ref<Stmt>> stmts);
[[nodiscard]] Ref<Stmt> when(const Operand& condition, Ref<Stmt> then, Ref<Stmt> otherwise = {});

/// `body` receives the new iterator or buffer.
[[nodiscard]] Ref<Stmt> loop(String name, const Operand& begin, const Operand& end, const Operand& step,
                             FunctionRef<Ref<Stmt>(Ref<Expr>)> body);
[[nodiscard]] Ref<Stmt> loop(String name, const Operand& end, FunctionRef<Ref<Stmt>(Ref<Expr>)> body);
[[nodiscard]] Ref<Stmt> local(String name, DType dtype, const Shape& shape, FunctionRef<Ref<Stmt>(Indexed)> body);

/// A kernel whose parameters are those that `body` mentions, in order of appearance.
[[nodiscard]] Ref<Kernel> kernel(String name, Ref<Stmt> body);

}  // namespace congru::loops
