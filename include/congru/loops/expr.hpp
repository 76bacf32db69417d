// The expressions of the loop-level IR, and the buffers that they read.
#pragma once

#include <congru/attr/types.hpp>
#include <congru/containers/convert.hpp>

namespace congru::loops {

struct Expr : Node {};

/// What follows from an expression's fields. A node works it out when it is made, and refuses operands of
/// the wrong type. Elements are `bool`, `i8` to `i64`, `u8` to `u64`, `f16`, `bf16`, `f32` or `f64`.
struct Facts {
  std::optional<DType> type;  ///< Unknown only where a wildcard hides it.
  std::uint32_t size = 1;     ///< Its nodes, counted as a tree. It saturates.
  bool has_effects = false;   ///< It holds an intrinsic with side effects, or a wildcard that might be one.
  CONGRU_FIELDS(type, size, has_effects);
};

[[nodiscard]] Facts facts_of(const Expr& expr);

// Buffers.

struct Tensor {
  Array<Ref<Expr>> shape;
  DType dtype = DType::f32;
  CONGRU_FIELDS(shape, dtype);
};

enum class Access : std::uint8_t { input, output, inout, input_mutable, cache, bypass };
enum class Memory : std::uint8_t {
  by_value,
  cpu,
  cpu_heap,
  gpu_global,
  gpu_global_heap,
  gpu_shared,
  gpu_local,
  gpu_warp
};

[[nodiscard]] std::string_view to_string(Access access);
[[nodiscard]] std::string_view to_string(Memory memory);

struct Buffer : Node {
  String name;
  Tensor tensor;
  Access access = Access::cache;
  Memory memory = Memory::cpu;

  void check() const;
};
/// Bound by a `VarDef`, so its name does not count.
struct LocalBuffer : Buffer {
  CONGRU_VARIABLE("loops.LocalBuffer", ignored(name), tensor, access, memory);
};
/// A kernel's parameter, known by its name.
struct BufferParam : Buffer {
  CONGRU_NODE("loops.BufferParam", name, tensor, access, memory);
};

// Leaves.

/// A loop's iterator, an `i64`. It is bound by a `For`, so its name does not count.
struct Var : Expr {
  String name;
  CONGRU_VARIABLE("loops.Var", ignored(name));
};
/// A kernel's scalar parameter, known by its name.
struct Param : Expr {
  String name;
  DType type = DType::i64;
  CONGRU_NODE("loops.Param", name, type);

  void check() const;
};

// Beside another operand of its kind, a constant takes that operand's type. One that a pass puts in the place of a
// typed value gets a Cast where that would change the arithmetic.
struct IntConst : Expr {
  std::int64_t value = 0;
  CONGRU_NODE("loops.IntConst", value);
};
struct FloatConst : Expr {
  double value = 0;
  CONGRU_NODE("loops.FloatConst", value);
};
struct BoolConst : Expr {
  bool value = false;
  CONGRU_NODE("loops.BoolConst", value);
};

/// In a pattern, it matches any expression.
struct AnyExpr : Expr {
  String name;
  CONGRU_WILDCARD("loops.AnyExpr", ignored(name));

  [[nodiscard]] static bool matches(const Ref<>& node) { return node.as<Expr>() != nullptr; }
};

// Operators. `op` lets a pass treat them alike, through their base.

enum class BinaryOp : std::uint8_t {
  add,
  mul,
  min,
  max,
  sub,
  real_div,
  floor_div,
  ceil_div,
  round_towards_0_div,
  mod,
  remainder,
  eq,
  ne,
  lt,
  le,
  gt,
  ge,
  logical_and,
  logical_or,
};
enum class UnaryOp : std::uint8_t {
  logical_not,
  sqrt,
  exp,
  ln,
  sigmoid,
  sin,
  cos,
  tan,
  tanh,
  square,
  abs,
  floor,
  ceil
};

struct Binary : Expr {
  Ref<Expr> lhs, rhs;
  BinaryOp op{};
  Facts facts;

  /// The type that both operands are converted to.
  [[nodiscard]] std::optional<DType> operand_type() const;
  void rebuilt_from(const Binary& original);
  void derive(BinaryOp own);
};
struct Unary : Expr {
  Ref<Expr> operand;
  UnaryOp op{};
  Facts facts;

