// A language as real compilers have them: typed variables, and calls with operands, attributes and a location.
#pragma once

#include <congru/congru.hpp>

#include "contest.hpp"

namespace bench {

using congru::Array;
using congru::make;
using congru::Ref;
using congru::String;

struct Expr : congru::Node {};
struct Num : Expr {
  std::int64_t value;
  CONGRU_NODE("bench.Num", value);
};
struct Span : congru::Node {
  std::int64_t line, column;
  CONGRU_NODE("bench.Span", line, column);
};
struct Call : Expr {
  String op;
  Array<Ref<Expr>> operands;
  congru::Map<String, congru::Value> attributes;
  Ref<Span> span;
  CONGRU_NODE("bench.Call", op, operands, attributes, carried(span));
};
struct Type : congru::Node {
  std::int64_t bits;
  Array<std::int64_t> shape;
  CONGRU_NODE("bench.Type", bits, shape);
};
struct Var : Expr {
  String name;
  Ref<Type> type;
  CONGRU_VARIABLE("bench.Var", ignored(name), type);
};
struct Let : Expr {
  Ref<Expr> value;
  Ref<Var> var;
  Ref<Expr> body;
  CONGRU_NODE("bench.Let", assigned(value), binds(var, body));
};

struct Ours {
  using Term = Ref<Expr>;
  static Term num(std::int64_t value) { return make<Num>(value); }
  static Term var() { return make<Var>("v", make<Type>(32, Array<std::int64_t>{8, 64})); }
  static Term call(Term first, Term second, const char* op = "conv") {
    return make<Call>(
        op, Array<Term>{std::move(first), std::move(second)},
        congru::Map<String, congru::Value>{{"axis", 1}, {"strides", Array<std::int64_t>{1, 1}}, {"mode", "same"}},
        make<Span>(12, 4));
  }
  static Term let(Term value, Term var, Term body) {
    return make<Let>(std::move(value), congru::cast<Var>(std::move(var)), std::move(body));
  }
};

/// Two equal terms, and one that differs in its last number. Jobs share them, so each root has one holder.
struct Terms {
  explicit Terms(Input input) : a(build<Ours>(input, x)), b(build<Ours>(input, x)), other(build<Ours>(input, x, 8)) {}

  Ref<Expr> x = Ours::var(), five = Ours::num(5), a, b, other;
};

}  // namespace bench
