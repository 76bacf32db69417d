#include <congru/passes.hpp>

#include "support/random_terms.hpp"

namespace test::infix {
namespace {

struct Term : Node {};
using T = Ref<Term>;
struct Name : Term {
  CONGRU_VARIABLE("infix.Name");
};
struct Int : Term {
  std::int8_t value;
  CONGRU_NODE("infix.Int", value);
};
struct Binary : Term {
  char sign;
  T lhs, rhs;
  Map<String, Value> attributes = {};
  CONGRU_NODE("infix.Binary", sign, commutative(lhs, rhs), attributes);
  [[nodiscard]] bool congru_commutes() const { return sign == '+' || sign == '*'; }
};

using P = Infix<Term, Int>;
P operator+(const P& a, const P& b) { return pattern<Binary>('+', a, b); }
P operator-(const P& a, const P& b) { return pattern<Binary>('-', a, b); }
P operator*(const P& a, const P& b) { return pattern<Binary>('*', a, b); }
P operator/(const P& a, const P& b) { return pattern<Binary>('/', a, b); }

T integer(int value) { return make<Int>(static_cast<std::int8_t>(value)); }
T binary(const T& lhs, char sign, const T& rhs) { return make<Binary>(sign, lhs, rhs); }

struct Algebra : testing::Test {
  const congru::Hole<Term> x, y, z;
  const congru::Hole<int> c1, c2;
  const T a = make<Name>(), b = make<Name>(), c = make<Name>();
};

TEST_F(Algebra, RulesReadAsTheyAreWritten) {
  Rules rules;
  rules.add("cancel", (x - y) + y, x).add("zero", x - x, 0);
  rules.add("divide", (x * c1 + y) / c2, x * (c1 / c2) + y / c2, c1 % c2 == 0);
  EXPECT_EQ(rules.apply(binary(b, '+', binary(a, '-', b))), a);
  EXPECT_TRUE(structural_equal(rules.apply(binary(a, '-', a)), integer(0)));
  const auto quotient = [&](int factor, int divisor) {
    return binary(binary(binary(integer(factor), '*', a), '+', b), '/', integer(divisor));
  };
  EXPECT_TRUE(structural_equal(rules.apply(quotient(8, 4)),
                               binary(binary(a, '*', integer(2)), '+', binary(b, '/', integer(4)))));
  for (const T& stays : {quotient(6, 4), quotient(6, 0), quotient(-128, -1)}) EXPECT_EQ(rules.apply(stays), stays);
  EXPECT_EQ(rules.explain(quotient(6, 4)).at("divide"), "it matches, but its guard does not hold");
  EXPECT_THAT(rules.explain(quotient(-128, -1)).at("divide").str(), testing::HasSubstr("arithmetic has no result"));
}

TEST_F(Algebra, ArithmeticIsThatOfCppOnEveryPairOfBytes) {
  const P shape = P(c1) - c2;
  const auto check = [&](const auto& computed, const auto& judge) {
    const Rules rules = Rules().add("fold", shape, computed);
    for (int p = -128; p < 128; p += 3) {
      for (int q = -128; q < 128; ++q) {
        const T term = binary(integer(p), '-', integer(q));
        const std::optional<int> exact = judge(p, q);
        const bool fits = exact && std::in_range<std::int8_t>(*exact);
        ASSERT_TRUE(structural_equal(rules.apply(term), fits ? integer(*exact) : term)) << p << ' ' << q;
      }
    }
  };
  const auto unless = [](bool fails, const auto& work) { return fails ? std::nullopt : std::optional<int>(work()); };
  check(c1 * c2 - c1 * c2 + -c1, [](int p, int /*q*/) { return -p; });
  check(c1 / c2 + c1 % c2, [&](int p, int q) { return unless(q == 0, [&] { return p / q + p % q; }); });
  check(floor_quotient(c1, c2), [&](int p, int q) { return unless(q == 0, [&] { return std::floor(1.0 * p / q); }); });
  check(floor_remainder(c1, c2), [&](int p, int q) { return unless(q == 0, [&] { return (p % q + q) % q; }); });
  check(greatest(c1, 3) - least(c2, c1), [](int p, int q) { return std::max(p, 3) - std::min(q, p); });
  EXPECT_TRUE(match(shape, binary(integer(3), '-', integer(0)), c2 == 0 || c1 / c2 > 1));
  EXPECT_FALSE(match(shape, binary(integer(3), '-', integer(0)), c1 >= 3 && !(c2 <= 0)));
}

TEST_F(Algebra, EntriesReachIntoValues) {
  const congru::Hole<std::int64_t> stride;
  const congru::Hole<String> mode;
  const Pattern shape =
      pattern<Binary>('c', x, maybe(y), entries({{"strides", elements(stride, stride)}, {"mode", maybe(mode)}}));
  const auto with = [&](const Value& strides) {
    return make<Binary>('c', a, nullptr, Map<String, Value>{{"pad", 1}, {"strides", strides}});
  };
  for (const Value& same : {Value(Array<std::int64_t>{2, 2}), Value(Array<Value>{2, 2}), Value(Array{2, 2})}) {
    const std::optional<Match> found = match(shape, with(same));
    EXPECT_TRUE(found && (*found)[stride] == 2 && !found->has(mode) && !(*found)[y]) << same;
  }
  EXPECT_FALSE(match(shape, with(Array<std::int64_t>{2, 1})) || match(shape, with(2)));
}

TEST_F(Algebra, SeveralRootsAreReplacedAtOnce) {
  const Pattern both = pattern<Binary>('*', x, pattern<Binary>(',', y, z));
  const Pattern parts = roots({pattern<Binary>('[', both, P(0)), pattern<Binary>('[', both, P(1))});
  const Rules by_pattern = Rules().add("merge", roots({x / y, x / z}), parts);
  const Rules by_callback = Rules().add("merge", roots({x / y, x / z}), [&](const Match& m) {
    const T shared = cast<Term>(m.fill(both));
    return Array{binary(shared, '[', integer(0)), binary(shared, '[', integer(1))};
  });
  const T term = binary(binary(a, '/', b), '-', binary(a, '/', c));
  const Ref<Binary> result = cast<Binary>(by_pattern.apply(term));
  EXPECT_EQ(result->lhs.as<Binary>()->lhs, result->rhs.as<Binary>()->lhs);
  EXPECT_TRUE(structural_equal(result, by_callback.apply(term)));
  const T nested = binary(a, '/', binary(a, '/', b));
  EXPECT_EQ((Rules() + by_pattern).apply(nested), nested);
}

}  // namespace
}  // namespace test::infix