  void derive(UnaryOp own);
};

template <class Base, auto own>
struct Operator : Base {
  void canonicalize() { this->derive(own); }
};

// clang-format off
struct Add : Operator<Binary, BinaryOp::add> { CONGRU_NODE("loops.Add", commutative(lhs, rhs), derived(op, facts)); };
struct Mul : Operator<Binary, BinaryOp::mul> { CONGRU_NODE("loops.Mul", commutative(lhs, rhs), derived(op, facts)); };
/// IEEE minimum and maximum: a NaN wins, and -0 is below 0. So swapping the operands is exact.
struct Min : Operator<Binary, BinaryOp::min> { CONGRU_NODE("loops.Min", commutative(lhs, rhs), derived(op, facts)); };
struct Max : Operator<Binary, BinaryOp::max> { CONGRU_NODE("loops.Max", commutative(lhs, rhs), derived(op, facts)); };
struct EQ : Operator<Binary, BinaryOp::eq> { CONGRU_NODE("loops.EQ", commutative(lhs, rhs), derived(op, facts)); };
struct NE : Operator<Binary, BinaryOp::ne> { CONGRU_NODE("loops.NE", commutative(lhs, rhs), derived(op, facts)); };
/// Both operands are always evaluated. `IfExpr` is the guard.
struct LAnd : Operator<Binary, BinaryOp::logical_and> { CONGRU_NODE("loops.LAnd", commutative(lhs, rhs), derived(op, facts)); };
struct LOr : Operator<Binary, BinaryOp::logical_or> { CONGRU_NODE("loops.LOr", commutative(lhs, rhs), derived(op, facts)); };

struct Sub : Operator<Binary, BinaryOp::sub> { CONGRU_NODE("loops.Sub", lhs, rhs, derived(op, facts)); };
struct RealDiv : Operator<Binary, BinaryOp::real_div> { CONGRU_NODE("loops.RealDiv", lhs, rhs, derived(op, facts)); };
struct FloorDiv : Operator<Binary, BinaryOp::floor_div> { CONGRU_NODE("loops.FloorDiv", lhs, rhs, derived(op, facts)); };
struct CeilDiv : Operator<Binary, BinaryOp::ceil_div> { CONGRU_NODE("loops.CeilDiv", lhs, rhs, derived(op, facts)); };
struct RoundTowards0Div : Operator<Binary, BinaryOp::round_towards_0_div> {
  CONGRU_NODE("loops.RoundTowards0Div", lhs, rhs, derived(op, facts));
};
/// Takes the divisor's sign: -3 mod 5 is 2.
struct Mod : Operator<Binary, BinaryOp::mod> { CONGRU_NODE("loops.Mod", lhs, rhs, derived(op, facts)); };
/// Takes the dividend's sign: the remainder of -3 by 5 is -3.
struct Remainder : Operator<Binary, BinaryOp::remainder> { CONGRU_NODE("loops.Remainder", lhs, rhs, derived(op, facts)); };
struct LT : Operator<Binary, BinaryOp::lt> { CONGRU_NODE("loops.LT", lhs, rhs, derived(op, facts)); };
struct LE : Operator<Binary, BinaryOp::le> { CONGRU_NODE("loops.LE", lhs, rhs, derived(op, facts)); };
struct GT : Operator<Binary, BinaryOp::gt> { CONGRU_NODE("loops.GT", lhs, rhs, derived(op, facts)); };
struct GE : Operator<Binary, BinaryOp::ge> { CONGRU_NODE("loops.GE", lhs, rhs, derived(op, facts)); };

struct LNot : Operator<Unary, UnaryOp::logical_not> { CONGRU_NODE("loops.LNot", operand, derived(op, facts)); };
struct Sqrt : Operator<Unary, UnaryOp::sqrt> { CONGRU_NODE("loops.Sqrt", operand, derived(op, facts)); };
struct Exp : Operator<Unary, UnaryOp::exp> { CONGRU_NODE("loops.Exp", operand, derived(op, facts)); };
struct Ln : Operator<Unary, UnaryOp::ln> { CONGRU_NODE("loops.Ln", operand, derived(op, facts)); };
struct Sigmoid : Operator<Unary, UnaryOp::sigmoid> { CONGRU_NODE("loops.Sigmoid", operand, derived(op, facts)); };
struct Sin : Operator<Unary, UnaryOp::sin> { CONGRU_NODE("loops.Sin", operand, derived(op, facts)); };
struct Cos : Operator<Unary, UnaryOp::cos> { CONGRU_NODE("loops.Cos", operand, derived(op, facts)); };
struct Tan : Operator<Unary, UnaryOp::tan> { CONGRU_NODE("loops.Tan", operand, derived(op, facts)); };
struct Tanh : Operator<Unary, UnaryOp::tanh> { CONGRU_NODE("loops.Tanh", operand, derived(op, facts)); };
struct Square : Operator<Unary, UnaryOp::square> { CONGRU_NODE("loops.Square", operand, derived(op, facts)); };
struct Abs : Operator<Unary, UnaryOp::abs> { CONGRU_NODE("loops.Abs", operand, derived(op, facts)); };
struct Floor : Operator<Unary, UnaryOp::floor> { CONGRU_NODE("loops.Floor", operand, derived(op, facts)); };
struct Ceil : Operator<Unary, UnaryOp::ceil> { CONGRU_NODE("loops.Ceil", operand, derived(op, facts)); };
// clang-format on

/// The node for an operator that is chosen at run time.
[[nodiscard]] Ref<Expr> make_binary(BinaryOp op, Ref<Expr> lhs, Ref<Expr> rhs);
[[nodiscard]] Ref<Expr> make_unary(UnaryOp op, Ref<Expr> operand);

struct Load : Expr {
  Ref<Buffer> buffer;
  Array<Ref<Expr>> indices;
  std::optional<DType> type;  ///< What the element is converted to. It becomes the buffer's if left out.
  Facts facts;
  CONGRU_NODE("loops.Load", buffer, indices, type, derived(facts));

