#include <congru/passes.hpp>

#include "support/random_terms.hpp"

namespace test {
namespace {

struct Def1 : Expr {
  Ref<Var> var;
  E value, body;
  CONGRU_NODE("test.Def1", assigned(value), binds(var, body));
};
struct Parallel : Expr {
  Array<Ref<Var>> vars;
  Array<E> values;
  E body;
  CONGRU_NODE("test.Parallel", assigned(values), binds(vars, body));
};

E let(const Ref<Var>& x, const E& value, const E& body) { return make<Def1>(x, value, body); }

const auto inline_uses = on_use([](const Var& use, Cursor& cursor) { return cursor.definition<Expr>(use); });

TEST(Mutate, ATermThatACallbackMovesUnderAHidingBinderIsNotCaptured) {
  const auto i = var("i"), j = var("j");
  const auto sink = [](const Sub& outer, Cursor& /*cursor*/) -> E {
    const auto* inner = outer.lhs.as<Block>();
    return inner ? block(inner->bindings, sub(inner->result, outer.rhs)) : nullptr;
  };
  EXPECT_TRUE(structural_equal(mutate(sub(block({{{i}, num(1)}}, i), i), sink), block({{{j}, num(1)}}, sub(j, i))));
}

TEST(Property, MutateIsRewriteWhereNothingAsksForItsPlace) {
  const auto bump = [](const Num& n) { return n.value == 0 ? num(5) : nullptr; };
  const auto rename = [](const Var& v) { return make<Var>(v.name.str() + "'", v.type); };
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Terms terms(seed);
    terms.has_identities = seed % 2 == 0;
    const E term = fn(transform(terms.all_variables(), [](const Ref<>& v) { return cast<Var>(v); }),
                      seed % 10 == 0 ? terms.tall(2) : terms.any(4));
    // What defines a variable for a scope around it is rebuilt at each place, and so does not stay shared.
    if (walk(term, [](const Node& node) { return reflect::is_open(node) ? Walk::stop : Walk::proceed; })) {
      ASSERT_EQ(to_string(mutate(term, bump)), to_string(rewrite(term, bump))) << seed;
    }
    ASSERT_EQ(mutate(term, [](const Node&, Cursor& cursor) { (void)cursor.parent(); }), term) << seed;
    const E fresh = freshen(term);
    const E renamed = seed % 4 < 2 ? mutate(term, rename) : mutate(term, [&](const Var& v, Cursor& cursor) {
      return cursor.parent() ? rename(v) : nullptr;
    });
    if (terms.has_identities) continue;
    ASSERT_EQ(normal_form(mutate(term, bump)), normal_form(rewrite(term, bump))) << seed;
    ASSERT_TRUE(normal_form(fresh) == normal_form(term) && normal_form(renamed) == normal_form(term)) << seed;
    for (const Ref<>& old : terms.all_variables())
      ASSERT_EQ(Uses(fresh).count(old) + Uses(renamed).count(old), 0U) << seed;
  }
}

/// Lets over few variables, which hide each other, and share their parts.
class Lets {
 public:
  explicit Lets(std::uint64_t seed) : random_(seed) {}

  E any(int depth) {
    if (!made_.empty() && random_.one_in(6)) return random_.pick(made_);
    if (depth == 0) return random_.one_in(4) ? num(random_.below(3)) : random_.pick(variables);
    const E a = any(random_.below(depth));
    const E b = any(depth - 1);
    const int kind = random_.below(4);
    const E term = kind < 2 ? let(random_.pick(variables), a, b) : kind == 2 ? add(a, b) : sub(a, b);
    return depth < 3 ? made_.emplace_back(term) : term;
  }

  [[nodiscard]] double value(const E& term) const {
    return value(term, {{variables[0], 100}, {variables[1], 1e4}, {variables[2], 1e6}});
  }

  std::array<Ref<Var>, 3> variables{var("x"), var("y"), var("z")};

 private:
  static double value(const E& term, Map<E, double> bound) {
    if (const auto* e = term.as<Add>()) return value(e->lhs, bound) + value(e->rhs, bound);
    if (const auto* e = term.as<Sub>()) return value(e->lhs, bound) - value(e->rhs, bound);
    if (const auto* e = term.as<Def1>()) return bound.set(e->var, value(e->value, bound)), value(e->body, bound);
    return term.as<Num>() ? term.as<Num>()->value : bound.at(term);
  }

