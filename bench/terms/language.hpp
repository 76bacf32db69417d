#pragma once

#include <congru/congru.hpp>

#include "contest.hpp"

namespace bench {

using congru::make;
using congru::Ref;

struct Expr : congru::Node {};
struct Num : Expr {
  std::int64_t value;
  CONGRU_NODE("bench.Num", value);
};
struct Sub : Expr {
  Ref<Expr> lhs, rhs;
  CONGRU_NODE("bench.Sub", lhs, rhs);
};
struct Var : Expr {
  std::int64_t id;
  CONGRU_VARIABLE("bench.Var", ignored(id));
};
struct Let : Expr {
  Ref<Expr> value;
  Ref<Var> var;
  Ref<Expr> body;
  CONGRU_NODE("bench.Let", value, binds(var, body));
};

struct Ours {
  using Term = Ref<Expr>;
  static Term num(std::int64_t value) { return make<Num>(value); }
  static Term var() { return make<Var>(); }
  static Term sub(Term lhs, Term rhs) { return make<Sub>(std::move(lhs), std::move(rhs)); }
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
