// A pass skips the terms that hold no type which it takes, and a map of plain data keeps its hash. Neither may show.
#include <congru/passes.hpp>
#include <congru/reflect.hpp>

#include "support/checks.hpp"

namespace skipping_test {
namespace {

using namespace congru;
using test::Random;

struct Term : Node {};
using T = Ref<Term>;
using Attributes = Map<String, Value>;
// clang-format off
struct Leaf : Term { int value;                                     CONGRU_NODE("skipping.Leaf", value); };
struct Rare : Term { int value;                                     CONGRU_NODE("skipping.Rare", value); };
struct Op : Term { Array<T> operands; Attributes attributes; T note; CONGRU_NODE("skipping.Op", operands, attributes, carried(note)); };
struct Link : Term { T inner;                                       CONGRU_NODE("skipping.Link", inner); };
struct Minus : Term { T inner;                                      CONGRU_NODE("skipping.Minus", inner); };
struct Remark { Value value; T note;                                CONGRU_FIELDS(value, ignored(note)); };
// clang-format on

Value random_value(Random& random, const std::vector<T>& pool) {
  if (random.one_in(2))
    return random.one_in(2) ? Value(random.below(2)) : Value(Array<std::int64_t>{1, random.below(2)});
  if (random.one_in(2)) return Attributes{{"inner", random.one_in(3) ? Value(random.pick(pool)) : Value("text")}};
  return random.one_in(2) ? Value(random.pick(pool)) : Value(Array<T>{nullptr, random.pick(pool)});
}

/// Its maps are of every form: shared, with holes, and in pages.
T random_graph(Random& random) {
  std::vector<T> pool{make<Leaf>(0), make<Leaf>(1)};
  Attributes attributes;
  for (int i = 0; i < 25; ++i) {
    if (random.one_in(3)) attributes = {};
    for (int count = random.one_in(30) ? 70 : random.below(3); count != 0; --count)
      attributes.set(std::to_string(random.below(count + 3)), random_value(random, pool));
    if (random.one_in(4)) attributes.erase("1");
    const Array<T> operands{random.one_in(4) ? nullptr : random.pick(pool), pool.back()};
    const T note = random.one_in(5) ? random.pick(pool) : nullptr;
    if (random.one_in(8)) pool.emplace_back(make<Rare>(i));
    pool.emplace_back(make<Op>(operands, attributes, note));
  }
  return pool.back();
}

TEST(Skipping, PassesFindWhatAFoldFinds) {
  std::size_t found = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const T term = random_graph(random);
    std::vector<int> expected;
    const auto by_fold = reflect::fold<Ref<>>(*term, [&](const Node& node, std::span<Ref<>> children) -> Ref<> {
      const auto* rare = as<Rare>(node);
      if (rare) expected.push_back(rare->value);
      return rare ? make<Leaf>(rare->value) : with_children(node, children);
    });
    std::vector<int> met;
    const auto replace = [&](const Rare& rare) -> T {
      met.push_back(rare.value);
      return make<Leaf>(rare.value);
    };
    const congru::Hole<int> value;
    const Rules rules = Rules().add("rare", pattern<Rare>(value), pattern<Leaf>(value));
    EXPECT_EQ(save(rewrite(term, replace)), save(by_fold));
    EXPECT_EQ(std::exchange(met, {}), expected);
    EXPECT_EQ(save(mutate(term, replace)), save(by_fold));
    EXPECT_EQ(std::exchange(met, {}), expected);
    EXPECT_EQ(save(rules.apply(term)), save(by_fold));
    walk(term, [&](const Rare& rare) { met.push_back(rare.value); });
    ASSERT_EQ(met, expected) << "seed " << seed;
    found += met.size();
  }
  EXPECT_GT(found, 100U);
}

TEST(Skipping, AMapThatHasBeenInANodeMayStillChange) {
  Random random(1);
  const std::vector<T> pool{make<Rare>(0)};
  Attributes attributes;
  for (int step = 0; step < 400; ++step) {
    const String key = std::to_string(random.below(step < 200 ? 3 : 20));
    random.one_in(3) ? void(attributes.erase(key)) : attributes.set(key, random_value(random, pool));
    const T op = make<Op>(Array<T>(), attributes);
    const T reversed = make<Op>(Array<T>(), Attributes(attributes.rbegin(), attributes.rend()));
    ASSERT_EQ(structural_hash(op), structural_hash(reversed));
    ASSERT_TRUE(structural_equal(op, reversed) && structural_equal(op, load<Term>(save(op))));
    const bool has_rare = to_string(op).find("Rare") != std::string::npos;
    ASSERT_EQ(walk(op, [](const Rare& /*rare*/) { return Walk::stop; }), !has_rare);
  }
}

TEST(Skipping, AnIgnoredNodeInAMapChangesNoHash) {
  using Remarks = Map<String, Remark>;
  const Remarks bare{{"a", {Array<int>{1}, nullptr}}};
  const Remarks noted{{"a", {Array<int>{1}, make<Rare>(1)}}};
  EXPECT_EQ(structural_hash(bare), structural_hash(noted));
}

TEST(Skipping, ACarriedNodeIsFoundWhereItArrives) {
  const T old = make<Op>(Array<T>(), Attributes(), make<Rare>(7));
  const T now = rewrite(old, [](const Op& /*op*/) -> T { return make<Link>(make<Op>()); });
  EXPECT_FALSE(walk(now, [](const Rare& /*rare*/) { return Walk::stop; }));
}

TEST(Skipping, APassSeesATypeThatItsOwnCallbackDeclares) {
  struct Late : Node {};
  const auto late = [] { return reflect::make(reflect::TypeBuilder("skipping.New").base<Late>().declare(), {}); };
  int left = 0;
  const auto wrap = [&](const Leaf& /*leaf*/) { return make<Op>(Array<T>(), Attributes{{"late", late()}}); };
  (void)mutate(T(make<Leaf>(0)), on_enter(wrap), [&](const Late& /*late*/) { ++left; });
  EXPECT_EQ(left, 1);
}

TEST(Skipping, ARuleMayTravelThroughAllThatThePassSkipped) {
  T chain = make<Leaf>(0);
  for (int i = 0; i < 101'000; ++i) chain = make<Link>(std::move(chain));
  const congru::Hole<Term> x;
  const Rules push = Rules().add("push", pattern<Minus>(pattern<Link>(x)), pattern<Link>(pattern<Minus>(x)));
  EXPECT_TRUE(push.apply(T(make<Minus>(chain))).as<Link>());
}

TEST(Skipping, PairsWithOneFirstPartAreNoMap) {
  using Pairs = Set<std::pair<String, int>>;
  using OtherPairs = Set<std::tuple<String, int>>;
  const Value a = Pairs{{"a", 1}, {"a", 2}};
  EXPECT_TRUE(structural_equal(a, Value(OtherPairs{{"a", 2}, {"a", 1}})));
}

}  // namespace
}  // namespace skipping_test