  Random random_;
  std::vector<E> made_;
};

TEST(Property, MovedTermsAreNeverCaptured) {
  const congru::Hole<Expr> a, b, c;
  const congru::Hole<Var> v, w;
  const congru::Hole<double> m, n;
  Rules rules;
  rules.add("dead", pattern<Def1>(v, anything, b), b);
  rules.add("float", pattern<Add>(a, pattern<Def1>(v, b, c)), pattern<Def1>(v, b, pattern<Add>(a, c)));
  rules.add("share", pattern<Sub>(pattern<Def1>(v, a, b), pattern<Def1>(v, a, b)), num(0));
  rules.add("join", pattern<Sub>(pattern<Def1>(v, a, b), pattern<Def1>(w, a, c)),
            pattern<Def1>(v, a, pattern<Def1>(w, v, pattern<Sub>(b, c))));
  Rules seeing = rules;
  seeing.add("cancel", pattern<Sub>(through(pattern<Add>(a, b)), b), a);
  seeing.add("fold", pattern<Add>(through(pattern<Num>(m)), through(pattern<Num>(n))),
             [=](const Match& x) { return num(x[m] + x[n]); });
  seeing.add("reorder", pattern<Sub>(a, through(pattern<Sub>(b, through(pattern<Num>(m))))),
             pattern<Sub>(pattern<Add>(a, pattern<Num>(m)), b));

  Trace trace;
  for (std::uint64_t seed = 0; seed < 2500; ++seed) {
    Lets lets(seed);
    E term = lets.any(2 + static_cast<int>(seed % 4));
    for (std::uint64_t level = 0; seed % 5 == 0 && level < 26 + seed % 7; ++level) term = sub(term, num(1));
    const E mapped_on_entering =
        mutate(term, on_enter([](const Def1& e, Cursor& cursor) { cursor.map(e.var, e.value); }));
    const E without_lets = mutate(term, inline_uses, [](const Def1& e) { return e.body; });
    const E inlined_on_entering =
        mutate(term, on_enter([](const Sub& e, Cursor& cursor) {
                 const auto meant = [&](const E& side) {
                   return cursor.definition<Expr>(*side) ? cursor.definition<Expr>(*side) : side;
                 };
                 return sub(meant(e.lhs), meant(e.rhs));
               }));
    ASSERT_EQ(mutate(term, on_use([](const Var& use, Cursor& cursor) { (void)cursor.definition(use); })), term);
    const E skipping = mutate(term, inline_uses, on_enter([](const Sub&, Cursor& cursor) { cursor.skip(); }));
    const E normal = seeing.apply(term, &trace);
    for (const E& result : {mutate(term, inline_uses), mapped_on_entering, without_lets, inlined_on_entering, skipping,
                            rules.apply(term), normal})
      ASSERT_EQ(lets.value(result), lets.value(term)) << "seed " << seed << "\n" << term << "\n" << result;
    Trace again;
    (void)seeing.apply(normal, &again);
    ASSERT_TRUE(again.steps.empty()) << seed;
  }
  EXPECT_EQ(trace.counts.size(), seeing.all().size()) << trace.counts;
}

TEST(Rules, TellApartTwoBindersOfOneVariable) {
  const congru::Hole<Expr> a, b, c, d;
  const congru::Hole<Var> v, w;
  Rules rules;
  rules.add("nest", pattern<Sub>(pattern<Def1>(v, a, b), pattern<Def1>(w, c, d)),
            pattern<Def1>(v, a, pattern<Def1>(w, c, pattern<Mul>(b, d))));
  const auto x = var("x");
  const auto y = var("y");
  EXPECT_TRUE(structural_equal(rules.apply(sub(let(x, num(1), x), let(x, num(2), seq({x})))),
                               let(x, num(1), let(y, num(2), mul(x, seq({y}))))));
}

TEST(Mutate, CallsInOrderAndKnowsThePlace) {
  const auto x = var("x");
  const E inner = sub(x, num(1));
  const E term = let(x, num(2), seq({inner}));
  std::string log;
  const E result = mutate(
      term, on_enter([&](const Expr& e) { log += '<' + type_of(e).name.substr(5); }),
      on_use([&](const Var& use, Cursor& cursor) {
        EXPECT_TRUE(cursor.parent() == inner.get() && cursor.ancestor(3) == term.get() && !cursor.ancestor(4));
        EXPECT_TRUE(cursor.enclosing<Def1>() == term.get() && !cursor.enclosing<Add>() &&
                    cursor.binder(use) == term.get());
        EXPECT_EQ(cursor.definition<Num>(use)->value, 20);
        EXPECT_TRUE(cursor.match(through(pattern<Num>(20.0)), use));
        log += '*';
      }),
      [](const Num& n) { return num(n.value * 10); },
      [&](const Sub& e, Cursor& cursor) {
        EXPECT_TRUE(&cursor.original() == inner.get() && e.rhs.as<Num>()->value == 10);
      },
      [&](const Expr& /*e*/) { log += '>'; });
  EXPECT_EQ(log, "<Def1<Num<Var><Seq<Sub*<Num>>");
  EXPECT_TRUE(structural_equal(result, let(x, num(20), seq({sub(x, num(10))}))));

  const auto y = var("y");
  EXPECT_TRUE(structural_equal(mutate(E(make<Parallel>(Array{x, y}, Array{num(1), num(2)}, sub(y, x))), inline_uses),
                               make<Parallel>(Array{x, y}, Array{num(1), num(2)}, sub(num(2), num(1)))));
}

TEST(Mutate, ReplacesOrSkipsOnEnteringAndMapsToTheEndOfAScope) {
  const auto x = var("x");
  const auto bump = [](const Num& n) { return num(n.value + 1); };
  EXPECT_TRUE(structural_equal(
      mutate(seq({mul(num(1), x), bag({num(1)})}), bump, on_enter([](const Mul& e) { return sub(e.lhs, e.rhs); }),
             on_enter([](const Bag&, Cursor& cursor) { cursor.skip(); })),
      seq({sub(num(2), x), bag({num(1)})})));
  const E shifted =
      mutate(seq({fn({x}, x), x}), on_enter([&](const Fn&, Cursor& cursor) { cursor.map(x, add(x, num(1))); }), bump);
  EXPECT_TRUE(structural_equal(shifted, seq({fn({x}, add(x, num(1))), x})));
  const E late = mutate(seq({fn({x}, seq({x, fn({var("y")}, seq({num(0), x})), x})), fn({x}, x)}),
                        [&](const Num&, Cursor& cursor) { cursor.map(x, num(7)); });
  EXPECT_TRUE(
      structural_equal(late, seq({fn({x}, seq({x, fn({var("y")}, seq({num(0), num(7)})), num(7)})), fn({x}, x)})));
  EXPECT_ERROR(mutate(num(1), [](const Num&, Cursor& cursor) { cursor.skip(); }), "on_enter");
}

TEST(Mutate, AFreeVariableStaysOneUnderABinderThatHidesPartOfItsType) {
  const auto n = var("n");
  const E x = make<Var>("x", n);
  const auto six = [](const Num& /*num*/, Cursor& /*cursor*/) { return num(6); };
  for (const E& first : {x, seq({x})}) {
    const E term = sub(first, make<Let>(n, num(5), x));
    EXPECT_EQ(free_variables(mutate(term, six)), free_variables(term));
  }
}

TEST(Mutate, KeepsUsesWithTheirBindersOrSaysSo) {
  const auto x = make<Var>("x", num(32));
  const E term = fn({x}, seq({x, bag({x})}));
  const auto widen = [](const Num&) { return num(64); };
  const auto y = make<Var>("y", num(64));
  const E expected = fn({y}, seq({y, bag({y})}));
  EXPECT_TRUE(
      structural_equal(mutate(term, widen, on_enter([](const Bag&, Cursor& cursor) { cursor.skip(); })), expected));
  EXPECT_ERROR(mutate(term, [](const Fn& f) { return f.body; }), R"(leaves test.Var(name="x")");
  EXPECT_ERROR(mutate(term, widen, [&](const Bag&, Cursor& cursor) { return cast<Expr>(ref_to(cursor.original())); }),
               "not bound");

  double width = 64;
  const auto by_places = [&](double step) {
    return fold_tree<Ref<>>(
        *term,
        [&](const Node& node) { return as<Num>(node) ? std::optional<Ref<>>(num(width += step)) : std::nullopt; },
        [](const Node& node, std::span<Ref<>> parts) { return with_children(node, parts); });
  };
  EXPECT_TRUE(structural_equal(by_places(0), expected));
  EXPECT_ERROR(by_places(1), "rebuilt in two ways");
}

TEST(Mutate, VisitsASharedNodeOnceUnlessItsPlaceMatters) {
  const auto x = var("x");
  E term = x;
  for (int i = 0; i < 60; ++i) term = sub(term, term);
  int calls = 0;
  const E inlined = mutate(let(x, num(1), term), inline_uses, [&](const Sub&) { ++calls; });
  EXPECT_TRUE(calls == 60 && free_variables(inlined.as<Def1>()->body).empty());

  E nest = num(0);
  std::vector<Ref<Var>> variables;
  for (int i = 0; i < 40; ++i) nest = sub(nest, variables.emplace_back(var("v")));
  for (const Ref<Var>& v : variables) nest = seq({fn({v}, nest), make<Let>(v, num(1), nest)});
  EXPECT_TRUE(structural_equal(mutate(nest, [](const Var& v, Cursor&) { return var(v.name); }), nest));
  EXPECT_TRUE(structural_equal(freshen(nest), nest));

  const E shared = seq({num(1)});
  const E placed = mutate(sub(shared, bag({shared})),
                          [](const Num&, Cursor& cursor) { return cursor.enclosing<Bag>() ? num(2) : nullptr; });
  EXPECT_TRUE(structural_equal(placed, sub(shared, bag({seq({num(2)})}))));
  const E use = seq({x});
  EXPECT_TRUE(structural_equal(mutate(sub(let(x, num(1), use), let(x, num(2), use)), inline_uses),
                               sub(let(x, num(1), seq({num(1)})), let(x, num(2), seq({num(2)})))));
}

TEST(Mutate, StaysPolynomialWhereASharedGraphRebindsAVariable) {
  const auto x = var("x");
  E term = x;
  for (int i = 0; i < 40; ++i) term = sub(fn({x}, term), term);
  int calls = 0;
  (void)mutate(term, on_use([&](const Var& use, Cursor& cursor) { calls += cursor.binder(use) != nullptr; }));
  EXPECT_LE(calls, 40 * 40);

  const auto y = var("y");
  term = sub(x, y);
  for (int i = 0; i < 20; ++i) term = sub(let(x, num(1), term), let(y, num(1), term));
  calls = 0;
  (void)mutate(term, [&](const Sub&, Cursor&) { ++calls; });
  EXPECT_LE(calls, 20 * 20 * 20);
}

TEST(Mutate, AnswersForEachPlaceAboutAVariableThatASharedNodeDoesNotUse) {
  const auto x = var("x");
  const E shared = seq({num(0)});
  const E result =
      mutate(sub(fn({x}, shared), shared), [&](const Num&, Cursor& cursor) { return cursor.binder(*x) ? x : nullptr; });
  EXPECT_TRUE(structural_equal(result, sub(fn({x}, seq({x})), shared)));
}

TEST(Mutate, WorksAtAnyDepth) {
  on_small_stack([] {
    const int depth = great_depth / 10;
    std::vector<Ref<Var>> variables;
    for (int i = 0; i <= depth; ++i) variables.push_back(var("v"));
    E term = variables.back();
    for (std::size_t i = variables.size() - 1; i != 0; --i)
      term = let(variables[i], add(variables[i - 1], num(1)), term);
    term = let(variables[0], num(0), term);

    const congru::Hole<Expr> body;
    const congru::Hole<double> a, b;
    Rules rules;
    rules.add("fold", pattern<Add>(through(pattern<Num>(a)), pattern<Num>(b)),
              [=](const Match& m) { return num(m[a] + m[b]); });
    rules.add("constant", congru::Hole<Var>().as(through(pattern<Num>(a))), pattern<Num>(a));
    rules.add("dead", pattern<Def1>(anything, anything, body), body);
    EXPECT_EQ(rules.apply(freshen(term)).as<Num>()->value, depth);
    EXPECT_EQ(Uses(mutate(term, inline_uses)).count(variables[0]), 0U);
    EXPECT_EQ(unique_names(term).at(variables.back()), "v_" + std::to_string(depth));
  });
}

TEST(Uses, CountsHandlesInDistinctUsers) {
  const auto x = var("x");
  const auto y = var("y");
  const E square = mul(x, x);
  const E call = make<Call>(Map<String, Value>{{"k", Array<E>{x}}});
  const E term = fn({x, y}, seq({square, square, make<Noted>(call, y)}));
  const Uses uses(term);
  EXPECT_TRUE(uses.count(x) == 3 && uses.count(square) == 2 && uses.count(y) == 0 && uses.count(term) == 1);
  EXPECT_THAT(uses.users(x), testing::ElementsAre(square, call));
  EXPECT_TRUE(uses.users(term).empty() && uses.count(var("z")) == 0);
  EXPECT_THAT([&] { (void)uses.count(num(1)); }, testing::ThrowsMessage<Error>(testing::HasSubstr("ask the Match")));
}

TEST(Names, AreUniqueAndKeepWhatTheyCan) {
  const Map<Ref<>, String> names = unique_names(seq({var("x"), var("x"), var("x_1"), var(""), var("if")}), {"if"});
  EXPECT_THAT(Array<String>(names | std::views::values), testing::ElementsAre("x", "x_2", "x_1", "v", "if_1"));
}

}  // namespace
}  // namespace test
