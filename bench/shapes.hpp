// Shapes of terms that compilers make, and that careless algorithms take quadratic time on.
#pragma once

#include <algorithm>
#include <congru/congru.hpp>
#include <functional>
#include <numeric>
#include <random>

namespace bench {

using namespace congru;

struct Term : Node {};
using T = Ref<Term>;
// clang-format off
struct Num : Term { int value;                         CONGRU_NODE("shape.Num", value); };
struct Var : Term { T type;                            CONGRU_VARIABLE("shape.Var", type); };
struct Hole : Term {                                   CONGRU_WILDCARD("shape.Hole"); };
struct Call : Term { int op; Array<T> args;            CONGRU_NODE("shape.Call", op, args); };
struct Plus : Term { T lhs, rhs;                       CONGRU_NODE("shape.Plus", commutative(lhs, rhs)); };
struct Bag : Term { Array<T> items;                    CONGRU_NODE("shape.Bag", commutative(items)); };
struct Table : Term { Map<int, T> entries;             CONGRU_NODE("shape.Table", entries); };
struct Let : Term { Ref<Var> var; T value, body;       CONGRU_NODE("shape.Let", value, binds(var, body)); };
struct Fn : Term { Array<Ref<Var>> params; T body;     CONGRU_NODE("shape.Fn", binds(params, body)); };
struct Def : Term { Ref<Var> var; T value;             CONGRU_NODE("shape.Def", value, defines(var)); };
struct Block : Term { Array<T> steps; T result;        CONGRU_NODE("shape.Block", scope(steps, result)); };
// clang-format on

using Variables = Array<Ref<Var>>;

inline T num(int value) { return make<Num>(value); }
inline T call(int op, Array<T> args) { return make<Call>(op, std::move(args)); }

/// A function's body, in which its parameters are free.
inline T opened(const T& term) { return term.as<Fn>() ? term.as<Fn>()->body : term; }

template <class F>
auto times(int count, const F& f) {
  Array<decltype(f(0U))> all;
  for (unsigned i = 0; i < static_cast<unsigned>(count); ++i) all.push_back(f(i));
  return all;
}

inline Variables variables(int count) {
  return times(count, [](unsigned) { return make<Var>(); });
}

/// In another order at each call.
inline T shuffled_bag(const Array<T>& items) {
  static std::mt19937 random;
  std::vector<T> all(items.begin(), items.end());
  std::ranges::shuffle(all, random);
  return make<Bag>(Array<T>(all));
}

/// `let v[1] = value(1) in let v[2] = ... in body`, as a function of `v[0]`.
template <class Value>
T lets(const Variables& v, const Value& value, T body) {
  for (std::size_t i = v.size(); --i != 0;) body = make<Let>(v[i], value(i), body);
  return make<Fn>(Array{v[0]}, body);
}

inline T residual(const Variables& weights, T h) {
  for (const auto& w : weights) h = call(1, {call(2, {h, w}), h});
  return h;
}

inline T balanced(std::span<const T> leaves) {
  if (leaves.size() == 1) return leaves[0];
  return make<Plus>(balanced(leaves.first(leaves.size() / 2)), balanced(leaves.subspan(leaves.size() / 2)));
}

struct Shape {
  std::string name;
  T (*build)(int n, const T& leaf);  ///< A term of O(n) nodes whose only free variables are the leaf's.
};

inline std::vector<Shape> shapes() {
  return {
      {"let chain",
       [](int n, const T& leaf) {
         const auto v = variables(n);
         return lets(
             v, [&](std::size_t i) { return call(static_cast<int>(i % 7), {v[i - 1], v[i / 2]}); },
             call(0, {v.back(), leaf}));
       }},
      {"let chain, all returned",
       [](int n, const T& leaf) {
         const auto v = variables(n);
         return lets(v, [&](std::size_t i) { return call(0, {v[i - 1]}); }, call(0, {call(1, Array<T>(v)), leaf}));
       }},
      {"let chain of one variable",
       [](int n, const T& leaf) {
         const Variables v = times(n, [x = make<Var>()](unsigned) { return x; });
         return lets(v, [&](std::size_t i) { return call(0, {v[i]}); }, call(0, {v[0], leaf}));
       }},
      {"let chain of sums of products",
       [](int n, const T& leaf) {
         const auto v = variables(n);
         const auto value = [&](std::size_t i) {
           return make<Plus>(call(0, {v[i - 1], v[i / 2]}), call(0, {v[i / 3], v[i / 5]}));
         };
         return lets(v, value, call(0, {v.back(), leaf}));
       }},
      {"lets nested in values",
       [](int n, const T& leaf) {
         T term = leaf;
         for (const auto& x : variables(n)) term = make<Let>(x, term, call(0, {x, x}));
         return term;
       }},
      {"loop nest",
       [](int n, const T& leaf) {
         const auto v = variables(n);
         T term = call(0, {call(1, Array<T>(v)), leaf});
         for (const auto& x : v) term = call(2, {make<Fn>(Array{x}, term)});
         return term;
       }},
      {"block",
       [](int n, const T& leaf) -> T {
         const auto v = variables(n + 1);
         const auto step = [&](unsigned i) -> T { return make<Def>(v[i + 1], call(0, {v[i], v[i / 2]})); };
         return make<Fn>(Array{v[0]}, make<Block>(times(n, step), call(0, {v.back(), leaf})));
       }},
      {"block as a nested list",
       [](int n, const T& leaf) -> T {
         const auto v = variables(n + 1);
         T rest = leaf;
         for (std::size_t i = v.size(); --i != 0;) rest = call(0, {make<Def>(v[i], call(1, {v[i - 1]})), rest});
         return make<Fn>(Array{v[0]}, make<Block>(Array{rest}, v.back()));
       }},
      {"residual graph",
       [](int n, const T& leaf) -> T {
         const auto w = variables(n);
         return make<Fn>(w, residual(w, leaf));
       }},
      {"residual graph under lets",
       [](int n, const T& leaf) {
         const auto w = variables(n);
         const Variables v = times(40, [&](unsigned i) { return w[i]; });
         return T(make<Fn>(w, lets(v, [&](std::size_t i) { return w[i - 1]; }, residual(w, leaf))));
       }},
      {"body shared by two binders",
       [](int n, const T& leaf) {
         const auto w = variables(n);
         const T body = residual(w, leaf);
         const Variables reversed = times(n, [&](unsigned i) { return w[w.size() - 1 - i]; });
         return call(0, {make<Fn>(w, body), make<Fn>(reversed, body)});
       }},
      {"value shared by every let",
       [](int n, const T& leaf) -> T {
         const auto v = variables(n);
         const auto w = variables(4);
         const T shared = residual(w, num(0));
         return make<Fn>(
             w, lets(v, [&](std::size_t i) { return call(0, {v[i - 1], shared}); }, call(0, {v.back(), leaf})));
       }},
      {"commutative closures",
       [](int n, const T& leaf) -> T {
         const auto outer = variables(n);
         const auto closure = [&](unsigned i) -> T {
           const auto x = variables(1);
           return make<Fn>(x, call(0, {x[0], outer[i], outer[i / 2]}));
         };
         return make<Fn>(outer, call(0, {shuffled_bag(times(n, closure)), leaf}));
       }},
      {"permutations",
       [](int n, const T& leaf) {
         std::array<std::size_t, 8> order{};
         std::iota(order.begin(), order.end(), 0);
         const auto transpose = [&](unsigned) -> T {
           const auto v = variables(8);
           std::ranges::next_permutation(order);
           return make<Fn>(v, call(0, times(8, [&](unsigned i) -> T { return v[order[i]]; })));
         };
         return call(0, {shuffled_bag(times(n, transpose)), leaf});
       }},
      {"balanced sum",
       [](int n, const T& leaf) -> T {
         const auto v = variables(n);
         const Array<T> leaves(v);
         return make<Fn>(v, call(0, {balanced({leaves.data(), leaves.size()}), leaf}));
       }},
      {"dependent types",
       [](int n, const T& leaf) -> T {
         Variables v = variables(1);
         while (std::ssize(v) < n) v.push_back(make<Var>(call(0, {v.back()})));
         return make<Fn>(v, call(0, {v.back(), leaf}));
       }},
      {"map of functions",
       [](int n, const T& leaf) -> T {
         const auto globals = variables(n);
         Map<int, T> entries{{-1, leaf}};
         for (unsigned i = 0; i < globals.size(); ++i) {
           const auto x = variables(1);
           entries.set(static_cast<int>(i), make<Fn>(x, call(0, {x[0], globals[i * 7 % globals.size()]})));
         }
         return make<Fn>(globals, make<Table>(entries));
       }},
  };
}

}  // namespace bench
