// A calculator with a constant folder. No hash, comparison, visitor, printer or serialiser is written here.
#include <congru/congru.hpp>
#include <iostream>

using namespace congru;

// clang-format off
struct Expr : Node {};
struct Var : Expr { String name;                          CONGRU_VARIABLE("calc.Var", ignored(name)); };
struct Num : Expr { double value;                         CONGRU_NODE("calc.Num", value); };
struct Add : Expr { Ref<Expr> lhs, rhs;                   CONGRU_NODE("calc.Add", commutative(lhs, rhs)); };
struct Mul : Expr { Ref<Expr> lhs, rhs;                   CONGRU_NODE("calc.Mul", commutative(lhs, rhs)); };
struct Let : Expr { Ref<Var> var; Ref<Expr> value, body;  CONGRU_NODE("calc.Let", value, binds(var, body)); };
// clang-format on

Ref<Expr> fold(const Ref<Expr>& term) {
  return rewrite(
      term,
      [](const Add& sum) -> Ref<Expr> {
        const Num* a = sum.lhs.as<Num>();
        const Num* b = sum.rhs.as<Num>();
        return a && b ? make<Num>(a->value + b->value) : nullptr;
      },
      [](const Mul& product) -> Ref<Expr> {
        const Num* a = product.lhs.as<Num>();
        const Num* b = product.rhs.as<Num>();
        return a && b ? make<Num>(a->value * b->value) : nullptr;
      },
      [](const Let& let) -> Ref<Expr> {
        return let.value.as<Num>() ? fold(substitute(let.body, {{let.var, let.value}})) : nullptr;
      });
}

int main() {
  const Ref<Var> x = make<Var>("x");
  const Ref<Var> y = make<Var>("y");
  // let y = 1 + 2 in x + y * y
  const Ref<Expr> term = make<Let>(y, make<Add>(make<Num>(1.0), make<Num>(2.0)), make<Add>(x, make<Mul>(y, y)));
  const Ref<Expr> folded = fold(term);

  std::cout << folded << '\n';
  std::cout << std::boolalpha << structural_equal(folded, make<Add>(make<Num>(9.0), x)) << '\n';
  for (const Difference& difference : diff(folded, make<Add>(x, make<Num>(8.0)))) std::cout << difference << '\n';
}

// Prints:
// calc.Add(lhs=calc.Var(name="x"), rhs=calc.Num(value=9.0))
// true
// rhs.value: 9.0 -> 8.0
