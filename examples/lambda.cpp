// The untyped lambda calculus. Renaming and capture are the library's business.
#include <congru/congru.hpp>
#include <iostream>

using namespace congru;

// clang-format off
struct Term : Node {};
struct Var : Term { String name;                     CONGRU_VARIABLE("lambda.Var", ignored(name)); };
struct Lam : Term { Ref<Var> param; Ref<Term> body;  CONGRU_NODE("lambda.Lam", binds(param, body)); };
struct App : Term { Ref<Term> function, argument;    CONGRU_NODE("lambda.App", function, argument); };
// clang-format on

template <class Body>
Ref<Term> lam(const char* name, const Body& body) {
  const Ref<Var> param = make<Var>(name);
  return make<Lam>(param, body(param));
}

Ref<Term> app(Ref<Term> function, Ref<Term> argument) { return make<App>(std::move(function), std::move(argument)); }

/// Each round contracts every redex that the term has, so it finds a normal form if there is one.
Ref<Term> normalise(Ref<Term> term) {
  for (Ref<Term> previous; term != previous;) {
    previous = term;
    term = rewrite(term, [](const App& call) -> Ref<Term> {
      const Lam* function = call.function.as<Lam>();
      return function ? substitute(function->body, {{function->param, call.argument}}) : nullptr;
    });
  }
  return term;
}

Ref<Term> church(int n) {
  return lam("f", [&](const Ref<Term>& f) {
    return lam("x", [&](Ref<Term> x) {
      for (int i = 0; i < n; ++i) x = app(f, x);
      return x;
    });
  });
}

int main() {
  std::cout << std::boolalpha;
  std::cout << "2^3 = 8: " << structural_equal(normalise(app(church(3), church(2))), church(8)) << '\n';
  const Ref<Term> two = church(2);
  std::cout << "2^2 = 4: " << (fingerprint(normalise(app(two, two))) == fingerprint(church(4))) << '\n';

  const Ref<Term> self = lam("x", [](const Ref<Term>& x) { return app(x, x); });
  std::cout << "0 discards a loop: " << normalise(app(church(0), app(self, self))) << '\n';
}

// Prints:
// 2^3 = 8: true
// 2^2 = 4: true
// 0 discards a loop: lambda.Lam(param=%0=lambda.Var(name="x"), body=%0)
