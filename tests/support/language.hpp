// A small language that has every role.
#pragma once

#include <congru/congru.hpp>

namespace test {

using namespace congru;

struct Expr : Node {};
// clang-format off
struct Var : Expr { String name; Ref<Expr> type;               CONGRU_VARIABLE("test.Var", ignored(name), type); };
struct Num : Expr { double value = 0; int line = 0;            CONGRU_NODE("test.Num", value, ignored(line)); };
struct Add : Expr { Ref<Expr> lhs, rhs;                        CONGRU_NODE("test.Add", commutative(lhs, rhs)); };
struct Mul : Expr { Ref<Expr> lhs, rhs;                        CONGRU_NODE("test.Mul", commutative(lhs, rhs)); };
struct Sub : Expr { Ref<Expr> lhs, rhs;                        CONGRU_NODE("test.Sub", lhs, rhs); };
struct Let : Expr { Ref<Var> var; Ref<Expr> value, body;       CONGRU_NODE("test.Let", value, binds(var, body)); };
struct Fn : Expr { Array<Ref<Var>> params; Ref<Expr> body;     CONGRU_NODE("test.Fn", binds(params, body)); };
struct Seq : Expr { Array<Ref<Expr>> items;                    CONGRU_NODE("test.Seq", items); };
struct Bag : Expr { Array<Ref<Expr>> items;                    CONGRU_NODE("test.Bag", commutative(items)); };
struct Call : Expr { Map<String, Value> attrs;                 CONGRU_NODE("test.Call", attrs); };
struct Token : Expr { Ref<Expr> inner;                         CONGRU_DISTINCT("test.Token", inner); };
struct Hole : Expr {                                           CONGRU_WILDCARD("test.Hole"); };
struct Binding { Array<Ref<Var>> results; Ref<Expr> value;     CONGRU_FIELDS(value, defines(results)); };
struct Block : Expr { Array<Binding> bindings; Ref<Expr> result; CONGRU_NODE("test.Block", scope(bindings, result)); };
struct Rec : Expr { Array<Binding> bindings; Ref<Expr> result; CONGRU_NODE("test.Rec", recursive_scope(bindings, result)); };
struct Def : Expr { Ref<Var> var; Ref<Expr> value;             CONGRU_NODE("test.Def", value, defines(var)); };
struct Noted : Expr { Ref<Expr> inner, note;                   CONGRU_NODE("test.Noted", ignored(note), inner); };
// clang-format on

using E = Ref<Expr>;

inline Ref<Var> var(String name) { return make<Var>(std::move(name)); }
inline E num(double value) { return make<Num>(value); }
inline E add(E a, E b) { return make<Add>(std::move(a), std::move(b)); }
inline E mul(E a, E b) { return make<Mul>(std::move(a), std::move(b)); }
inline E sub(E a, E b) { return make<Sub>(std::move(a), std::move(b)); }
inline E fn(Array<Ref<Var>> params, E body) { return make<Fn>(std::move(params), std::move(body)); }
inline E seq(Array<E> items) { return make<Seq>(std::move(items)); }
inline E bag(Array<E> items) { return make<Bag>(std::move(items)); }
inline E block(Array<Binding> bindings, E result) { return make<Block>(std::move(bindings), std::move(result)); }
inline E rec(Array<Binding> bindings, E result) { return make<Rec>(std::move(bindings), std::move(result)); }
inline E def(Ref<Var> variable, E value) { return make<Def>(std::move(variable), std::move(value)); }

inline std::vector<std::string> diff_lines(const E& a, const E& b) {
  std::vector<std::string> lines;
  for (const Difference& difference : diff(a, b)) lines.push_back(difference.str());
  return lines;
}

}  // namespace test

// clang-format off
#define TEST_LANGUAGE_NODES(EACH) \
  EACH(test::Var) EACH(test::Num) EACH(test::Add) EACH(test::Mul) EACH(test::Sub) EACH(test::Let) EACH(test::Fn) \
  EACH(test::Seq) EACH(test::Bag) EACH(test::Call) EACH(test::Token) EACH(test::Hole) \
  EACH(test::Block) EACH(test::Rec) EACH(test::Def) EACH(test::Noted)
// clang-format on
TEST_LANGUAGE_NODES(CONGRU_EXTERN_NODE)
