// Depth must cost no stack, and sharing no time. A fault here shows as a crash, or as a test that never ends.
#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

/// Builds a closed term around a leaf. Each call makes new nodes and variables.
using Build = std::function<E(E)>;

void run_every_operation(const Build& build) {
  on_small_stack([&] {
    const E a = build(num(1));
    const E b = build(num(1));
    const E c = build(num(2));
    EXPECT_TRUE(structural_equal(a, b) && structural_hash(a) == structural_hash(b));
    EXPECT_FALSE(structural_equal(a, c));
    EXPECT_TRUE(diff(a, b).empty());
    const auto differences = diff(a, c);
    ASSERT_EQ(differences.size(), 1U);
    EXPECT_TRUE(differences[0].str().ends_with("value: 1.0 -> 2.0"));
    EXPECT_EQ(fingerprint(a), fingerprint(load<Expr>(save(b))));

    int leaves = 0;
    walk(a, [&](const Num&) { ++leaves; });
    walk_after(a, [&](const Num&) { ++leaves; });
    EXPECT_EQ(leaves, 2);
    EXPECT_TRUE(structural_equal(rewrite(a, [](const Num&) { return num(2); }), c));
    const E both = merge_equal(sub(a, b));
    EXPECT_TRUE(both.as<Sub>()->lhs == both.as<Sub>()->rhs);
    EXPECT_TRUE(to_string(a).starts_with("test.") && to_dot(a).ends_with("}\n"));

    const auto x = var("x");
    const E open = build(x);
    EXPECT_EQ(free_variables(open).size(), 1U);
    EXPECT_TRUE(structural_equal(substitute(open, {{x, num(1)}}), a));
    const E hole = make<Hole>();
    EXPECT_EQ(match(build(hole), c).value_or(Captures()).at<Num>(hole)->value, 2);
    EXPECT_FALSE(match(build(sub(hole, hole)), c));

    Context context;
    EXPECT_TRUE(structural_equal(context.intern(build(num(1))), a));
    context.collect();
    EXPECT_EQ(context.stats().objects, 0U);
  });
}

Build repeated(int levels, const std::function<E(E)>& wrap) {
  return [=](E term) {
    for (int i = 0; i < levels; ++i) term = wrap(std::move(term));
    return term;
  };
}

TEST(Deep, ThroughNodes) {
  run_every_operation(repeated(great_depth, [](E e) { return add(std::move(e), nullptr); }));
}

TEST(Deep, ThroughContainers) {
  run_every_operation([](const E& leaf) -> E {
    Value value = leaf;
    for (int i = 0; i < great_depth / 2; ++i) value = Array<Value>{Map<String, Value>{{"k", value}}};
    return make<Call>(Map<String, Value>{{"k", value}});
  });
}

TEST(Deep, ThroughBinders) {
  run_every_operation([](E term) {
    Ref<Var> inner = var("v");
    term = sub(inner, term);
    for (int i = 1; i < great_depth; ++i) {
      const Ref<Var> outer = var("v");
      term = make<Let>(std::exchange(inner, outer), outer, term);
    }
    return fn({inner}, term);
  });
}

TEST(Scale, NestedRecursiveScopes) {
  run_every_operation(repeated(great_depth / 50, [](const E& e) {
    const auto x = var("x");
    return rec({{{}, x}, {{}, def(x, x)}}, e);
  }));
}

TEST(Scale, DefinitionsDeepInOneRecursiveScope) {
  run_every_operation([](const E& leaf) {
    const auto define = [](const E& e) {
      const auto x = var("x");
      return seq({x, def(x, x), e});
    };
    return rec({}, repeated(great_depth / 50, define)(leaf));
  });
}

TEST(Shared, SixtyFourDoublings) {
  run_every_operation(repeated(64, [](const E& e) { return add(e, e); }));
}

TEST(Shared, UnderABinder) {
  run_every_operation([](const E& leaf) {
    const auto x = var("x");
    return fn({x}, repeated(64, [](const E& e) { return add(e, e); })(sub(x, leaf)));
  });
}

TEST(Shared, ThroughOneArraysStorage) {
  run_every_operation(repeated(64, [](E e) {
    const Array<E> items{std::move(e)};
    return sub(seq(items), bag(items));
  }));
}

TEST(Shared, BetweenSiblingBinders) {
  run_every_operation([](const E& leaf) {
    const auto x = var("x");
    const auto y = var("y");
    const auto outer = var("outer");
    return fn({outer},
              repeated(64, [&](const E& e) { return sub(fn({x}, sub(x, e)), fn({y, x}, e)); })(sub(outer, leaf)));
  });
}

TEST(Shared, FailuresAreRemembered) {
  const auto build = [](bool swapped) {
    const auto x = var("x");
    const auto y = var("y");
    E p = sub(x, y);
    E q = swapped ? sub(y, x) : sub(x, y);
    for (int i = 0; i < 64; ++i) std::tie(p, q) = std::pair(add(p, q), add(q, p));
    return fn({x, y}, p);
  };
  EXPECT_FALSE(structural_equal(build(false), build(true)));
  EXPECT_FALSE(diff(build(false), build(true)).empty());
}

}  // namespace
}  // namespace test
