// Walking, rewriting, matching, diffing and printing, by example.
#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

using testing::ElementsAre;

TEST(Walk, VisitsEachNodeOnceAndCanSkipOrStop) {
  const E shared = num(1);
  const E term = sub(add(shared, num(2)), mul(shared, num(3)));
  std::string trace;
  const auto digit = [&](const Num& n) { trace += std::to_string(static_cast<int>(n.value)); };
  const auto letter = [&](const Expr& e) { trace += type_of(e).name[5]; };
  EXPECT_TRUE(walk(term, digit, letter));
  EXPECT_EQ(std::exchange(trace, ""), "SA12M3");
  walk_after(term, digit, letter);
  EXPECT_EQ(std::exchange(trace, ""), "12A3MS");
  walk(term, digit, [](const Add&) { return Walk::skip_children; });
  EXPECT_EQ(std::exchange(trace, ""), "13");
  EXPECT_FALSE(walk(term, digit, [](const Mul&) { return Walk::stop; }));
  EXPECT_EQ(trace, "12");
}

TEST(Walk, FoldTreeSeesEachPlace) {
  const E shared = add(num(1), num(2));
  const auto enter = [](const Node& node) {
    return as<Num>(node) ? std::optional(as<Num>(node)->value) : std::nullopt;
  };
  EXPECT_EQ(fold_tree<double>(*add(shared, shared), enter,
                              [](const Node&, std::span<double> parts) { return parts[0] + parts[1]; }),
            6);
  EXPECT_THAT(children(*sub(shared, shared)), ElementsAre(shared, shared));
}

TEST(Walk, FindsFreeVariablesInOrder) {
  const auto x = var("x");
  const auto y = var("y");
  const E shared = sub(x, y);
  EXPECT_THAT(free_variables(seq({fn({x}, shared), shared})), ElementsAre(y, x));
  EXPECT_THAT(free_variables(make<Let>(x, x, x)), ElementsAre(x));
}

TEST(Rewrite, KeepsUntouchedSubtermsAndSharing) {
  const E untouched = mul(var("x"), var("y"));
  const E shared = add(num(1), untouched);
  int calls = 0;
  const E result = rewrite(sub(shared, shared), [&](const Num& n) { return ++calls, num(n.value * 2); });
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(result.as<Sub>()->lhs, result.as<Sub>()->rhs);
  EXPECT_EQ(result.as<Sub>()->lhs.as<Add>()->rhs, untouched);
  EXPECT_EQ(rewrite(shared, [](const Num&) -> E { return nullptr; }), shared);
  EXPECT_EQ(rewrite(make<Add>(num(1), num(2)), [](const Add& sum) { return sum.rhs; }).as<Num>()->value, 2);
}

TEST(Rewrite, RefusesWhatWouldBreakATerm) {
  const auto x = var("x");
  EXPECT_ERROR(rewrite(fn({x}, x), [](const Var&) { return num(1); }),
               "test.Fn.params: a test.Num cannot stand in this field");
  const Map<E, int> keyed{{num(1), 1}, {num(2), 2}};
  E same = num(0);
  EXPECT_ERROR(rewrite(keyed, [&](const Num&) -> E { return same; }), "would lose an entry");
  EXPECT_ERROR(with_children(*sub(x, x), {}), "has 2 children, not 0");
}

TEST(Substitute, AvoidsCaptureAndRespectsShadowing) {
  const auto x = var("x");
  const auto y = var("y");
  const auto z = var("z");
  EXPECT_TRUE(structural_equal(substitute(fn({y}, sub(x, y)), {{x, y}}), fn({z}, sub(y, z))));
  EXPECT_TRUE(structural_equal(substitute(sub(x, y), {{x, y}, {y, x}}), sub(y, x)));
  const E shadowed = fn({y}, fn({x}, sub(x, y)));
  EXPECT_EQ(substitute(sub(x, shadowed), {{x, y}}).as<Sub>()->rhs, shadowed);
  const auto sized = make<Var>("buffer", x);
  const auto fixed = make<Var>("buffer", num(4));
  EXPECT_TRUE(structural_equal(substitute(fn({sized}, sized), {{x, num(4)}}), fn({fixed}, fixed)));
  EXPECT_ERROR(substitute(E(x), {{num(1), x}}), "takes variables");
}

TEST(MergeEqual, SharesEqualSubtermsButNotIdentities) {
  const auto x = var("x");
  const auto y = var("y");
  const E merged = merge_equal(
      seq({add(x, make<Num>(1.0, 7)), add(num(1), x), fn({x}, x), fn({y}, y), make<Token>(), make<Token>()}));
  const Array<E>& items = merged.as<Seq>()->items;
  EXPECT_TRUE(items[0] == items[1] && items[2] == items[3] && items[4] != items[5]);
  EXPECT_EQ(items[1].as<Add>()->rhs.as<Num>()->line, 7);
}

struct AnyNum : Expr {
  CONGRU_WILDCARD("test.AnyNum");
  static bool matches(const Ref<>& node) { return node.as<Num>() != nullptr; }
};

