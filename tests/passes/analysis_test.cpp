#include <congru/passes.hpp>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test::analyses {
namespace {

Analysis<int> sizes(int& calls) {
  return Analysis<int>([&](const Node& node, auto& of) {
    ++calls;
    int size = 1;
    for (const Ref<>& child : children(node)) size += of(child);
    return size;
  });
}

double value_of_num(const Num& node, Analysis<double>& /*of*/) {
  if (node.value == 0) throw Error("a zero");
  return node.value;
}

/// It has no case for Seq, and passes over the second operand of a Sub.
double by_recursion(const E& term) {
  if (const Num* n = term.as<Num>()) return n->value == 0 ? throw Error("a zero") : n->value;
  if (const Sub* s = term.as<Sub>()) return -by_recursion(s->lhs);
  const Add* a = term.as<Add>();
  if (!a) throw Error("this analysis has no handler for test.Seq");
  const double left = by_recursion(a->lhs);
  return left + by_recursion(a->rhs);
}

template <class F>
std::string outcome(F& function, const E& term) {
  std::string text;
  const std::string error = error_of([&] { text = std::to_string(function(term)); });
  return text + error;
}

TEST(Analysis, AgreesWithRecursionWhileNodesComeAndGo) {
  const auto make_analysis = [] {
    return Analysis<double>(
        value_of_num, [](const Sub& node, Analysis<double>& of) { return -of(node.lhs); },
        [](const Add& node, auto& of) {
          const double left = of(node.lhs);
          return left + of(node.rhs);
        });
  };
  Analysis<double> analyses[] = {make_analysis(), make_analysis()};
  Random random(1);
  std::vector<E> pool(8, num(1));
  for (int step = 0; step < 20'000; ++step) {
    const E a = random.pick(pool), b = random.pick(pool);
    const int kind = random.below(20);
    pool[random.below(pool.size())] = kind < 8    ? num(random.below(12))
                                      : kind < 14 ? add(a, b)
                                      : kind < 19 ? sub(a, b)
                                                  : seq({a, b});
    const E asked = random.pick(pool);
    ASSERT_EQ(outcome(analyses[random.below(2)], asked), outcome(by_recursion, asked)) << step;
  }
}

TEST(Analysis, ComputesEachNodeOnceAtAnyDepth) {
  on_small_stack([] {
    const int depth = great_depth / 10;
    E chain = num(1);
    for (int i = 0; i < depth; ++i) chain = seq({chain});
    int calls = 0;
    Analysis<int> size = sizes(calls);
    EXPECT_EQ(size(chain), depth + 1);
    EXPECT_EQ(size(add(chain, chain)), 2 * depth + 3);
    EXPECT_EQ(calls, depth + 2);
    Analysis<int> partial([](const Seq& node, auto& of) { return of(node.items[0]); });
    EXPECT_ERROR(partial(chain), "no handler for test.Num");
    EXPECT_ERROR(partial(chain.as<Seq>()->items[0]), "no handler for test.Num");
  });
}

TEST(Analysis, LetsDeadNodesGo) {
  const E leaf = num(1);
  int calls = 0;
  Analysis<int> size = sizes(calls);
  {
    Analysis<Ref<>> itself([](const Node& node, auto& /*of*/) { return ref_to(node); });
    Context context;
    for (int i = 0; i < 10'000; ++i) {
      const E term = seq({sub(leaf, num(i))});
      ASSERT_EQ(size(term), 4);
      ASSERT_EQ(itself(term), term);
      ASSERT_LT(leaf.use_count(), 500);
    }
    const E one = context.make<Num>(2.0);
    EXPECT_EQ(size(context.intern(sub(one, one))), 3);
    size.collect();
    EXPECT_EQ(context.collect(), 1);
    itself.collect();
  }
  size.collect();
  EXPECT_EQ(leaf.use_count(), 2);
  size = sizes(calls);
  EXPECT_EQ(leaf.use_count(), 1);
}

struct Inverse : Expr {
  E operand;
  CONGRU_NODE("analyses.Inverse", operand);
  void check() const {
    if (structural_equal(operand, num(0))) throw Error("of zero");
  }
};

TEST(Analysis, TakesADraft) {
  int calls = 0;
  Analysis<int> size = sizes(calls);
  const E result = mutate(
      E(make<Inverse>(num(3))), [](const Num& /*node*/) { return num(0); },
      [&](const Inverse& draft) { return num(size(draft)); });
  EXPECT_TRUE(structural_equal(result, num(2)));
}

TEST(Analysis, ThreadsMayAnalyseOneTerm) {
  const E shared = add(num(1), num(2));
  on_threads(4, [&](int /*thread*/) {
    for (int round = 0; round < 10; ++round) {
      int calls = 0;
      Analysis<int> size = sizes(calls);
      for (int i = 0; i < 300; ++i) ASSERT_EQ(size(sub(shared, num(i))), 5);
    }
  });
  EXPECT_EQ(shared.use_count(), 1);
}

}  // namespace
}  // namespace test::analyses