  void canonicalize();
};

/// Reads a buffer as it was at the latest `MarkVersion` of that tape.
struct LoadAtVersion : Expr {
  String tape;
  Array<Ref<Expr>> indices;
  DType type = DType::f32;
  Facts facts;
  CONGRU_NODE("loops.LoadAtVersion", tape, indices, type, derived(facts));

  void canonicalize();
};

/// Evaluates only the side that it takes.
struct IfExpr : Expr {
  Ref<Expr> condition, then, otherwise;
  Facts facts;
  CONGRU_NODE("loops.IfExpr", condition, then, otherwise, derived(facts));

  void rebuilt_from(const IfExpr& original);
  void canonicalize();
};

struct Cast : Expr {
  Ref<Expr> operand;
  DType type = DType::f32;
  Facts facts;
  CONGRU_NODE("loops.Cast", operand, type, derived(facts));

  void canonicalize();
};

/// Text of the target language. Without side effects, it depends on the values of its arguments alone.
/// With them, it runs each time and may write any buffer.
struct Intrinsic : Expr {
  String format;
  Array<Ref<Expr>> arguments;
  DType type = DType::f32;
  bool has_side_effects = false;
  Facts facts;
  CONGRU_NODE("loops.Intrinsic", format, arguments, type, has_side_effects, derived(facts));

  void canonicalize();
};

}  // namespace congru::loops

/// `to<Array<Ref<Expr>>>(std::vector{1, 2})` and back.
template <>
struct congru::Boxing<congru::loops::Expr> {
  static Ref<loops::Expr> box(const Value& value);
  static Value unbox(const loops::Expr& expr);
};
template <>
struct congru::Boxing<congru::loops::IntConst> {
  static Ref<loops::IntConst> box(std::int64_t value) { return make<loops::IntConst>(value); }
  static std::int64_t unbox(const loops::IntConst& constant) { return constant.value; }
};
template <>
struct congru::Boxing<congru::loops::FloatConst> {
  static Ref<loops::FloatConst> box(double value) { return make<loops::FloatConst>(value); }
  static double unbox(const loops::FloatConst& constant) { return constant.value; }
};

// clang-format off
#define CONGRU_DETAIL_LOOPS_EXPR_NODES(EACH) \
  EACH(loops::LocalBuffer) EACH(loops::BufferParam) EACH(loops::Var) EACH(loops::Param) EACH(loops::IntConst) \
  EACH(loops::FloatConst) EACH(loops::BoolConst) EACH(loops::AnyExpr) EACH(loops::Add) EACH(loops::Mul) \
  EACH(loops::Min) EACH(loops::Max) EACH(loops::EQ) EACH(loops::NE) EACH(loops::LAnd) EACH(loops::LOr) \
  EACH(loops::Sub) EACH(loops::RealDiv) EACH(loops::FloorDiv) EACH(loops::CeilDiv) EACH(loops::RoundTowards0Div) \
  EACH(loops::Mod) EACH(loops::Remainder) EACH(loops::LT) EACH(loops::LE) EACH(loops::GT) EACH(loops::GE) \
  EACH(loops::LNot) EACH(loops::Sqrt) EACH(loops::Exp) EACH(loops::Ln) EACH(loops::Sigmoid) EACH(loops::Sin) \
  EACH(loops::Cos) EACH(loops::Tan) EACH(loops::Tanh) EACH(loops::Square) EACH(loops::Abs) EACH(loops::Floor) \
  EACH(loops::Ceil) EACH(loops::Load) EACH(loops::LoadAtVersion) EACH(loops::IfExpr) EACH(loops::Cast) \
  EACH(loops::Intrinsic)
// clang-format on
CONGRU_DETAIL_LOOPS_EXPR_NODES(CONGRU_EXTERN_NODE)