TEST(Match, CapturesThroughCommutativeOperands) {
  const E a = make<Hole>();
  const E b = make<Hole>();
  const E x = var("x");
  const E y = var("y");
  // The first pairing of either product works alone, and must be undone.
  for (const E& term : {sub(mul(x, y), y), sub(mul(y, x), y)}) {
    const Captures found = match(sub(mul(a, b), a), term).value_or(Captures());
    EXPECT_TRUE(found.at(a) == y && found.at(b) == x);
  }
  EXPECT_TRUE(match(add(a, a), add(num(1), num(1))));
  EXPECT_FALSE(match(add(a, a), add(num(1), num(2))));
  EXPECT_TRUE(match(bag({num(2), sub(a, b), a}), bag({y, num(2), sub(y, x)})));
  EXPECT_FALSE(match(bag({num(2), sub(a, b), a}), bag({x, num(2), sub(y, x)})));
  EXPECT_FALSE(match(seq({a}), seq({x, y})));
  EXPECT_TRUE(
      match(make<Call>(Map<String, Value>{{"k", a}, {"n", 1}}), make<Call>(Map<String, Value>{{"n", 1}, {"k", x}})));
  const E constant = make<AnyNum>();
  EXPECT_EQ(match(add(constant, a), add(x, num(3))).value_or(Captures()).at<Num>(constant)->value, 3);
  EXPECT_FALSE(match(constant, x));
}

TEST(Match, KnowsBinders) {
  const E a = make<Hole>();
  const auto p = var("p");
  const auto x = var("x");
  const auto y = var("y");
  const Captures found = match(fn({p}, sub(p, a)), fn({x}, sub(x, y))).value_or(Captures());
  EXPECT_TRUE(found.at(p) == x && found.at(a) == y);
  EXPECT_FALSE(match(fn({p}, sub(p, a)), fn({x}, sub(y, x))));
  EXPECT_TRUE(match(seq({fn({p}, a), fn({p}, a)}), seq({fn({x}, x), fn({y}, y)})));
  EXPECT_FALSE(match(seq({fn({p}, a), a}), seq({fn({x}, x), x})));
}

TEST(Match, TakesAWildcardInTheTypeOfAUsedVariable) {
  const E type = make<Hole>();
  const auto p = make<Var>("p", type);
  const auto q = make<Var>("q", p);
  const auto x = make<Var>("x", num(32));
  const auto y = make<Var>("y", x);
  const E pattern = fn({p, q}, sub(add(p, num(1)), q));
  EXPECT_EQ(match(pattern, fn({x, y}, sub(add(num(1), x), y))).value().at(type), x->type);
  EXPECT_FALSE(match(pattern, fn({x, y}, sub(add(num(1), y), x))));
  EXPECT_FALSE(match(p, x));
  EXPECT_TRUE(match(p, p));
}

TEST(Diff, GivesPathsAndBothSides) {
  const auto x = var("x");
  const auto y = var("y");
  EXPECT_THAT(diff_lines(fn({x}, seq({x, sub(x, num(1)), num(3)})), fn({y}, seq({y, sub(y, num(2)), y}))),
              ElementsAre("body.items[1].rhs.value: 1.0 -> 2.0",
                          R"(body.items[2]: test.Num(value=3.0) -> test.Var(name="y", type=null))"));
  EXPECT_THAT(diff_lines(add(x, num(1)), add(num(2), x)), ElementsAre("rhs.value: 1.0 -> 2.0"));
  EXPECT_THAT(diff_lines(make<Call>(Map<String, Value>{{"a", Array<Value>{1}}, {"b", 1}}),
                         make<Call>(Map<String, Value>{{"c", 1}, {"a", Array<Value>{2}}})),
              ElementsAre(R"(attrs["a"][0]: 1 -> 2)", R"(attrs["b"]: removed 1)", R"(attrs["c"]: added 1)"));
  EXPECT_THAT(diff_lines(fn({x}, x), fn({x, y}, x)), ElementsAre(R"(params[1]: added test.Var(name="y", type=null))"));

  const auto found = diff(TensorType{DType::f32, {128, 128}}, TensorType{DType::f32, {128, 256}});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_TRUE(found[0].path == "shape[1]" && found[0].left == "128" && found[0].right == "256");
  EXPECT_EQ(streamed(diff(TensorType{DType::f32, {128, 128}}, TensorType{DType::f32, {256, 128}}).at(0)),
            "shape[0]: 128 -> 256");
}

TEST(Diff, AlignsLists) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    Array<int> before;
    while (!random.one_in(30)) before.push_back(random.below(3));
    Array<int> after = before;
    const std::size_t insertions = random.below(5U);
    for (std::size_t i = 0; i < insertions; ++i) after.insert(random.below(after.size() + 1), random.below(4));
    ASSERT_EQ(diff(before, after).size(), insertions);
    ASSERT_EQ(diff(after, before).size(), insertions);
  }
  Array<int> all;
  Array<int> most;
  for (int i = 0; i < 30'000; ++i) {
    all.push_back(i);
    if (i % 10 != 0) most.push_back(i);
  }
  EXPECT_EQ(diff(all, most).size(), 3000U);
}

TEST(Print, ShowsASharedNodeOnce) {
  const E shared = add(var("a\"\n&"), make<Token>());
  EXPECT_EQ(
      to_string(sub(shared, shared)),
      R"(test.Sub(lhs=%0=test.Add(lhs=test.Var(name="a\"\n&", type=null), rhs=%1=test.Token(inner=null)), rhs=%0))");
  EXPECT_EQ(to_dot(seq({shared, shared})), R"dot(digraph {
  node [shape=box];
  n0 [label="test.Var(name=\"a\\\"\\n&amp;\", type=null)"];
  n1 [label="test.Token(inner=null)"];
  n2 [label="test.Add(lhs=*, rhs=*)"];
  n2 -> n0 [label="lhs"];
  n2 -> n1 [label="rhs"];
  n3 [label="test.Seq(items=[*, *])"];
  n3 -> n2 [label="items[0]"];
  n3 -> n2 [label="items[1]"];
}
)dot");
}

}  // namespace
}  // namespace test
