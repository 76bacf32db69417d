#include <congru/passes.hpp>

#include "support/random_terms.hpp"

namespace test {
namespace {

template <class T>
using Slot = congru::Hole<T>;  // The test language has a wildcard of that name.
using testing::ElementsAre;

enum class Code : std::uint8_t { plus, minus };
struct Coded : Expr {
  Code code;
  E lhs, rhs;
  CONGRU_NODE("test.Coded", code, commutative(lhs, rhs));
  [[nodiscard]] bool congru_commutes() const { return code == Code::plus; }
};
struct Window {
  std::int16_t size;
  std::optional<float> scale;
  CONGRU_FIELDS(scale, size);
};
struct Pooled : Expr {
  std::string name;
  Array<std::int64_t> pads;
  Window window;
  Value extra;
  E input;
  CONGRU_NODE("test.Pooled", input, name, pads, window, extra);
};

TEST(Commutes, HoldsForSomeOperatorsOnlyInEveryAlgorithm) {
  const auto x = var("x");
  const auto y = var("y");
  for (const Code code : {Code::plus, Code::minus}) {
    const bool swaps = code == Code::plus;
    const E a = make<Coded>(code, x, y);
    const E b = make<Coded>(code, y, x);
    for (const auto& [p, q] : {std::pair(a, b), {fn({x, y}, a), fn({x, y}, b)}}) {
      EXPECT_EQ(structural_equal(p, q), swaps);
      EXPECT_EQ(structural_hash(p) == structural_hash(q), swaps);
      EXPECT_EQ(fingerprint(p, {x, y}) == fingerprint(q, {x, y}), swaps);
      EXPECT_EQ(diff(p, q).empty(), swaps);
    }
    EXPECT_EQ(find_renaming(sub(a, x), sub(b, x)).has_value(), swaps);
    EXPECT_EQ(match(make<Coded>(code, y, make<Hole>()), a).has_value(), swaps);
    EXPECT_EQ(match(pattern<Coded>(code, y), a).has_value(), swaps);
    EXPECT_EQ(Rules().add("second", pattern<Coded>(anything, y), y).apply(a) == y, swaps);
  }
}

TEST(Pattern, AndAsksBothSides) {
  const Slot<Expr> whole;
  const E one = num(1);
  EXPECT_TRUE(match(pattern<Num>(1) & whole, one).value()[whole] == one);
  EXPECT_FALSE(match(pattern<Num>(2) & whole, one) || match(pattern<Num>(2) & pattern<Num>(), one));
}

TEST(Pattern, TakesNodesAndPlainFields) {
  const E term = make<Pooled>("max", Array<std::int64_t>{1, 2, 2}, Window{3, 0.1F}, Value(7), num(4));
  const Slot<String> name;
  const Slot<std::int64_t> pad, size;
  const Slot<Num> input;
  const Slot<double> value;
  const auto found =
      match(pattern<Pooled>(name, elements(1, pad, pad), elements(size, 0.1), 7, input.as(pattern<Num>(value))), term);
  ASSERT_TRUE(found);
  EXPECT_TRUE((*found)[name] == "max" && (*found)[pad] == 2 && (*found)[size] == 3 && (*found)[value] == 4);
  EXPECT_TRUE((*found)[input] == term.as<Pooled>()->input && &found->root() == term.get());
  EXPECT_ERROR((*found)[Slot<Expr>()], "not in the pattern");

  EXPECT_TRUE(match(pattern<Pooled>("max", Array{1, 2, 2}, Window{3, 0.1F}, Value(7), num(4)), term) &&
              match(pattern<Expr>(), term));
  for (const Pattern& other : {pattern<Pooled>("min"), pattern<Pooled>(anything, elements(pad, pad, anything)),
                               pattern<Pooled>(anything, elements(pad, anything, anything), elements(pad)),
                               pattern<Pooled>(anything, anything, anything, 7.0), pattern<Num>()})
    EXPECT_FALSE(match(other, term)) << to_string(other);
  EXPECT_TRUE(match(pattern<Sub>(nullptr), sub(nullptr, term)) &&
              !match(pattern<Sub>(Slot<Expr>()), sub(nullptr, term)));
  EXPECT_EQ(to_string(pattern<Sub>(input, pattern<Seq>(elements(Rest<Expr>(), input, pattern<Num>(1))))),
            "test.Sub(?0, test.Seq([?1..., ?0, test.Num(1.0)]))");
}

TEST(Pattern, TriesEveryOrderAndEveryLengthUntilAGuardAgrees) {
  const Slot<double> a, b;
  const Rest<Num> before, after;
  const auto ways = [&](const Pattern& shape, const E& term, const std::function<std::string(const Match&)>& text) {
    std::vector<std::string> all;
    EXPECT_FALSE(match(shape, term, [&](const Match& m) { return all.push_back(text(m)), false; }));
    return all;
  };
  const auto both = [&](const Match& m) { return streamed(m[a]) + streamed(m[b]); };
  EXPECT_THAT(ways(pattern<Add>(pattern<Num>(a), pattern<Num>(b)), add(num(2), num(6)), both), ElementsAre("26", "62"));
  const Array<E> three{num(1), num(2), num(3)};
  EXPECT_THAT(ways(pattern<Bag>(elements(pattern<Num>(a), before, pattern<Num>(b))), bag(three),
                   [&](const Match& m) { return both(m) + streamed(m[before][0]->value); }),
              ElementsAre("123", "132", "213", "231", "312", "321"));
  EXPECT_THAT(
      ways(pattern<Seq>(elements(before, pattern<Num>(a), after)), seq(three),
           [&](const Match& m) { return streamed(m[before].size()) + streamed(m[a]) + streamed(m[after].size()); }),
      ElementsAre("012", "121", "230"));
  EXPECT_TRUE(match(pattern<Seq>(elements(before, before)), seq(concat(three, three))));
  EXPECT_FALSE(match(pattern<Seq>(elements(before, before)), seq(three)) ||
               match(pattern<Seq>(elements(before)), seq({var("x")})));
  const E turned = bag({three[2], three[0], three[1]});
  EXPECT_TRUE(
      match(pattern<Sub>(pattern<Seq>(elements(before)), pattern<Bag>(elements(before))), sub(seq(three), turned)));
  EXPECT_FALSE(match(pattern<Sub>(pattern<Seq>(elements(before)), pattern<Bag>(elements(before))),
                     sub(seq(three), bag({three[0], three[0], three[1]}))));
}

TEST(Pattern, GivesUpAtOnceOnOperandsThatCannotAllBePlaced) {
  Array<E> operands;
  for (int i = 0; i < 60; ++i) operands.push_back(num(i < 14 ? 1 : i));
  const Pattern one = pattern<Num>(1.0), any = pattern<Num>();
  const Rest<Expr> rest;
  const auto with = [&](const Pattern& last) {
    return match(
        pattern<Bag>(elements(one, one, one, one, one, one, one, one, one, one, one, one, one, one, last, rest)),
        bag(operands));
  };
  EXPECT_TRUE(with(any) && !with(one) && !with(pattern<Var>()));
  EXPECT_TRUE(match(pattern<Bag>(elements(any, any, any, one)), bag({num(1), num(2), num(3), num(4)})));
}

TEST(Pattern, KnowsBinders) {
  const Slot<Var> v;
  const Slot<Expr> body;
  const auto x = var("x");
  const auto y = var("y");
  const Pattern identity = pattern<Fn>(elements(v), v);
  EXPECT_TRUE(match(identity, fn({x}, x)) && !match(identity, fn({x}, y)));
  EXPECT_FALSE(match(pattern<Fn>(elements(v), pattern<Fn>(anything, v)), fn({x}, fn({x}, x))));
  EXPECT_FALSE(match(pattern<Fn>(elements(v), pattern<Block>(anything, v)), fn({x}, block({{{x}, num(1)}}, x))));
  const Pattern twins = pattern<Sub>(pattern<Fn>(elements(v), body), pattern<Fn>(elements(v), body));
  EXPECT_TRUE(match(twins, sub(fn({x}, seq({x})), fn({y}, seq({y})))));
  EXPECT_FALSE(match(twins, sub(fn({x}, x), fn({y}, x))) ||
               match(twins, sub(fn({x}, num(1)), fn({make<Var>("t", num(8))}, num(1)))));
  EXPECT_FALSE(match(pattern<Sub>(pattern<Fn>(anything, body), body), sub(fn({x}, x), x)));
}

TEST(Pattern, SaysWhatCannotMatch) {
  EXPECT_ERROR(pattern<Num>("one"), R"(pattern for test.Num: field value: "one" cannot match f64)");
  EXPECT_ERROR(pattern<Num>(Slot<float>()), "cannot match f64");
  EXPECT_ERROR(pattern<Add>(1.0), "cannot match ref");
  EXPECT_ERROR(pattern<Let>(pattern<Num>()), "field var: test.Num() cannot match");
  EXPECT_ERROR(pattern<Num>(1, 2, 3), "it has 2 fields, but is given 3");
  EXPECT_ERROR(pattern<Coded>(1), "cannot match");
  EXPECT_ERROR(pattern<Pooled>(anything, anything, elements(70'000)), "does not fit");
  EXPECT_ERROR(pattern<Seq>(Rest<Expr>()), "only among elements");
  EXPECT_ERROR(match(pattern<Bag>(elements(Rest<Expr>(), Rest<Expr>())), bag({})), "one Rest");
  EXPECT_ERROR(pattern<Expr>(1), "abstract");
  const auto doubled = [] {
    for (Pattern shape = pattern<Num>();;) shape = pattern<Sub>(shape, shape);
  };
  EXPECT_ERROR(doubled(), "at most 10000 parts");
}

TEST(Rules, RefuseARuleThatCouldNeverWork) {
  const Slot<Expr> x, y;
  Rules rules;
  rules.add("one", pattern<Mul>(x, pattern<Num>(1)), x);
  EXPECT_ERROR(rules.add("one", x, x), R"(rule "one": another rule has that name)");
  EXPECT_ERROR(rules.add("a", pattern<Mul>(x), y), "a hole that its pattern lacks");
  EXPECT_ERROR(rules.add("a", Slot<int>(), x), "cannot match ref");
  EXPECT_ERROR(rules.add("a", x, anything), "no replacement");
  EXPECT_ERROR(rules.add("a", x, through(x)), "no one value");
  EXPECT_ERROR(rules.add("a", x, pattern<Fn>(elements(var("v")), x)), "a variable of its own");
  EXPECT_EQ(rules.all().size(), 1U);
  EXPECT_EQ(to_string(rules.all()[0].pattern), "test.Mul(?0, test.Num(1.0))");
}

TEST(Rules, ReachAFixedPointInOrderAndKeepSharing) {
  const Slot<Expr> x;
  const Slot<double> a, b;
  const Rest<Expr> before, after, inner;
  Rules rules;
  rules.add("times one", pattern<Mul>(x, pattern<Num>(1.0)), x);
  rules.add("divide", pattern<Add>(pattern<Num>(a), pattern<Num>(b)),
            [=](const Match& m) { return m[a] == 3 * m[b] ? mul(num(m[b]), num(4)) : nullptr; });
  rules.add("fold", pattern<Mul>(pattern<Num>(a), pattern<Num>(b)), [=](const Match& m) { return num(m[a] * m[b]); });
  rules.add("splice", pattern<Seq>(elements(before, pattern<Seq>(elements(inner)), after)),
            pattern<Seq>(elements(before, inner, after)));
  const E shared = sub(add(num(2), num(6)), var("x"));
  const E untouched = add(num(1), num(2));
  Trace trace;
  const E result = rules.apply(seq({seq({shared, untouched}), mul(num(1), num(5)), seq({shared})}), &trace);
  const Array<E>& items = result.as<Seq>()->items;
  ASSERT_EQ(items.size(), 4U);
  EXPECT_TRUE(items[0] == items[3] && items[1] == untouched && items[0].as<Sub>()->lhs.as<Num>()->value == 8);
  EXPECT_THAT(transform(Array<Trace::Step>(trace.steps), [](const Trace::Step& step) { return step.rule; }),
              ElementsAre("divide", "fold", "times one", "splice", "splice"));
  EXPECT_TRUE(trace.counts.at("splice") == 2 && trace.steps[0].before == shared.as<Sub>()->lhs);
  EXPECT_EQ(rules.apply(result), result);
}

TEST(Rules, NameThoseThatLoop) {
  const Slot<Expr> x, y;
  Rules rules;
  rules.add("innocent", pattern<Mul>(x, y), pattern<Sub>(x, y));
  rules.add("there", pattern<Sub>(x, y), pattern<Add>(x, y));
  EXPECT_ERROR(Rules(rules).add("back", pattern<Add>(x, y), pattern<Sub>(x, y)).apply(mul(num(1), num(2))),
               "keep firing: \"");
  const std::string grows = error_of([&] {
    (void)Rules(rules)
        .add("grow", pattern<Add>(x, y), pattern<Seq>(elements(pattern<Add>(x, y))))
        .apply(mul(num(1), num(2)));
  });
  EXPECT_EQ(grows, R"(these rules keep firing: "grow")");
  EXPECT_TRUE(rules.apply(mul(num(1), num(2))).as<Add>());
  const Rest<Expr> rest;
  EXPECT_ERROR(
      Rules().add("double", pattern<Seq>(elements(rest)), pattern<Seq>(elements(rest, rest))).apply(seq({num(1)})),
      "keep firing");
}

/// A pattern that the term, or a near miss of it, matches.
Pattern pattern_like(const E& term, Random& random, std::span<const Slot<Expr>> holes) {
  const auto like = [&](const E& inner) { return pattern_like(inner, random, holes); };
  if (random.one_in(5)) return random.one_in(3) ? anything : random.pick(holes);
  if (const auto* e = term.as<Num>()) return pattern<Num>(e->value);
  if (const auto* e = term.as<Add>()) return pattern<Add>(like(e->rhs), like(e->lhs));
  if (const auto* e = term.as<Sub>()) return pattern<Sub>(like(e->lhs), like(e->rhs));
  if (const auto* e = term.as<Seq>())
    return pattern<Seq>(random.one_in(3) ? elements(Rest<Expr>(), like(e->items[1]))
                                         : elements(like(e->items[0]), like(e->items[1])));
  return pattern<Bag>(elements(like(term.as<Bag>()->items[1]), like(term.as<Bag>()->items[0])));
}

TEST(Property, TheIndexFindsTheFirstRuleThatMatches) {
  Random random(3);
  const std::function<E(int)> any = [&](int depth) {
    if (depth == 0 || random.one_in(6)) return num(random.below(2));
    const Array<E> two{any(depth - 1), any(depth - 1)};
    return random.pick(std::array{add(two[0], two[1]), add(two[1], two[0]), sub(two[0], two[1]), seq(two), bag(two)});
  };
  const std::array<Slot<Expr>, 3> holes;
  for (int round = 0; round < 40; ++round) {
    Rules rules;
    std::vector<std::pair<const Node*, std::size_t>> tried, expected;
    std::vector<E> terms;
    for (std::size_t i = 0; i < 25; ++i) {
      rules.add(std::to_string(i), pattern_like(terms.emplace_back(any(4)), random, holes),
                [&tried, i](const Match& m) {
                  if (tried.empty() || tried.back() != std::pair(&m.root(), i)) tried.emplace_back(&m.root(), i);
                  return E();
                });
    }
    (void)rules.apply(terms);
    walk_after(terms, [&](const Node& node) {
      for (std::size_t i = 0; i < 25; ++i) {
        if (match(rules.all()[i].pattern, ref_to(node))) expected.emplace_back(&node, i);
      }
    });
    ASSERT_TRUE(tried == expected && !tried.empty()) << round;
  }
}

}  // namespace
}  // namespace test
