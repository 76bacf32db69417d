// A functional IR in the manner of Relax, over vectors of integers. A scalar stands for a vector of any length.
#pragma once

#include <congru/passes.hpp>

namespace vectors {

using namespace congru;

struct Expr : Node {};
using E = Ref<Expr>;

/// A vector's `length` is a term over scalar variables. That of a scalar is null.
struct Var : Expr {
  String name;
  E length;
  CONGRU_VARIABLE("vectors.Var", ignored(name), length);
};
struct Num : Expr {
  std::int64_t value;
  CONGRU_NODE("vectors.Num", value);
};
/// add, sub, mul, max, neg, abs and relu go element by element, and `zeros` has its operand's length. `split` gives the
/// positive and the negative part. The last two are `concat` and `sum`.
struct Op : Expr {
  String op;
  Array<E> args;
  CONGRU_NODE("vectors.Op", op, commutative(args));
  [[nodiscard]] bool congru_commutes() const { return op == "add" || op == "mul" || op == "max"; }
};
/// On whether a scalar is positive.
struct If : Expr {
  E condition, then, otherwise;
  CONGRU_NODE("vectors.If", condition, then, otherwise);
};
/// The callee is a module's function, or a fused kernel. Its result has the length of its first parameter.
struct Call : Expr {
  E callee;
  Array<E> args;
  CONGRU_NODE("vectors.Call", callee, args);
};
struct Binding : Node {
  Array<Ref<Var>> results;
  E value;
  CONGRU_NODE("vectors.Binding", assigned(value), defines(results));
};
struct Block : Expr {
  Array<Ref<Binding>> bindings;
  E result;
  CONGRU_NODE("vectors.Block", scope(bindings, result));
};
/// `lengths` are the variables that the parameters' lengths introduce.
struct Fn : Expr {
  Array<Ref<Var>> lengths, params;
  E body;
  bool is_kernel = false;
  CONGRU_NODE("vectors.Fn", scope(defines(lengths), defines(params), body), added(is_kernel));
};
/// Each function may call any. The first is the entry.
struct Module : Node {
  Array<Ref<Var>> names;
  Array<Ref<Fn>> functions;
  CONGRU_NODE("vectors.Module", binds(names, functions));
};

inline E num(std::int64_t value) { return make<Num>(value); }
inline E op(String name, Array<E> args) { return make<Op>(std::move(name), std::move(args)); }
inline Ref<Fn> fn(const Array<Ref<Var>>& params, E body) {
  return make<Fn>(introduced_variables<Var>(params), params, std::move(body));
}

}  // namespace vectors
